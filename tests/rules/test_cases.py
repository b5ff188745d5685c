"""Inputs on which 0.1.0 went wrong, each with its right result."""

import numpy as np
import pandas as pd
import pytest

import socialtom as st

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def among_the_cases(shared, monkeypatch):
    monkeypatch.chdir(shared / "cases" / "findings")


def by_actor(found):
    return found.edges.set_index("actor")


def test_a_spiteful_minority_is_found():
    found = st.infer("spiteful_minority.csv")
    assert by_actor(found).query("verdict == 'hinders'").index.tolist() == ["rival0"]
    assert by_actor(found).loc["rival0", "rho_mean"] < 0
    assert found.comparison["reason"].str.len().min() > 0


def test_fines_are_not_lapses():
    found = st.infer("fines_free_riders.csv", game="fines_free_riders.toml")
    ties = by_actor(found)
    fines = ties.index.str.startswith("fines")
    assert ties["rho_mean"][fines].max() < ties["rho_mean"][~fines].min()
    assert set(ties["verdict"][fines]) == {"hinders"}
    assert set(ties["verdict"][~fines]) == {"unknown"}
    assert "their_contribution" in found.summary().splitlines()[0]


def test_steady_dictators_help_and_keepers_do_not():
    found = st.infer("dictators.csv", game="dictator")
    given = pd.read_csv("dictators.csv", dtype={"actor": str}).eval("share = sent / endowment")
    share, verdict = given.groupby("actor")["share"].mean(), by_actor(found)["verdict"]
    assert found.settings["auto"]["taken"] == "ces"
    assert set(verdict[share >= 0.2]) == {"helps"} and set(verdict[share == 0]) == {"unknown"}


def test_a_rounding_error_rules_out_no_utility():
    found = st.infer("budget_rounding.csv", game="budget_rounding.toml")
    truth = pd.read_csv("budget_rounding.csv").groupby("actor")["true_rho"].first()
    assert np.sqrt(((by_actor(found)["rho_mean"] - truth) ** 2).mean()) < 0.08


def test_nobody_hinders_who_could_not_pay_to_harm():
    found = st.infer("public_good.csv", game="public_good.toml", utility="public_good_utility.toml")
    assert set(found.edges["verdict"]) == {"unknown"}


def test_fehr_and_schmidts_parameters_are_recovered_and_are_not_spite():
    found = st.infer("fehr_schmidt.csv", utility="inequity")
    assert "hinders" not in set(found.edges["verdict"])
    rows = found.estimates.query("parameter in ('fs_alpha', 'fs_beta')")
    truth = np.array([0.5, 1, 4, 0.25, 0.6, 0.6])  # as in their names
    assert ((rows["low"] < truth) & (truth < rows["high"])).all()
    assert (rows["sd"] < 0.5 * truth).all()


def test_a_slope_between_people_does_not_rest_on_the_prior():
    assert "prior" not in st.infer("shift.csv", utility="covariate.toml").summary()


def test_check_counts_only_free_parameters():
    checked = st.check("shift.csv", utility=["shift.toml", "shift_and_theta.toml"])
    assert "The simplest of the best observers is shift.toml." in checked.summary()


@pytest.mark.filterwarnings("ignore:.*reached their limit")
def test_a_world_whose_envy_evolves_runs(tmp_path, monkeypatch):
    monkeypatch.setattr("socialtom.inference.general.sampler.MOST_ITERATIONS", 100)
    st.run("evolving_envy.toml", out=tmp_path / "run", draw=False)
    assert len(pd.read_csv(tmp_path / "run" / "edges.csv"))


def test_not_punishing_is_not_kindness():
    assert st.infer("never_punishes.csv").edges["verdict"].tolist() == ["unknown"] * 8
