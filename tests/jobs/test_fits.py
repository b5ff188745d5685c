"""A fit is stored, opened, and used to predict, to simulate and to design."""

import dataclasses
import json
import shutil

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from scipy import stats
from scipy.special import expit

import socialtom as st
from socialtom.inference.general.sampler import Sampler

EFFORT = st.Utility(
    "actor_payoff + rho * partner_payoff - k * effort",
    [st.Parameter("rho", range=(-2, 2), per="pair"), st.Parameter("k", stats.beta(2, 2))],
    name="effort",
)
BRIEF = {"effort": 0.02, "draw": False}


def study(people=12, choices=16, seed=0, lift=0.6):
    """Gifts of one partner each. Rho is higher by `lift` in the warm frame. Not by our own code."""
    rng, n = np.random.default_rng(seed), people * choices
    person = np.arange(people).repeat(choices)
    warm, cost, gift = rng.random(n) < 0.5, rng.uniform(0, 2, n), rng.uniform(1, 3, n)
    rho = rng.normal(0.2, 0.3, people)[person] + lift * warm
    return pd.DataFrame(
        {
            "actor": [f"p{k:02}" for k in person],
            "frame": np.where(warm, "warm", "cold"),
            "age": 20.0 + person,
            "seen": rng.random(n) < 0.5,
            **{"actor_payoff_1": 0.0, "partner_payoff_1": 0.0, "effort_1": 0.0},
            **{"actor_payoff_2": -cost, "partner_payoff_2": gift, "effort_2": rng.random(n)},
            "chosen": 1 + (rng.random(n) < expit(3 * (rho * gift - cost))),
        }
    )


def society(**changes):
    return st.simulate("village", agents=6, steps=12, set=changes)


CASES = {
    "grids": lambda: (study(), {"utility": "linear"}),
    "witnessed": lambda: (society(), {}),
    "conditions": lambda: (study(), {"utility": EFFORT, "by": "frame", "covariate": "age"}),
    "types": lambda: (study().drop(columns="seen"), {"utility": "inequity", "types": 2}),
    "tracking": lambda: (society(), {"observer": "tracking"}),
    "tracked formula": lambda: (society(), {"utility": "inequity with minds that drift"}),
    "deep": lambda: (society(), {"depth": 2}),
    "several": lambda: (st.simulate("commons", agents=4, steps=6), {}),
}


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    made = {}

    def fit(case):
        if case not in made:
            (source, given), folder = CASES[case](), tmp_path_factory.mktemp("fit")
            made[case] = st.infer(source, folder, **BRIEF, **given), folder
        return made[case]

    return fit


def giving(found):
    return found.probabilities.query("option == 1")["probability"].to_numpy()


def share(run):
    return run.log.to_frame()["chosen"].mean()


@pytest.mark.parametrize("case", CASES)
def test_an_opened_fit_is_the_fit_that_was_written(fitted, case, monkeypatch):
    found, folder = fitted(case)
    monkeypatch.setattr(Sampler, "fit", None)
    opened = st.open_fit(folder)
    for name in (*(each.name for each in dataclasses.fields(found)), "draws", "diagnostics"):
        if isinstance(table := getattr(found, name), pd.DataFrame):
            assert_frame_equal(getattr(opened, name), table)
    assert opened.summary() == found.summary() and opened.settings == found.settings
    np.testing.assert_array_equal(opened.posterior, found.posterior)
    pair = found.edges.loc[1, ["actor", "partner"]]
    assert_frame_equal(opened.joint(*pair).summary(), found.joint(*pair).summary(), atol=1e-4)

    menus = found.log.to_choices().drop(columns="chosen")
    menus = pd.concat([menus, menus.assign(actor="new", event="new" + menus["event"])])
    menus = menus.drop(columns="step", errors="ignore")
    ours, theirs = (st.predict(each, menus=menus).probabilities for each in (folder, found))
    assert_frame_equal(ours, theirs, atol=1e-4)
    assert ours.groupby("event")["probability"].sum().to_numpy() == pytest.approx(1)
    ours, theirs = (st.simulate(each, seed=1) for each in (folder, found))
    assert ours.log.table()["chosen"] == theirs.log.table()["chosen"]


@pytest.mark.parametrize("case", CASES)
def test_the_people_who_are_simulated_are_draws_from_the_posterior(fitted, case):
    found = fitted(case)[0]
    drawn = pd.concat(st.simulate(found, seed=seed).truth.edges for seed in range(12))
    both = found.edges.join(drawn.groupby(["actor", "partner"])["rho"].mean(), ["actor", "partner"])
    errors = (both["rho"] - both["rho_mean"]) / (both["rho_sd"] / 12**0.5)
    assert 0.4 < (errors**2).mean() ** 0.5 < 1.8


@pytest.mark.parametrize("case", ["grids", "conditions", "types"])
def test_forecasts_of_the_logs_own_menus_are_those_of_the_fit(fitted, case):
    found, folder = fitted(case)
    draws = found.fitted.draws()
    made, events = draws.probabilities.made, draws.probabilities.excerpt.table["event"].to_numpy()
    expected = pd.Series(draws.of_options[1::2], events[made.position])
    ours = st.predict(folder, menus=found.log.to_choices().drop(columns="chosen")).probabilities
    ours = ours.query("option == 1").set_index("event")["probability"]
    np.testing.assert_allclose(ours, expected[ours.index], atol=0.04)
    assert (ours - expected).abs().mean() < 0.008


def test_a_stored_grid_fit_forecasts_as_a_fresh_fit_does(fitted):
    menus = study(people=14, choices=2, seed=5).drop(columns="chosen")
    stored = st.predict(fitted("grids")[1], menus=menus)
    fresh = st.predict(study(), menus=menus, utility="linear")
    np.testing.assert_allclose(giving(stored), giving(fresh), atol=0.03)
    np.testing.assert_allclose(giving(stored)[:24], giving(fresh)[:24], atol=0.01)
    assert "2 of them made no choice" in stored.summary()


def test_each_forecast_is_bayes_rule_on_the_choices_before_it():
    log, later = study(3, 4).drop(columns="seen"), study(4, 5, seed=1).drop(columns="seen")
    found = st.infer(log, utility="linear", beta=2, rho="-1:1:21", prior="uniform")
    later.loc[2, "chosen"] = None
    expected, beliefs = [], dict(zip(found.edges["actor"], found.posterior, strict=True))
    for row in later.itertuples():
        belief = beliefs.get(row.actor, np.ones(21))
        gives = expit(2 * (row.actor_payoff_2 + found.rho * row.partner_payoff_2))
        expected.append(belief @ gives / belief.sum())
        beliefs[row.actor] = belief * {1: 1 - gives, 2: gives}.get(row.chosen, 1)
    np.testing.assert_allclose(giving(st.predict(found, menus=later)), expected, atol=0.02)


@pytest.mark.parametrize("case", ["grids", "conditions"])
def test_no_forecast_depends_on_its_own_row_or_a_later_one(fitted, case):
    later = study(14, 6, seed=2).sample(frac=1, random_state=0)
    changed = later.assign(
        chosen=np.where(np.arange(84) < 50, later["chosen"], 3 - later["chosen"])
    )
    whole, other, cut = (
        giving(st.predict(fitted(case)[1], menus=menus)) for menus in (later, changed, later[:51])
    )
    np.testing.assert_allclose(other[:51], whole[:51], atol=1e-9)
    np.testing.assert_allclose(cut, whole[:51], atol=0.005)
    assert abs(other - whole).max() > 0.1


def test_with_a_game_file_the_event_is_the_row_of_the_menus():
    game = {
        "options": {"low": 0, "high": 4, "spacing": 2},
        "actor_payoff": "4 - option",
        "partner_payoff": "rate * option",
        "choice": "sent",
        "step": "round",
        "where": "rate > 0",
    }
    rows = pd.DataFrame({"actor": "ana", "round": [4, 3, 2, 1], "rate": [3, 0, 2, 1], "sent": 4})
    found = st.infer(rows, game=game, utility="linear", beta=1)
    chances = st.predict(found, menus=rows.drop(columns="sent"), game=game).probabilities
    assert chances["event"].tolist() == [0, 0, 0, 2, 2, 2, 3, 3, 3]
    assert chances["choice"].tolist() == [0, 2, 4] * 3
    assert chances.query("choice == 4")["probability"].is_monotonic_decreasing


def test_a_run_folder_that_holds_a_fit(tmp_path):
    run = st.simulate("village", tmp_path / "run", agents=6, steps=12)
    st.infer(tmp_path / "run", tmp_path / "run", observer="naive", draw=False)
    menus = run.log.to_choices().drop(columns="chosen")
    assert st.predict(tmp_path / "run", menus=menus).settings["observer"] == "naive"
    assert st.predict(tmp_path / "run", menus=menus, beta=2).settings["observer"] == "nested"
    assert st.simulate(tmp_path / "run").log.table() == run.log.table()
    assert "Simulated village" in st.design(tmp_path / "run", sizes=[2], repeats=1).summary()

    found = st.infer(tmp_path / "run", tmp_path / "fit", draw=False)
    course, early = found.course(*found.edges.iloc[0, :2]).table, found.until(5).edges
    shutil.rmtree(tmp_path / "run")
    opened = st.open_fit(tmp_path / "fit")
    assert_frame_equal(opened.course(*opened.edges.iloc[0, :2]).table, course)
    assert_frame_equal(opened.until(5).edges, early)
    with pytest.raises(st.InputError, match="whose beta is settled"):
        st.predict(tmp_path / "fit", menus=menus, beta=2)


def test_witnesses_of_the_simulated_choices_judge_as_a_worlds_do():
    """With every mind set alike, the fit's society is the world's."""
    mind = {"rho": -0.2, "theta": 5}
    world = {"agents": 8, "steps": 150, "groups": {"all": mind}, "witnesses": {"watched": 1}}
    world["menus"] = {"gift": {"options": [{}, {"actor": -1, "partner": 3}]}}
    world["reputation"] = {"memory": 0.9}
    found = st.infer(st.simulate(world, set={"groups.all": {"rho": 1}}))
    real = np.mean([share(st.simulate(world, seed=seed)) for seed in range(3)])
    ours = np.mean([share(st.simulate(found, seed=seed, set=mind)) for seed in range(3)])
    assert ours == pytest.approx(real, abs=0.03)
    assert share(st.simulate(found, set=mind | {"theta": 0})) < real - 0.1


def test_what_if_is_the_softmax_by_hand(fitted):
    changes = {"rho": 0.5, "beta": 2, "k": 1, "effort.times": 2, "partner_payoff.plus": 1}
    changes |= {"theta": 0, "frame": "warm", "actor_payoff.times": 0.5}
    run, log = st.simulate(fitted("conditions")[1], steps=320, set=changes), study()
    worth = log["actor_payoff_2"] / 2 + 0.5 * log["partner_payoff_2"] - 2 * log["effort_2"]
    assert share(run) == pytest.approx(expit(2 * worth).mean(), abs=0.02)
    assert set(run.log.to_choices()["frame"]) == {"warm"} and set(run.truth.edges["rho"]) == {0.5}


def test_a_condition_that_is_set_has_its_fitted_effect(fitted):
    def shares(level):
        return np.mean([share(st.simulate(folder, seed=k, set={"frame": level})) for k in range(6)])

    folder, real = fitted("conditions")[1], (study()["chosen"] - 1).groupby(study()["frame"]).mean()
    assert [shares("cold"), shares("warm")] == pytest.approx(real.tolist(), abs=0.1)


def test_a_simulated_fit_is_a_run_folder(fitted, tmp_path):
    made = st.simulate(fitted("conditions")[1], tmp_path, steps=20, agents=15)
    run = st.open_run(tmp_path)
    log = run.log.to_frame()
    assert run.summary() == made.summary() and run.log.table() == made.log.table()
    assert log.groupby("actor").size().tolist() == [20] * 15 and log["event"].is_unique
    assert {"frame", "age", "effort", "seen"} <= set(run.log.extras)
    assert set(run.truth.agents["agent"]) == set(log["actor"])
    choices = run.outcomes.query("measure == 'choices'").groupby("group")["value"].sum()
    assert choices["everyone"] == 300 == choices["frame=warm"] + choices["frame=cold"]
    assert st.infer(run, effort=0.02).settings["utility"]["name"] == "effort"


@pytest.mark.parametrize("watched", [0, 0.3, 1])
def test_how_often_choices_are_watched_can_be_set(fitted, watched):
    log = st.simulate(fitted("witnessed")[0], steps=100, set={"witnesses.watched": watched}).log
    rows = log.to_frame()
    seen = rows["seen"].str[0] if "seen" in rows else False
    assert ((rows["witnesses"].str.len() > 0) | seen).mean() == pytest.approx(watched, abs=0.06)


@pytest.mark.slow
def test_design_gives_the_power_of_a_fits_conditions(tmp_path):
    found = st.infer(study(16, 24).drop(columns="seen"), utility="linear", by="frame", effort=0.1)
    planned = st.design(found, tmp_path, sizes=[4, 24], repeats=2)
    effects = pd.read_csv(tmp_path / "effect_power.csv").query("parameter == 'rho'")
    own = found.effects.query("parameter == 'rho' and level == 'warm'").iloc[0]
    few, many = effects.itertuples()
    assert many.se == pytest.approx((own.difference_high - own.difference_low) / 3.29, rel=0.4)
    assert many.power > 0.95 and many.found == 1 and few.se > 1.3 * many.se
    assert planned.recovery.query("size == 24 and parameter == 'rho[frame=warm]'")["r"].item() > 0.5
    assert planned.power["choices"].tolist() == [4, 24]


@pytest.mark.parametrize(
    ("case", "changes", "message"),
    [
        ("grids", {"grids.rho": "-4:4:9"}, "keeps its grids"),
        ("grids", {"thetta": 1}, 'Did you mean "theta"'),
        ("grids", {"frame": "warm"}, "nor a column that it reads"),
        ("grids", {"theta": -1}, "must be 0 or more"),
        ("grids", {"rho": float("nan")}, "one finite number"),
        ("grids", {"steps": 10**9}, "the limit is"),
        ("types", {"witnesses.watched": 1}, "has no theta"),
        ("types", {"theta": 1}, "nobody is watched"),
        ("conditions", {"frame": "hot"}, 'has no level "hot"'),
    ],
)
def test_a_change_that_makes_no_sense_is_refused(fitted, case, changes, message):
    with pytest.raises(st.InputError, match=message):
        st.simulate(fitted(case)[0], set=changes)


def test_the_cues_open_and_do_not_predict(tmp_path):
    trained = st.train_cues("village", agents=40, steps=3)
    found = st.infer(society(), tmp_path, observer=trained, draw=False)
    assert_frame_equal(st.open_fit(tmp_path).edges, found.edges)
    for job in (st.simulate, st.design, lambda fit: st.predict(fit, menus=study())):
        with pytest.raises(st.InputError, match="no model of how people choose"):
            job(tmp_path)


def test_a_utility_that_is_code_must_be_given_again(tmp_path):
    def selfish(actor_payoff, partner_payoff, rho):
        return actor_payoff + rho * partner_payoff

    utility = st.Utility(selfish, {"rho": {"range": [-1, 1]}})
    log = study(4).drop(columns="seen")
    found = st.infer(log, tmp_path, utility=utility, beta=2, prior="uniform", draw=False)
    assert st.open_fit(tmp_path).summary() == found.summary()
    with pytest.raises(st.InputError, match=r'"selfish" is Python code'):
        st.predict(tmp_path, menus=log)
    again = st.predict(st.open_fit(tmp_path, utility=utility), menus=log)
    np.testing.assert_array_equal(giving(again), giving(st.predict(found, menus=log)))


def test_columns_that_tell_who_someone_is_are_not_stored(tmp_path):
    log = study(14, 3).assign(email=lambda rows: rows["actor"] + "@example.org")
    st.infer(log, tmp_path, utility="linear", draw=False)
    assert set(st.open_fit(tmp_path).log.extras) == {"seen", "frame", "effort"}


@pytest.mark.parametrize(
    "name", ["inference.json", "draws.parquet", "stored-fit/fit.json", "stored-fit/arrays.npz"]
)
def test_a_damaged_fit_is_refused(fitted, tmp_path, name):
    path = shutil.copytree(fitted("conditions")[1], tmp_path / "fit") / name
    whole = path.read_bytes()
    for contents in (whole[:-20], whole.replace(b"e", b"E", 9), b"[]"):
        path.write_bytes(contents)
        with pytest.raises(st.InputError, match="damaged"):
            st.open_fit(tmp_path / "fit")


def test_a_newer_format_is_refused_and_a_fit_is_not_replaced_by_its_run(fitted, tmp_path):
    folder = shutil.copytree(fitted("grids")[1], tmp_path / "fit")
    with pytest.raises(st.InputError, match="is the fit"):
        st.simulate(folder, folder, overwrite=True)
    record = json.loads((folder / "inference.json").read_text())
    (folder / "inference.json").write_text(json.dumps(record | {"format": 2}))
    with pytest.raises(st.InputError, match="newer format"):
        st.open_fit(folder)
