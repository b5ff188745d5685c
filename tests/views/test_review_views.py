"""Types, slopes, bounds and diagnostics in the views, and no finding without convergence."""

import html
import re
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import socialtom as st
from socialtom import views
from socialtom.inference.findings import quantity_names
from socialtom.views.estimates import estimates_of
from socialtom.views.explorer import tables
from socialtom.views.findings import interval_text

pytestmark = pytest.mark.filterwarnings("ignore::socialtom.InferenceWarning")
ROOM = "<i>$r"


def frame(columns, *rows):
    return pd.DataFrame(rows, columns=columns.split())


@pytest.fixture(scope="module")
def study():
    """Eight give little and four much. All give more in one room, and with age. Taken as mixed."""
    rng, rows = np.random.default_rng(0), []
    for event in range(12 * 24):
        k, room, gift = event % 12, event // 12 % 2, rng.uniform(1, 8)
        rho = 0.2 + (k >= 8) + 0.4 * room + 0.1 * (k % 4)
        gives, who = rng.logistic() < 2 * (rho * gift - 3), (event, f"s{k}", "x", "ab"[room])
        rows += [(*who, 20 + 10 * (k % 4), -3 * g, gift * g, g == gives) for g in (0, 1)]
    log = frame(f"event actor partner {ROOM} age actor_payoff partner_payoff chosen", *rows)
    how = {"by": ROOM, "baseline": {ROOM: "b"}, "covariate": "age", "types": 2}
    return converged(st.infer(log, utility="linear", beta=2, effort=0.05, **how), True)


def converged(found, whether):
    n = len(found.mixing.names)
    ess = np.full(n, 1000.0 if whether else 10.0)
    mixing = replace(found.mixing, r_hat=np.ones(n), bulk=ess, tail=ess)
    marked = {name: getattr(found, name).assign(mixed=whether) for name in ("effects", "types")}
    return replace(found, mixing=mixing, fitted=replace(found.fitted, mixing=mixing), **marked)


def words_of(found, path):
    page = views.write_report(found, path).read_text("utf-8")
    assert ROOM not in page[: page.index('<main id="explorer"')]
    page = page[page.index('<main id="summary">') : page.index('<main id="explorer"')]
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", page)).split())


def test_the_report_gives_each_finding_if_and_only_if_it_converged(study, tmp_path):
    population, slope = study.settings["population"]["rho"], study.effects.iloc[-1]
    findings = [
        *(interval_text(*each.values()) for each in population.values()),
        interval_text(*slope[["difference", "difference_low", "difference_high"]], "+"),
        interval_text(*study.effects.loc[0, ["mean", "low", "high"]]),
        interval_text(*study.types.loc[0, ["share", "share_low", "share_high"]]),
        interval_text(*study.estimates.loc[0, ["mean", "low", "high"]]),
        "rho rises with age",
        f"rho is lower where {ROOM} is a than where it is b",
        f"Mean rho was lower where {ROOM} was a than where it was b",
        "likeliest for",
        "Their means of rho were",
        "type (probability)",
        "The leave-one-out elpd",
        "The largest shift",
    ]
    words = words_of(study, tmp_path / "good.html")
    assert [each for each in findings if each not in words] == []
    words = words_of(converged(study, False), tmp_path / "bad.html")
    assert [each for each in findings if each in words] == []


def test_no_plot_draws_an_interval_that_has_not_converged(study):
    for plot in views.plot_effects, views.plot_types, views.plot_estimates, views.plot_memberships:
        for whether in True, False:
            ax = plot(converged(study, whether))
            drawn = sum(len(each.get_segments()) for each in ax.collections) + len(ax.patches)
            assert bool(drawn) == whether, plot


def test_one_persons_failure_takes_only_their_estimate(study):
    failed = np.array(study.mixing.names) == quantity_names(study.estimates)[0]
    found = replace(study, mixing=replace(study.mixing, r_hat=1 + 1.0 * failed))
    rho = tables.people(estimates_of(found)).table["rho"]
    assert (rho == "not converged").tolist() == [True] + [False] * 11
    assert "rho[s0,x]" in [t.get_text() for t in views.plot_trace(found).get_yticklabels()]


def test_the_methods_give_baselines_covariates_and_types(study):
    text = views.methods_text(study)
    for told in f"{ROOM} (baseline: b)", "rise or fall with age", "of 2 types", "within each type":
        assert told in text
    assert "met this" in text
    assert "did not meet this" in views.methods_text(converged(study, False))


def test_a_slope_is_drawn_from_its_file_as_from_the_fit(study, tmp_path):
    study.effects.to_csv(tmp_path / "effects.csv", index=False)
    ax = views.plot_effects(pd.read_csv(tmp_path / "effects.csv"), column="age")
    ends = study.effects.iloc[-1][["difference_low", "difference_high"]].tolist()
    assert ax.collections[0].get_segments()[0][:, 0].tolist() == pytest.approx(ends)
    assert interval_text(2e-6, 1e-6, 3e-6, "+").startswith("+2.00e")


def test_a_bound_is_told_by_one_end_and_drawn_as_a_triangle():
    estimates = frame(
        "parameter actor partner mean sd low high bound",
        ("k", "a", "", 1.0, 0.1, 0.8, 1.2, np.nan),
        ("k", "b", "", 8.0, 1.0, 6.0, 9.9, "at least"),
        ("k", "c", "", 0.2, 0.1, 0.1, 0.4, "at most"),
    )
    rows = estimates_of(SimpleNamespace(estimates=estimates))
    assert list(tables.people(rows).table["k"][1:]) == ["at least 6.00", "at most 0.40"]
    assert tables.spread(rows, {}).table["range"].item() == "0.20 or less to 8.00 or more"
    lines = views.plot_estimates(estimates, "k").lines
    drawn = {each.get_marker(): list(each.get_xdata()) for each in lines if len(each.get_xdata())}
    assert drawn == {"o": [1.0], ">": [8.0], "<": [0.2]}


def test_a_rank_plot_shows_a_chain_that_lies_apart():
    draws = frame("chain draw k", *((c, d, 100 * c + d) for c in (0, 1) for d in range(40)))
    lower, upper = (
        each.get_segments()[0][:, 1] for each in views.plot_ranks(draws).collections[:2]
    )
    assert lower.tolist() == pytest.approx([-0.4] * 20 + [0.4] * 20)  # the axis points down
    assert upper.tolist() == pytest.approx(lower[::-1].tolist())
