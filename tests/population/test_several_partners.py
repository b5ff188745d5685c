"""Choices that pay several partners: public goods, and punishment by a third party."""

import itertools

import numpy as np
import pandas as pd
import pytest

import socialtom as st
from socialtom.society import community
from socialtom.theory.several import PartnerTerms

pytestmark = pytest.mark.mesa

WATCHED = {"witnesses": {"watched": 0.7, "count": 2}}
FINE = {"actor": {"low": -1, "high": 0}, "partners": [{"low": -4, "high": -1}, 0]}
AMENDS = {"actor": {"low": -1, "high": 0}, "partners": [0, {"low": 1, "high": 3}]}
SANCTION = {"menus.sanction": {"after": "harm", "options": [{}, FINE, AMENDS]}}
ROWS = """event,option,actor,partner,actor_payoff,partner_payoff,chosen
1,keep,ana,ben,0,0,0
1,keep,ana,cy,0,0,0
1,give,ana,cy,-1,3,1
1,give,ana,ben,-1,2,1
2,keep,ben,cy,0,0,1
2,give,ben,cy,-1,4,0
"""


def choices(rho, n, seed, beta=2.0, equal=False):
    """A choice log, drawn here: `rho[actor, partner]`, with three partners paid by each option."""
    rng, rows = np.random.default_rng(seed), []
    for actor, event in itertools.product(range(len(rho)), range(n)):
        paid = rng.permutation(rho.shape[1])[:3]
        own, other = rng.uniform(-2, 2, 3), rng.uniform(-3, 3, (3, 1 if equal else len(paid)))
        other = np.broadcast_to(other, (3, len(paid)))
        chosen = np.argmax(beta * (own + other @ rho[actor, paid]) + rng.gumbel(size=3))
        rows += [
            (f"{actor}:{event}", a, f"a{actor:02}", f"p{j}", own[a], other[a, k], int(a == chosen))
            for a in range(3)
            for k, j in enumerate(paid)
        ]
    return pd.DataFrame(rows, columns=ROWS.split()[0].split(","))


def read(text, tmp_path, **options):
    (tmp_path / "log.csv").write_text(text)
    return st.read_log(tmp_path / "log.csv", **options)


def test_terms_of_a_partner_count_for_each_and_the_rest_once():
    pair, actor = {"range": [0, 1], "per": "pair"}, {"range": [0, 1], "per": "actor"}
    utility = st.Utility(
        "(1 - rho) * actor_payoff + rho * partner_payoff / 2 - k * (effort + abs(partner_payoff))",
        {"rho": pair, "k": actor},
    )
    options = {"actor_payoff": [4.0], "partner_payoff": [[2.0], [-6.0]], "effort": [3.0]}
    found = PartnerTerms.of(utility).values(options, {"rho": [[0.5], [0.25]], "k": 0.1})
    assert found == pytest.approx([4 - 0.75 * 4 + (0.5 * 2 - 0.25 * 6) / 2 - 0.1 * (3 + 2 + 6)])


def test_the_posterior_and_predictions_are_those_of_enumeration():
    frame = choices(np.array([[0.6, -0.4, 0.1, 0.3]]), 10, seed=1, beta=1.0)
    grid = np.linspace(-1, 1, 9)
    minds = np.array(list(itertools.product(grid, repeat=4)))
    weight, chances = np.ones(len(minds)), []
    for _, rows in frame.groupby("event", sort=False):
        paid = rows.pivot(index="option", columns="partner", values="partner_payoff")
        paid = paid.reindex(columns=["p0", "p1", "p2", "p3"]).fillna(0).to_numpy()
        options = rows.groupby("option").first()
        odds = np.exp(options["actor_payoff"].to_numpy() + minds @ paid.T)
        chances.append(odds / odds.sum(axis=1, keepdims=True))
        weight *= chances[-1][:, options["chosen"].argmax()]
    weight /= weight.sum()
    mean, given = weight @ minds, {"beta": 1, "rho": grid, "prior": "uniform"}
    edges = st.infer(frame, **given).edges
    np.testing.assert_allclose(edges["rho_mean"], mean, atol=0.05)
    np.testing.assert_allclose(edges["rho_sd"], np.sqrt(weight @ (minds - mean) ** 2), atol=0.04)
    assert edges["n"].sum() == 30
    found = st.predict(frame, menus=frame.drop(columns="chosen"), **given).probabilities
    np.testing.assert_allclose(found["probability"], weight @ np.hstack(chances), atol=0.04)
    assert set(found["partner"].str.count(r"\|")) == {2}


@pytest.mark.slow
def test_commons_is_recovered_from_its_folder(tmp_path):
    run = st.simulate("commons", tmp_path)
    found = st.infer(tmp_path, effort=0.3)
    score = st.score_observers([found], run.truth).iloc[0]
    assert score["r"] >= 0.95 and 0.82 <= score["coverage"] <= 0.98
    both = found.edges.merge(run.truth.edges)
    assert len(both) == 120 and (both["n"] == 60).all()
    assert (both.loc[both["verdict"] == "helps", "rho"] > 0).mean() > 0.97
    assert (both.loc[both["verdict"] == "hinders", "rho"] < 0).mean() > 0.97
    assert (both.loc[both["rho"].abs() > 0.5, "verdict"] != "unknown").mean() > 0.9


def test_equal_shares_in_a_fixed_group_are_said_to_show_only_a_sum():
    frame = choices(np.tile([0.9, 0.3, -0.3], (3, 1)), 20, seed=2, equal=True)
    found = st.infer(frame, beta=2, effort=0.1, prior="uniform")
    assert set(found.edges["verdict"]) == {"unknown"}
    assert any("only a sum" in limit for limit in found.limits)


def test_a_run_goes_through_a_choice_log_and_back():
    log = st.simulate("village", agents=10, steps=6, set=WATCHED | SANCTION).log
    again = st.read_log(log.to_choices())
    assert again.pays_several and again.extras == ()
    assert again.by_partner().table() == log.by_partner().table()


def test_payoffs_and_outcomes_are_those_of_the_log():
    run = st.simulate("commons", agents=8, steps=10, set=WATCHED | SANCTION)
    rows, paid = run.log.by_partner().to_frame(), dict.fromkeys(run.log.agents, 0.0)
    given = np.array([row.partner_payoff[row.chosen] for row in rows.itertuples()])
    for name, amount in zip(rows["partner"], given, strict=True):
        paid[name] += amount
    for row in rows.drop_duplicates("event").itertuples():
        paid[row.actor] += row.actor_payoff[row.chosen]
    assert run.truth.agents.set_index("agent")["payoff"].to_dict() == pytest.approx(paid)
    helping = run.outcomes.query("measure == 'helping' and group == 'everyone'")["value"]
    np.testing.assert_allclose(helping, pd.Series(given > 0).groupby(rows["step"]).mean())


def test_a_third_party_who_saw_a_harm_faces_the_offender_and_the_victim():
    rows = st.simulate("village", agents=12, steps=10, set=WATCHED | SANCTION).log.table()
    rows, n = rows.to_pylist(), 0
    for row, after in itertools.pairwise(rows):
        third = set(row["witnesses"]) - {row["partner"]}
        is_offence = row["partner_payoff"][row["chosen"]] < 0 and not row["further_partners"]
        assert bool(after["further_partners"]) == bool(is_offence and third)
        if after["further_partners"]:
            assert after["actor"] in third
            assert [after["partner"], *after["further_partners"]] == [row["actor"], row["partner"]]
            n += 1
    assert n > 5


def test_a_fine_for_free_riding_needs_only_a_log_of_pairs():
    fine = {"after": "free_riding", "options": [{}, {"actor": -1, "partner": -3}]}
    log = st.simulate("village", agents=12, steps=10, set={"menus.fine": fine}).log
    followed = []
    for row, after in itertools.pairwise(log.table().to_pylist()):
        is_offence = len(row["actor_payoff"]) == 3 and row["chosen"] == 2 and row["witnesses"]
        followed.append(len(after["actor_payoff"]) == 2)
        assert followed[-1] == bool(is_offence)
        assert not is_offence or after["partner"] == row["actor"]
    assert sum(followed) > 5 and not log.pays_several


def test_the_observer_replays_the_gains_that_actors_planned_by():
    from socialtom.inference.blocks import Survey
    from socialtom.inference.choice.probabilities import ChoiceProbabilities
    from socialtom.inference.default_grids import candidates_for
    from socialtom.inference.excerpt import Excerpt
    from socialtom.inference.model import Model

    planned = []

    class Noting(st.Person):
        def choose(self, decision):
            odds = np.exp(self.beta * self.worth(decision))
            planned.append(odds / odds.sum())
            return super().choose(decision)

    vain = {"groups.spoilers.theta": 5, "reputation.witness": "wary"}
    run = st.simulate("commons", agents=8, steps=6, set=WATCHED | SANCTION | vain, person=Noting)
    excerpt, names = Excerpt.of(run.log, run.log.table()), np.array(run.log.agents)
    made, candidates = excerpt.decisions, candidates_for(Model(), Survey.of(run.log))
    utility = run.world.utility.with_parameters(
        st.Parameter("beta", 2.0), st.Parameter("theta", range=(0, 8))
    )
    chances = ChoiceProbabilities(
        excerpt, utility, ["rho", "theta"], made.shares.decisions.pair, candidates
    )
    chances.assume({})
    pairs = pd.DataFrame(names[made.pairs], columns=["actor", "partner"]).merge(run.truth.edges)
    theta = run.truth.agents.set_index("agent")["theta"][pairs["actor"]]
    found = chances.of_options(np.array([[pairs["rho"], theta]]))[0]
    np.testing.assert_allclose(
        found, np.concatenate([planned[i] for i in made.position]), atol=1e-9
    )


def test_a_killed_run_with_turnover_resumes_to_the_same_log(tmp_path, monkeypatch):
    busy = WATCHED | SANCTION | {"turnover": {"leave": 0.03, "arrive": 0.3}}
    world = st.load_world("commons", agents=12, steps=16, set=busy)
    whole, step, taken = st.simulate(world), community.Community.step, []
    monkeypatch.setattr(community, "CHUNK_ROWS", 40)
    monkeypatch.setattr("socialtom.jobs.simulate._BELIEFS_PER_ROW", 1000)

    def killed_once(self):
        taken.append(self.clock)
        if len(taken) == 12:
            raise KeyboardInterrupt
        step(self)

    monkeypatch.setattr(community.Community, "step", killed_once)
    with pytest.raises(KeyboardInterrupt):
        st.simulate(world, tmp_path)
    assert st.simulate(world, tmp_path).log.table() == whole.log.table() and taken[12] > 0


def test_rows_of_an_option_are_gathered_in_any_order(tmp_path):
    first, second = read(ROWS, tmp_path).table().to_pylist()
    assert (first["partner"], first["partner_payoff"], first["chosen"]) == ("ben", [0, 2], 1)
    assert (first["further_partners"], first["further_payoffs"]) == (["cy"], [0, 3])
    assert (second["partner_payoff"], second["further_partners"]) == ([0, 4], [])
    mapped = read(ROWS.replace("option", "act"), tmp_path, columns={"option": "act"})
    assert mapped.table().to_pylist() == [first, second]


def test_a_missing_row_pays_nothing_and_is_told_of(tmp_path):
    with pytest.warns(UserWarning, match="paying that partner 0. The first is on line 2"):
        log = read(ROWS.replace("1,keep,ana,cy,0,0,0\n", ""), tmp_path)
    assert log.table() == read(ROWS, tmp_path).table()


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("ben,-1,2,1", "ben,-2,2,1", "line 5.*actor_payoff.*rows of an option must agree"),
        ("ben,-1,2,1", "ben,-1,2,0", "line 5.*chosen.*rows of an option must agree"),
        ("ben,-1,2,1", "cy,-1,2,1", "line 5.*already has a row"),
        ("ben,-1,2,1", "ana,-1,2,1", "line 5.*also the actor"),
        ("event,option", "event,label", "add the column option"),
    ],
)
def test_faulty_rows_are_refused(old, new, cause, tmp_path):
    with pytest.raises(st.InputError, match=cause):
        read(ROWS.replace(old, new), tmp_path)


@pytest.mark.parametrize(
    ("job", "options", "cause"),
    [
        (st.infer, {"utility": "ces"}, '"ces" is not a formula that is linear'),
        (st.infer, {"observer": "cues"}, "cue observer, without a world"),
        (st.infer, {"depth": 2}, "depth: above 1 is not for choices that pay"),
        (st.check, {"depth": 2}, "depth: above 1 is not for choices that pay"),
    ],
)
def test_what_cannot_read_them_says_so(job, options, cause, tmp_path):
    with pytest.raises(st.InputError, match=cause):
        job(read(ROWS, tmp_path), **options)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"witnesses.watched": 0.5, "reputation.judge": "pair"}, 'judge = "character"'),
        ({"depth": 2}, "depth: above 1"),
        ({"menus.common_land.partners": 40}, "needs more than 40 agents"),
        ({"menus.common_land.after": "harm"}, "the offender and, at most, the victim"),
        ({"menus.common_land.options": [{}, FINE]}, r"options\[2\].partners: lists 2"),
    ],
)
def test_faulty_worlds_are_refused(changes, cause):
    with pytest.raises(st.InputError, match=cause):
        st.load_world("commons", set=changes)
