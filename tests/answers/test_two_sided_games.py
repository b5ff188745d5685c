"""A world's games, against enumeration and against the Axelrod library."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

import socialtom as st
from socialtom import scenes

DILEMMA = {"options": ["defect", "cooperate"], "payoffs": [[[1, 1], [4, 0]], [[0, 4], [3, 3]]]}
UNEVEN = {
    "options": ["a", "b"],
    "replies": ["x", "y", "z"],
    "payoffs": [[[1, 0], [2, 1], [0, 0.5]], [[0, 3], [3, 2], [-1, 2.5]]],
}
RHO = np.linspace(-1, 1, 21)


def world(game, **groups):
    groups = groups or {"all": {"rho": {"low": -1, "high": 1}}}
    return {"agents": 6, "steps": 10, "groups": groups, "games": {"one": game}}


def moves(run):
    rows = run.log.to_frame()
    for name in ("role", "round", "paid"):
        rows[name] = rows[name].str[0]
    return rows


@pytest.mark.parametrize(("order", "error"), [*product(["together", "in_turn"], [0, 0.1])])
def test_predictions_agree_with_enumeration(order, error):
    table, beliefs = np.array(UNEVEN["payoffs"], float), {}
    rows = moves(st.simulate(world(UNEVEN | {"order": order, "error": error, "rounds": 2})))

    def policy(own, other):
        meant = softmax(2 * (np.array(own)[:, None] + np.outer(other, RHO)), axis=0)
        return (1 - error) * meant + error * (1 - meant) / (len(meant) - 1)

    def expected(me, you, payoffs, is_seen):
        belief, menu = beliefs.setdefault((you, me), np.ones(21)), np.zeros((2, len(payoffs)))
        for mine, yours, k in product(*map(range, payoffs.shape[:2]), range(21)):
            faced = payoffs[mine] if is_seen else payoffs.mean(axis=0)
            chance = policy(faced[:, 1], faced[:, 0])[yours, k] * belief[k] / belief.sum()
            menu[:, mine] += chance * payoffs[mine, yours]
        return menu

    for first, second in zip(rows[::2].itertuples(), rows[1::2].itertuples(), strict=True):
        assert (first.role, second.role, first.actor) == ("first", "second", second.partner)
        menus = [expected(first.actor, second.actor, table, order == "in_turn")]
        menus.append(expected(second.actor, first.actor, table.swapaxes(0, 1)[..., ::-1], False))
        if order == "in_turn":
            menus[1] = table[first.chosen].T[::-1]
        assert [first.paid, second.paid] == table[first.chosen, second.chosen].tolist()
        for row, menu in zip((first, second), menus, strict=True):
            np.testing.assert_allclose([row.actor_payoff, row.partner_payoff], menu, atol=1e-9)
            beliefs[row.actor, row.partner] *= policy(*menu)[row.chosen]


def test_the_kind_cooperate_on_both_sides_and_are_paid_once():
    run = st.simulate(world(DILEMMA, all={"rho": 1}), steps=60)
    rows = moves(run)
    assert (rows.groupby("role")["chosen"].mean() > 0.9).all()
    paid = rows.groupby("actor")["paid"].sum()
    pd.testing.assert_series_equal(
        paid, run.truth.agents.set_index("agent")["payoff"], check_names=False
    )
    last = run.outcomes.query("group == 'everyone'").groupby("measure")["value"].mean()
    assert last["payoff"] == pytest.approx(paid.sum() / 6 / 60)
    assert (last["helping"], last["harming"]) == pytest.approx([rows["chosen"].mean(), 0])


def test_the_selfish_come_to_trust_the_kind_and_are_not_called_helpers():
    run = st.simulate("trust", agents=16, steps=100)
    rows, group = moves(run), run.truth.agents.set_index("agent")["group"]
    rows = rows[(rows["role"] == "first") & (rows["actor"].map(group) == "selfish")]
    trust = rows.groupby(rows["partner"].map(group))["chosen"].mean()
    assert trust["kind"] - trust["selfish"] > 0.4
    edges = st.infer(run).edges
    helps = (edges["verdict"] == "helps").groupby(edges["actor"].map(group)).mean()
    assert helps["selfish"] <= 0.1 and helps["kind"] > 0.8


def test_meetings_last_and_moves_slip_as_often_as_is_said():
    game = DILEMMA | {"continuation": 0.75, "error": 0.2}
    rows = moves(st.simulate(world(game, all={"strategy": "always_cooperate"}), steps=80))
    assert len(rows) / 2 / 480 == pytest.approx(4, abs=0.5)
    assert 1 - rows["chosen"].mean() == pytest.approx(0.2, abs=0.025)
    assert moves(st.simulate(world(game | {"rounds": 2})))["round"].max() == 2


@pytest.mark.slow
def test_scripts_play_as_the_axelrod_librarys_do():
    axl = pytest.importorskip("axelrod")
    theirs = {
        "always_cooperate": axl.Cooperator,
        "always_defect": axl.Defector,
        "tit_for_tat": axl.TitForTat,
        "grim": axl.Grudger,
        "win_stay_lose_shift": axl.WinStayLoseShift,
    }
    flips = {"first": 0, "cc": 0, "cd": 0, "dc": 1, "dd": 1}
    rivals = [*theirs.items(), (flips, axl.CyclerDC)]
    for (one, mine), (other, yours) in product(rivals, repeat=2):
        named = {"a": {"strategy": one}, "b": {"strategy": other}}
        pair = {"steps": 1, "named": named, "games": {"one": DILEMMA | {"rounds": 4}}}
        rows = moves(st.simulate(pair))
        played = [["DC"[k] for k in rows["chosen"][rows["actor"] == name]] for name in named]
        match = axl.Match((mine(), yours()), turns=8).play()
        assert played == [[str(turn[side]) for turn in match] for side in range(2)], (one, other)


def test_generous_tit_for_tat_forgives_a_third_of_the_time():
    named = {"a": {"strategy": "generous_tit_for_tat"}, "b": {"strategy": "always_defect"}}
    rows = moves(
        st.simulate({"steps": 1, "named": named, "games": {"one": DILEMMA | {"rounds": 400}}})
    )
    assert rows.query("actor == 'a'")["chosen"].mean() == pytest.approx(1 / 3, abs=0.05)


def test_in_a_round_robin_every_pair_meets_alike_and_scripts_are_not_scored():
    groups = {"minds": {"rho": {"low": 0, "high": 1}}, "copycats": {"strategy": "tit_for_tat"}}
    tournament = world(DILEMMA, **groups) | {"partner_choice": {"round_robin": True}}
    result = st.run(tournament, observers=["naive"], draw=False)
    assert moves(result).groupby(["actor", "partner"]).size().tolist() == [4] * 30
    minds = result.truth.agents.query("group == 'minds'")["agent"]
    edges = result.inference.edges.merge(result.truth.edges)
    edges = edges[edges["actor"].isin(minds)]
    assert result.scores["rmse"].item() == pytest.approx(
        (edges.eval("rho - rho_mean") ** 2).mean() ** 0.5
    )


def test_a_stored_run_of_games_opens_whole_and_exports_its_rounds_as_steps(tmp_path):
    game = world(DILEMMA | {"rounds": 2}, all={"strategy": {"cc": 1, "cd": 0.5, "dc": 1, "dd": 0}})
    run = st.simulate(game, tmp_path / "run", steps=2)
    opened = st.open_run(tmp_path / "run")
    assert opened.world == run.world and opened.log.table().equals(
        st.simulate(game, steps=2).log.table()
    )
    assert opened.log.to_choices()["step"][::4].tolist() == list(range(1, 25))


def test_a_script_has_no_rho_among_the_outcomes_or_the_scores():
    scripts = {"grim": {"strategy": "grim"}}
    outcomes = st.simulate(world(DILEMMA, kind={"rho": 0.8}, **scripts), steps=2).outcomes
    rho = outcomes.query("measure == 'rho'")
    assert set(rho["group"]) == {"everyone", "kind"} and np.allclose(rho["value"], 0.8)
    assert (
        "true rho" not in st.run(world(DILEMMA, **scripts), steps=3, observers=["naive"]).summary()
    )


def test_mutants_bring_in_groups_and_a_generation_forgets():
    groups = {"grim": {"strategy": "grim"}, "mean": {"strategy": "always_defect", "share": 0}}
    evolution = {"every": 1, "share": 1, "mutation": 0.5}
    changes = {"evolution": evolution, "reputation": {"generation": 1}}
    run = st.simulate(world(DILEMMA, **groups) | changes, steps=30)
    rows = moves(run).drop_duplicates(["step", "actor", "partner"])
    group = run.truth.history.groupby(["step", "actor"])["group"].first().unstack().ffill()
    group = group.reindex(range(1, 31), method="ffill").stack()
    is_grim = group[pd.MultiIndex.from_frame(rows[["step", "actor"]])].to_numpy() == "grim"
    assert 0.1 < is_grim.mean() < 0.9 and (rows["chosen"] == is_grim).all()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"payoffs": [[[1, 1], [4, 0]]]}, "games.one: payoffs: needs a row for each of the 2"),
        ({"replies": ["x", "y", "z"]}, r"payoffs\[1\]: needs a pair for each of the second's 3"),
        ({"options": ["a", "a"]}, "options: each needs a name of its own"),
        ({"error": 0.6}, "error: past 0.5"),
        ({"continuation": 1}, "continuation: would go on"),
        ({"order": "turns"}, "games.one.order"),
    ],
)
def test_a_faulty_game_is_refused(changes, message):
    with pytest.raises(st.InputError, match=message):
        st.load_world(world(DILEMMA | changes))


@pytest.mark.parametrize(
    ("group", "message"),
    [
        ({"strategy": "tit_for_tats"}, "tit_for_tat"),
        ({"strategy": "grim", "rho": 1}, "place of a mind"),
    ],
)
def test_a_faulty_script_is_refused(group, message):
    with pytest.raises(st.InputError, match=message):
        st.load_world(world(DILEMMA, all=group))


def test_an_encounter_is_told_who_is_playing():
    class Alms(st.Encounter):
        options = ("keep", "give")

        def meet(self, actor, partner, rng):
            return int(actor.name[1:]), int(partner.name[1:])

        def payoffs(self, state):
            return [0, -state[0]], [0, state[1]]

    rows = st.simulate(
        "village", steps=1, set={"encounters.alms": Alms(), "menus": {}}
    ).log.to_frame()
    assert (rows["partner"].str[1:].astype(int) == rows["partner_payoff"].str[1]).all()
    assert (rows["actor"].str[1:].astype(int) == -rows["actor_payoff"].str[1]).all()


class Dilemma(scenes.Game):
    """The actor has one more choice, so that the log shows what the partner did."""

    actor_actions = partner_actions = ("defect", "cooperate")
    discount = 1.0

    def starts(self):
        return [(0, 0)]

    def step(self, state, actor, partner):
        return {(state[0] + 1, int(partner == "cooperate")): 1.0}

    def rewards(self, state, actor, partner, after, goal):
        return DILEMMA["payoffs"][actor == "cooperate"][partner == "cooperate"]

    def is_over(self, state):
        return state[0] == 2


@pytest.mark.parametrize(("rho", "low", "high"), [(1, 0.9, 1), (0, 0, 0.2)])
def test_the_partner_in_a_game_acts_on_its_own_rho(rho, low, high):
    kind = {"agents": 6, "steps": 40, "groups": {"all": {"rho": rho}}}
    states = np.array(
        st.simulate(kind, set={"encounters.one": Dilemma()}).log.table()["state"].to_pylist()
    )
    assert states.shape[1] == 3 and low <= states[states[:, 1] == 1, 2].mean() <= high


def test_a_partner_who_cannot_is_said_not_to():
    game = Dilemma()
    game.minds = {"partner_level": 2}
    with pytest.warns(st.InferenceWarning, match="a partner's own rho in one has no effect"):
        st.Society({"agents": 2, "groups": {"all": {"rho": 1}}, "encounters": {"one": game}})
