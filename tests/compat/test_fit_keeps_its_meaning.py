"""Each engine's fit in format 1, with its forecasts, and one of 0.2.0. Never edit a sample."""

from pathlib import Path

import pandas as pd
import pytest

import socialtom as st

HERE = Path(__file__).parent / "fit"


def read(path):
    names = dict.fromkeys(("event", "actor", "partner"), str)
    return pd.read_csv(path, dtype=names, keep_default_na=False).replace("'=ana", "=ana")


@pytest.mark.parametrize("name", ["grids", "sampled", "tracking", "tracked_formula", "deep"])
def test_a_stored_fit_means_what_it_did(name):
    folder = HERE / "format_1" / name
    fit, edges = st.open_fit(folder), read(folder / "edges.csv")
    assert fit.edges["rho_mean"].tolist() == pytest.approx(edges["rho_mean"].tolist())
    for tie in edges.itertuples():
        rho = fit.joint(tie.actor, tie.partner).summary().at["rho", "mean"]
        assert rho == pytest.approx(tie.rho_mean, abs=0.2 * tie.rho_sd)
    found = st.predict(fit, menus=fit.log.to_choices().drop(columns="chosen")).probabilities
    pd.testing.assert_frame_equal(found, read(folder / "probabilities.csv"), atol=0.03)
    assert len(st.simulate(fit).log.table()) == fit.n_choices


def test_its_log_is_the_one_that_was_fitted():
    stored = st.open_fit(HERE / "format_1" / "sampled").log.to_choices()
    pd.testing.assert_frame_equal(stored, st.read_log(HERE / "choices.csv").to_choices())


def test_the_tables_of_an_earlier_release_open_and_the_rest_is_refused():
    folder = HERE / "release_0_2"
    fit = st.open_fit(folder)
    assert fit.edges["actor"].tolist()[:3] == ["007", "=ana", "NA"]
    pd.testing.assert_frame_equal(fit.edges, read(folder / "edges.csv"))
    assert (
        fit.effects["difference"].max() == pd.read_csv(folder / "effects.csv")["difference"].max()
    )
    assert "48 choices by 6 agents" in fit.summary()
    for use in (
        lambda: fit.joint("007"),
        lambda: fit.draws,
        lambda: st.predict(folder, menus=HERE / "choices.csv"),
        lambda: st.simulate(folder),
        lambda: st.design(fit),
    ):
        with pytest.raises(st.InputError, match="not its posterior or its choices"):
            use()
