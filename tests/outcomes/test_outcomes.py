"""Outcomes against counts made from the log and the truth, with none of the census's code."""

import itertools
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import socialtom as st
from socialtom.society import census, community

SMALL = {"agents": 14, "steps": 23}
EVOLVING = {"evolution": {"every": 3, "share": 0.4, "rho_mutation": 0.1}}
OPEN = {"turnover": {"leave": 0.05, "arrive": 0.4, "birth": 0.03}}


def by_cell(outcomes, *measures):
    rows = outcomes[outcomes["measure"].isin(measures)] if measures else outcomes
    return rows.set_index(["step", "measure", "group"])["value"].to_dict()


def counted(run, every):
    """Every measure but the witnesses', in plain Python."""
    choices, found = run.log.table().to_pylist(), {}
    ends = sorted({*range(every, run.world.steps, every), run.world.steps})
    truths = {step: run.truth.at(step) for step in range(1, run.world.steps + 1)}
    groups = {s: dict(t.agents[["agent", "group"]].to_numpy()) for s, t in truths.items()}
    paid = [
        (row["step"], row[role], row[f"{role}_payoff"][row["chosen"]])
        for row in choices
        for role in ("actor", "partner")
    ]
    for (start, end), group in itertools.product(
        itertools.pairwise([0, *ends]), ["everyone", *run.world.groups]
    ):
        steps = range(start + 1, end + 1)
        inside = {(s, a) for s in steps for a, g in groups[s].items() if group in (g, "everyone")}
        gifts = [
            row["partner_payoff"][row["chosen"]]
            for row in choices
            if (row["step"], row["actor"]) in inside
        ]
        agents = truths[end].agents
        agents = agents[[(end, name) in inside for name in agents["agent"]]]
        values = {"choices": len(gifts), "size": len(agents)}
        if gifts:
            values |= {
                "helping": np.mean(np.sign(gifts) == 1),
                "harming": np.mean(np.sign(gifts) == -1),
            }
        if inside:
            values["payoff"] = sum(x for s, a, x in paid if (s, a) in inside) / len(inside)
        if len(agents):
            income = np.array(
                [
                    sum(x for s, a, x in paid if a == name and s <= end)
                    / sum(name in groups[s] for s in range(1, end + 1))
                    for name in agents["agent"]
                ]
            )
            gap, scale = np.abs(income[:, None] - income).mean(), 2 * np.abs(income).mean()
            values |= {"inequality": gap / scale if scale else 0, "theta": agents["theta"].mean()}
            rho = truths[end].edges.merge(agents, left_on="actor", right_on="agent")["rho"]
            values |= {"rho": rho.mean()} if len(rho) else {}
        found |= {(end, measure, group): value for measure, value in values.items()}
    return found


@pytest.mark.parametrize(
    ("world", "keys", "every"),
    [
        ("village", {}, 1),
        ("village", EVOLVING, 5),
        ("village", OPEN, 1),
        ("village", EVOLVING | OPEN, 4),
        ("honesty", {"agents": 8, "steps": 6}, 2),
    ],
)
def test_outcomes_agree_with_a_count_from_the_log(world, keys, every):
    run = st.simulate(world, set=SMALL | keys | {"outcomes.every": every})
    expected = counted(run, every)
    measures = {measure for _, measure, _ in expected}
    assert len(measures) == 8
    assert by_cell(run.outcomes, *measures) == pytest.approx(expected)


@pytest.mark.parametrize("judge", ["pair", "character"])
def test_witnesses_are_judged_on_every_belief_that_they_hold(judge):
    keys = SMALL | OPEN | {"reputation.judge": judge}
    society = st.Society("village", set=keys)
    society.run_model()
    people, beliefs = {one.name: one for one in society.members}, {}
    for row in society.log.table().to_pylist():
        actor, partner = people.get(row["actor"]), people.get(row["partner"])
        for witness in filter(None, map(people.get, row["witnesses"])):
            if actor and judge == "character":
                mean = witness.belief(actor, actor) @ np.linspace(-1, 1, 21)
                beliefs[witness, actor] = actor.group, mean, np.mean([*actor.rho.values()])
            elif actor and partner:
                mean = witness.belief(actor, partner) @ np.linspace(-1, 1, 21)
                beliefs[witness, actor, partner] = actor.group, mean, actor.rho[partner.name]
    table = pd.DataFrame(beliefs.values(), columns=["group", "believed", "true"])
    found = by_cell(st.simulate("village", set=keys).outcomes)
    for group, rows in [("everyone", table), *table.groupby("group")]:
        error = (rows["believed"] - rows["true"]).abs().mean()
        assert found[23, "reputation", group] == pytest.approx(rows["believed"].mean())
        assert found[23, "witness_error", group] == pytest.approx(error)


def test_a_sample_of_the_beliefs_comes_close_to_them_all(monkeypatch):
    def errors():
        run = st.simulate("village", agents=300, steps=20, set={"outcomes.every": 20})
        return by_cell(run.outcomes, "witness_error", "reputation")

    sampled = errors()
    monkeypatch.setattr(census, "MOST_BELIEFS", 10**9)
    whole = errors()
    assert sampled != whole
    assert sampled == pytest.approx(whole, abs=0.03)


def test_what_has_no_value_has_no_row():
    world = {
        "named": {"ana": {"rho": 1}, "ben": {"rho": 1}},
        "steps": 2,
        "turnover": {"leave": 1},
        "beta": 100,
        "menus": {"gift": {"options": [{}, {"actor": -1, "partner": 3}]}},
    }
    first = {"helping": 1, "harming": 0, "payoff": 2, "choices": 2, "size": 2, "inequality": 0}
    expected = {(1, m, "everyone"): v for m, v in (first | {"rho": 1, "theta": 0}).items()}
    expected |= {(2, "choices", "everyone"): 0, (2, "size", "everyone"): 0}
    assert by_cell(st.simulate(world).outcomes) == expected


def test_names_of_groups_come_back_from_a_folder_and_none_passes_for_everyone(tmp_path):
    names = ["everyone", "=1+1", "007", "NA"]
    run = st.simulate(
        "village", tmp_path, agents=8, steps=3, set={"groups": {name: {} for name in names}}
    )
    assert list(run.outcomes["group"].unique()) == ["everyone", "everyone (group)", *names[1:]]
    assert_frame_equal(st.open_run(tmp_path).outcomes, run.outcomes, check_exact=True)


def test_a_long_run_has_at_most_a_thousand_periods():
    outcomes = st.simulate("village", agents=2, steps=2003).outcomes
    choices = outcomes.query("measure == 'choices' and group == 'everyone'")
    assert choices["step"].tolist() == [*range(5, 2001, 5), 2003]
    assert choices["value"].sum() == 2 * 2003
    with pytest.raises(st.InputError, match=r"outcomes\.every: 1 makes 40,000,000 rows"):
        st.load_world("village", steps=10**6, set={"outcomes.every": 1})


def test_an_interrupted_run_resumes_to_the_same_outcomes(tmp_path, monkeypatch):
    keys = SMALL | EVOLVING | OPEN | {"outcomes.every": 7}
    monkeypatch.setattr(community, "CHUNK_ROWS", 1)
    monkeypatch.setattr("socialtom.jobs.simulate._BELIEFS_PER_ROW", 1000)
    st.simulate("village", tmp_path / "whole", set=keys)
    note, noted = census.Census.note_step, []

    def stopping(self):
        noted.append(self)
        if len(noted) == 11:  # within the second period
            raise KeyboardInterrupt
        note(self)

    monkeypatch.setattr(census.Census, "note_step", stopping)
    with pytest.raises(KeyboardInterrupt):
        st.simulate("village", tmp_path / "broken", set=keys)
    st.simulate("village", tmp_path / "broken", set=keys)
    assert len(noted) == 24  # only the one step was taken twice
    whole, broken = (
        (tmp_path / name / "outcomes.csv").read_bytes() for name in ("whole", "broken")
    )
    assert whole == broken


def test_own_measures_are_taken_of_each_group_and_leave_the_run_as_it_was():
    measures = {"count": len, "vainest": lambda agents: max(a.theta for a in agents) or None}
    plain, run = (st.simulate("village", **SMALL, measures=m) for m in (None, measures))
    assert run.log.table().equals(plain.log.table())
    found = by_cell(run.outcomes)
    assert by_cell(plain.outcomes).items() < found.items()
    for (step, _, group), size in by_cell(plain.outcomes, "size").items():
        assert found[step, "count", group] == size
    assert found[23, "vainest", "hypocrites"] == run.truth.agents["theta"].max()
    assert (23, "vainest", "helpers") not in found


def test_a_folder_is_never_taken_for_a_run_with_own_measures(tmp_path):
    st.simulate("village", tmp_path, agents=6, steps=2)
    with pytest.raises(st.InputError, match="already holds results"):
        st.simulate("village", tmp_path, agents=6, steps=2, measures={"count": len})


@pytest.mark.parametrize(
    ("measures", "message"),
    [
        ([len], "give a dict of functions"),
        ({"helping": len}, '"helping" is built in'),
        ({"": len}, "a name must be some text"),
        ({"mine": 3}, "must be a function"),
        ({"mine": lambda agents: [1]}, r'"mine" returned \[1\] for everyone at step 1'),
        ({"mine": lambda agents: np.inf}, "one finite number"),
    ],
)
def test_a_bad_measure_is_explained(measures, message):
    with pytest.raises(st.InputError, match=message):
        st.simulate("village", agents=6, steps=2, measures=measures)


def test_a_group_that_an_override_makes_up_and_a_leaver_within_a_step_are_counted():
    class Drifter(st.Person):
        def step(self):
            super().step()
            if self.model.clock == 2 and self.group == "hinderers":
                self.remove()
            elif self.model.clock == 2:
                self.group = "survivors"

    run = st.simulate("village", agents=12, steps=3, person=Drifter)
    found = by_cell(run.outcomes)
    assert (found[2, "choices", "hinderers"], found[2, "size", "hinderers"]) == (3, 0)
    assert found[3, "size", "survivors"] == found[3, "size", "everyone"] == 9
    total = sum(found[step, "payoff", "everyone"] * n for step, n in {1: 12, 2: 12, 3: 9}.items())
    assert total == pytest.approx(run.truth.agents["payoff"].sum())


def test_run_writes_and_draws_them(tmp_path):
    result = st.run("village", tmp_path, agents=8, steps=6, observers="naive", measures={"n": len})
    assert_frame_equal(pd.read_csv(tmp_path / "outcomes.csv"), result.outcomes)
    assert "n" in set(result.outcomes["measure"])
    picture = st.style.data_url((tmp_path / "outcomes.png").read_bytes())
    assert picture in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_folder_of_the_first_release_says_how_to_get_its_outcomes(tmp_path):
    sample = Path(__file__).parents[1] / "compat" / "run" / "format_1"
    folder = shutil.copytree(sample, tmp_path / "run")
    old = st.open_run(folder)
    with pytest.raises(st.InputError, match=r"has no outcomes\.csv.*simulate\(run\.world\)"):
        _ = old.outcomes
    assert not old.has_outcomes
    assert not st.run(old.world, observers="naive").outcomes.empty


def test_a_choice_that_pays_several_counts_once_for_each_partner():
    run = st.simulate("commons", steps=6, set={"outcomes.every": 6})
    gifts, own = [], 0
    for row in run.log.table().to_pylist():
        paid = [*row["partner_payoff"], *(row["further_payoffs"] or [])]
        gifts += paid[row["chosen"] :: len(row["actor_payoff"])]
        own += row["actor_payoff"][row["chosen"]]
    assert len(gifts) > len(run.log.table())
    expected = {
        "choices": len(gifts),
        "helping": np.mean(np.greater(gifts, 0)),
        "harming": np.mean(np.less(gifts, 0)),
        "payoff": (own + sum(gifts)) / (6 * run.world.n_agents),
    }
    found = by_cell(run.outcomes)
    assert {name: found[6, name, "everyone"] for name in expected} == pytest.approx(expected)
