"""One utility drives a world's actors and witnesses, and its run folder keeps it."""

import numpy as np
import pytest
from scipy.special import expit, softmax
from scipy.stats import truncnorm

import socialtom as st

pytestmark = pytest.mark.mesa

EFFORT = {
    "formula": "actor_payoff + rho * partner_payoff - k * effort**2",
    "parameters": {"rho": {"range": [-1, 1]}, "k": {"range": [0, 2]}},
}
LIFT = {"lift": {"options": [{}, {"partner": 3, "effort": 2}]}}


def pair(**keys):
    named = {"ana": {"rho": 0.5, "k": 0.25}, "ben": {"rho": 0.5, "k": 0.5}}
    return {"utility": EFFORT, "named": named, "menus": LIFT, "steps": 1500} | keys


def crowd(**keys):
    groups = {"lazy": {"k": {"low": 1, "high": 2}}, "keen": {"k": {"mean": 0.1, "sd": 0.3}}}
    menus = {"lift": {"options": [{}, {"partner": 3, "effort": {"low": 0, "high": 2}}]}}
    return {"utility": EFFORT, "agents": 8, "groups": groups, "menus": menus, "steps": 6} | keys


def helping(world):
    return st.simulate(world).log.to_frame().groupby("actor")["chosen"].mean().tolist()


def test_choices_follow_the_softmax_of_the_formula():
    assert helping(pair()) == pytest.approx(expit([2 * 0.5, 2 * -0.5]), abs=0.03)


def test_a_lapse_is_an_even_choice():
    world = pair(beta=20)
    world["named"]["ana"]["lapse"] = 0.4
    assert helping(world) == pytest.approx([0.8, 0], abs=0.03)
    rules = st.load_world(world).rules
    assert rules.utility.parameters["lapse"].per == "actor"
    assert rules.typical == pytest.approx({"k": 0.375, "lapse": 0.2})


def test_witnesses_infer_rho_and_take_the_rest_to_be_typical():
    world = pair(witnesses={"partner": "always"})
    world["named"]["ben"]["lapse"] = 0.2
    society = st.Society(world)
    for _ in range(5):
        society.step()
    rho, log = np.linspace(-1, 1, 21), society.log.to_frame()
    chances = 0.9 * softmax(2 * np.array([0 * rho, 3 * rho - 0.375 * 4]), axis=0) + 0.1 / 2
    expected = chances[log.loc[log["actor"] == "ana", "chosen"]].prod(axis=0)
    ana, ben = society.members
    assert ben.belief(ana, ben) == pytest.approx(expected / expected.sum())


def test_what_is_typical_comes_from_the_spreads():
    keen = truncnorm(-0.1 / 0.3, 1.9 / 0.3, 0.1, 0.3).mean()
    assert st.load_world(crowd()).rules.typical == pytest.approx({"k": (1.5 + keen) / 2})


@pytest.mark.parametrize(
    ("per", "table", "distinct"),
    [("pair", "edges", 56), ("actor", "agents", 8), ("population", "agents", 1)],
)
def test_a_parameter_is_drawn_once_for_whoever_has_it(per, table, distinct):
    world = crowd(groups={"all": {"k": {"low": 0, "high": 2}}})
    truth = st.simulate(world, set={"utility.parameters.k.per": per}).truth
    assert getattr(truth, table)["k"].nunique() == distinct


def test_a_run_folder_keeps_the_utility_its_columns_and_its_truth(tmp_path):
    made = st.simulate(crowd())
    st.simulate(crowd(), tmp_path / "run")
    run = st.open_run(tmp_path / "run")
    assert run.world == made.world and run.log.rules == made.log.rules
    assert run.log.table() == made.log.table()
    assert 0 < np.stack(run.log.to_frame()["effort"])[:, 1].std() < 2
    assert run.truth.agents["k"].tolist() == pytest.approx(made.truth.agents["k"].tolist())


def test_a_utility_can_be_a_name_a_file_or_a_function(tmp_path):
    def lifting(actor_payoff, partner_payoff, effort, rho, k):
        return actor_payoff + rho * partner_payoff - k * effort**2

    (tmp_path / "mine.toml").write_text(
        f'formula = "{EFFORT["formula"]}"\n[parameters]\nrho.range = [-1, 1]\nk.range = [0, 2]'
    )
    function = st.Utility(lifting, EFFORT["parameters"])
    logs = [st.simulate(crowd(utility=u)).log for u in (EFFORT, tmp_path / "mine.toml", function)]
    assert logs[0].table() == logs[1].table() == logs[2].table()
    assert st.simulate(crowd(utility=function), tmp_path / "run").log.rules.utility is function
    stored = st.open_run(tmp_path / "run")
    assert stored.log.rules.utility is None and stored.log.table() == logs[0].table()
    with pytest.raises(st.InputError, match="written in Python"):
        st.simulate(stored.world)
    with pytest.raises(st.InputError, match="overwrite"):  # the function may have changed
        st.simulate(crowd(utility=function), tmp_path / "run")
    averse = {"utility": "inequity", "groups.helpers.envy": 1}
    assert (
        st.simulate("village", steps=1, set=averse).truth.edges.groupby("actor")["envy"].max().sum()
        == 16
    )


@pytest.mark.parametrize("name", ["boulders", "false_belief", "honesty"])
def test_in_a_planned_encounter_the_utility_is_the_reward_for_each_step(name):
    """Twice the actor's payoff with rho is the linear utility with half of rho, doubled."""
    doubled = st.Utility(
        "w * actor_payoff + rho * partner_payoff", {"w": 2, "rho": {"range": [-1, 1]}}
    )
    society = st.Society(name, set={"utility": doubled})
    actor = society.members[0]
    decision = society.encounter(actor, actor.partners[0])
    rho = np.array([actor.rho[decision.partner.name] / 2])
    linear = society.episodes[decision.scene].values([decision.state], rho)[0, :, 0]
    assert actor.utility(decision) == pytest.approx(2 * linear, abs=1e-3)
    society.step()


def test_a_copied_mind_brings_its_parameters_and_its_label():
    groups = {"lazy": {"k": 2, "rho": 1}, "keen": {"k": 0, "rho": 1}}
    menus = {"lift": {"options": [{}, {"actor": -1, "partner": 3, "effort": 2}]}}
    evolution = {"every": 3, "share": 0.5}
    run = st.simulate(crowd(groups=groups, menus=menus, evolution=evolution, agents=30, steps=30))
    first, last = run.truth.at(1).agents, run.truth.agents
    assert (first["group"] == "lazy").sum() == 15 and (last["group"] == "lazy").sum() > 24
    for agents in (first, run.truth.at(8).agents, last):
        assert ((agents["group"] == "lazy") == (agents["k"] == 2)).all()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"groups.lazy.kk": 1}, r'groups.lazy: unknown key "kk". Did you mean "k"'),
        ({"groups.lazy.k": 3}, r"groups.lazy.k: 3 lies outside its range in the utility, 0 to 2"),
        ({"groups.lazy.lapse": 2}, r"groups.lazy.lapse: 2 lies outside 0 to 1"),
        ({"utility.parameters.k": 1}, r"groups.lazy.k: varies, unlike in the utility"),
        ({"utility.parameters.k.per": "population"}, r"groups.keen.k: differs from groups.lazy"),
        ({"menus.lift.options.1.efort": 1}, r'options\[1\]: unknown key "efort". Did you mean'),
        ({"utility.formula": "rho * partner_pay - k * effort"}, r'Did you mean "partner_payoff"'),
        ({"utility.formula": "k * (rho"}, r"utility: formula: at character"),
        ({"utility": "inequty"}, r'Did you mean "inequity"'),
        ({"depth": 2}, r"depth: above 1 is for the linear utility alone"),
        ({"utility.formula": "rho - k * log(effort)"}, r"lift: .*option 1 is not a finite.*effort"),
        ({"utility.formula": "rho * effort * sqrt(1.2 - k)"}, r'step 1, agent "p\d": .*finite'),
        ({"utility.parameters.rho.per": "actor", "change.drift": 0.1}, r"change: needs a utility"),
        ({"utility.formula": "rho * k * effort", "speeches.tip": {}}, r"tip: .*linear in its"),
    ],
)
def test_what_cannot_be_simulated_is_refused_with_its_place(changes, message):
    with pytest.raises(st.InputError, match=message):
        st.simulate(crowd(), set=changes)


def test_a_formula_may_have_twelve_parameters_besides_those_of_choice():
    def utility(n):
        terms = " + ".join(f"k{i} * x{i}" for i in range(n))
        parameters = {f"k{i}": {"range": [-1, 1], "per": "population"} for i in range(n)}
        return {"formula": f"actor_payoff + {terms}", "parameters": parameters}

    truth = {f"k{i}": 0.8 * (-1) ** i for i in range(12)}
    option = {f"x{i}": {"low": -1, "high": 1} for i in range(12)}
    world = {"agents": 6, "steps": 60, "utility": utility(12)}
    world |= {"groups": {"all": truth | {"lapse": 0.01}}, "menus": {"m": {"options": [{}, option]}}}
    choices = st.simulate(world).log.to_choices()
    found = st.infer(choices, utility=utility(12), effort=0.05, workers=1).estimates
    means = found.groupby("parameter")["mean"].mean()
    assert all(means[name] * value > 0 for name, value in truth.items())
    with pytest.raises(st.InputError, match="13 is past the limit of 12"):
        st.Utility.load(utility(13))
