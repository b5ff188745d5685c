"""Plain conduct gets the plain answer under default settings, from people whom no utility made.

Only the limit on sampling is lowered, to save time.
To extend it, add a rule or a game to `rule_followers.py`, and say here who is steady in it.
"""

import numpy as np
import pytest

import socialtom as st

pytestmark = pytest.mark.slow

SHARES = {"fifth", "third", "half", "equalise"}
STEADY = {  # those who steadily give, and those who steadily harm
    "dictator": (SHARES, set()),
    "budget_lines": (SHARES | {"total"}, set()),
    "binary_splits": ({"total"}, {"spite"}),
    "ultimatum_replies": (set(), set()),  # a dislike of being behind could explain refusals
    "fines": (set(), {"spite", "fine"}),
    "public_good": ({"fifth", "equalise", "total"}, set()),
    "work_for_another": ({"total"}, set()),  # those who never work may only be lazy
}
NEVER = {"keep": {"helps", "hinders"}, "shirk": {"hinders"}, "copy": {"hinders"}}
MINORITIES = [
    ("dictator", "keep", "half"),
    ("dictator", "half", "keep"),
    ("budget_lines", "total", "fifth"),
    ("binary_splits", "total", "spite"),
    ("binary_splits", "spite", "total"),
    ("binary_splits", "equalise", "spite"),
    ("ultimatum_replies", "keep", "spite"),
    ("fines", "keep", "fine"),
    ("fines", "fine", "keep"),
    ("public_good", "copy", "keep"),
    ("work_for_another", "shirk", "total"),
]


def hold(people, game, log):
    found, made = st.infer(log, effort=0.06), people.conduct(log)
    ties = found.edges.set_index("actor")
    rule, verdict = ties.index.str.split().str[0], ties["verdict"]
    gains = made.groupby("actor", sort=False)["gain"].agg(list)[ties.index]
    gains = np.array(gains.tolist())

    lean = np.sign(gains).sum(axis=1), gains.sum(axis=1)
    assert (np.maximum(*lean)[verdict == "helps"] > 0).all()
    assert (np.minimum(*lean)[verdict == "hinders"] < 0).all()
    for name, barred in NEVER.items():
        assert not verdict[rule == name].isin(barred).any()

    givers, harmers = STEADY[game]
    assert (verdict[rule.isin(givers)] == "helps").all()
    assert (verdict[rule.isin(harmers)] == "hinders").all()
    aimless = rule.isin(people.AIMLESS)
    assert verdict[aimless].isin(["helps", "hinders"]).sum() <= 1  # by chance; see below

    # One gave more than another if it did so in half of the choices, and less in hardly any.
    # But once answers are allowed for, what a copier gave is its partner's doing.
    own = ~(aimless | ((rule == "copy") & bool(found.settings.get("allows_for_answers"))))
    rho, excess = ties["rho_mean"].to_numpy()[own], gains[own, None] - gains[own]
    gave_more = ((excess > 0).mean(axis=2) >= 0.5) & ((excess < 0).mean(axis=2) <= 0.1)
    assert (rho[:, None] > rho)[gave_more].all()
    return found


@pytest.mark.parametrize(("each", "choices", "slips"), [(1, 14, 0.0), (4, 24, 0.03)])
@pytest.mark.parametrize("game", STEADY)
def test_every_rule_at_once(people, game, each, choices, slips):
    play = getattr(people, game)
    rules = [rule for rule in people.GAMES[play] + people.AIMLESS for _ in range(each)]
    hold(people, game, people.play(play, rules, choices, slips=slips))


@pytest.mark.parametrize(("game", "most", "few"), MINORITIES)
def test_one_rule_in_the_minority(people, game, most, few):
    rules = [most] * 18 + [few] * 2
    hold(people, game, people.play(getattr(people, game), rules, 20, seed=1, slips=0.03))


@pytest.mark.parametrize("game", STEADY)
def test_few_who_click_at_random_get_a_sign(people, game):
    """A 90% interval lies to a given side of the truth in 5% of ties."""
    log = people.play(getattr(people, game), ["random"] * 200 + ["keep"] * 100, 12, seed=5)
    ties = st.infer(log, utility="linear").edges.query("actor.str.startswith('random')")
    assert ties["verdict"].isin(["helps", "hinders"]).mean() < 0.09


def test_a_log_too_short_to_choose_a_model_by(people):
    hold(people, "dictator", people.play(people.dictator, ["keep", "fifth", "half"], 12))


@pytest.mark.parametrize(
    ("game", "rules", "words"),
    [
        ("public_good", ["copy"], "answer their partner's last choice"),
        ("fines", ["fine", "keep"], "goes with their_contribution"),
        ("work_for_another", ["shirk"], "depend on effort"),
    ],
)
def test_a_larger_log_keeps_its_warning(people, game, rules, words):
    """The largest is past the size at which models are compared on a sample of actors."""
    for n_people in 20, 400:
        log = people.play(getattr(people, game), (rules * n_people)[:n_people], 20, slips=0.15)
        found = st.infer(log, utility="linear")
        assert words in found.summary().splitlines()[0]


def test_steady_givers_who_are_taken_for_noise_are_pointed_out(people):
    log = people.play(people.budget_lines, ["total"] * 18 + ["fifth"] * 2, 20, seed=1)
    assert "misreads 2 " in st.infer(log, utility="linear").summary()
