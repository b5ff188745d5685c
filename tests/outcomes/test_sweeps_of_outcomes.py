import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from scipy import stats

import socialtom as st
from socialtom.jobs import sweep as job
from socialtom.jobs import sweep_file
from socialtom.views import plot_outcomes, plot_phases
from socialtom.views.outcomes import outcomes_figure, phases_figure

PLAN = {
    "world": "village",
    "seeds": 3,
    "observers": [],
    "set": {"agents": 10},
    "vary": {"witnesses.watched": [1, 0.25], "steps": [8, 4]},
}


def sweep(spec, out=None, **options):
    return st.sweep(spec, out, **{"workers": 1, "draw": False} | options)


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    out = tmp_path_factory.mktemp("sweep")
    return sweep(PLAN, out, draw=True), out


def test_a_sweep_with_no_observer_has_the_outcomes_of_each_run(first):
    result, out = first
    table = pd.read_csv(out / "outcomes.csv")
    assert list(table) == [
        "witnesses.watched",
        "steps",
        "seed",
        "step",
        "measure",
        "group",
        "value",
    ]
    assert_frame_equal(table, result.outcomes)
    assert result.results.empty
    assert {path.name for path in out.glob("*.png")} == {"outcomes.png", "phases.png"}
    seed = int(table["seed"].iloc[-1])
    alone = st.simulate("village", agents=10, steps=4, seed=seed, set={"witnesses.watched": 0.25})
    rows = result.outcomes.query("seed == @seed").reset_index(drop=True)
    assert_frame_equal(rows[list(alone.outcomes)], alone.outcomes, check_exact=True)


def test_hypocrites_help_more_when_watched():
    plan = {"world": "village", "observers": [], "vary": {"witnesses.watched": [0, 1]}}
    means = sweep(plan | {"set": {"steps": 60}}).outcome_means()
    unseen, seen = means.query("measure == 'helping' and group == 'hypocrites'")["mean"]
    assert seen > unseen + 0.2


def test_the_interval_is_students_over_each_runs_last_quarter(first):
    result = first[0]
    cell = "measure == 'payoff' and group == 'helpers' and steps == 8 and `witnesses.watched` == 1"
    runs = result.outcomes.query(f"{cell} and step >= 7").groupby("seed")["value"].mean()
    interval = stats.ttest_1samp(runs, 0).confidence_interval()
    (found,) = result.outcome_means().query(cell)[["mean", "low", "high", "runs"]].to_numpy()
    assert found == pytest.approx([runs.mean(), *interval, 3])
    final = result.outcomes.query(f"{cell} and step == 8")["value"].mean()
    assert result.outcome_means(last=0).query(cell)["mean"].item() == pytest.approx(final)


def test_the_phase_diagram_puts_each_mean_in_its_cell(first):
    means = first[0].outcome_means().query("measure == 'payoff' and group == 'everyone'")
    grid = means.pivot(index="steps", columns="witnesses.watched", values="mean")
    ax = plot_phases(first[0], "witnesses.watched", "steps", "payoff")
    assert np.asarray(ax.images[0].get_array()) == pytest.approx(grid.to_numpy())
    assert [text.get_text() for text in ax.get_xticklabels()] == ["0.25", "1"]
    assert [text.get_text() for text in ax.get_yticklabels()] == ["4", "8"]
    assert not ax.yaxis_inverted()


def test_each_line_is_one_combinations_mean_over_seeds(first):
    table = first[0].outcomes.query("steps == 8")
    ax = plot_outcomes(table, "payoff", "helpers")
    rows = table.query("measure == 'payoff' and group == 'helpers'")
    means = rows.groupby(["witnesses.watched", "step"])["value"].mean()
    assert [line.get_label() for line in ax.lines] == ["0.25", "1"]
    for line, watched in zip(ax.lines, (0.25, 1), strict=True):
        assert line.get_ydata() == pytest.approx(means[watched].to_numpy())


def test_plots_refuse_what_they_would_have_to_guess(first):
    table = first[0].outcomes
    third = pd.concat([table.assign(beta=1), table.assign(beta=2)])
    with pytest.raises(st.InputError, match="beta varies too"):
        plot_phases(third, "steps", "witnesses.watched")
    assert phases_figure(third).get_suptitle().endswith("at beta = 1")
    with pytest.raises(st.InputError, match='Did you mean "steps"'):
        plot_phases(table, "stesp", "witnesses.watched")
    with pytest.raises(st.InputError, match='Did you mean "helping"'):
        plot_outcomes(table, "helpin")
    with pytest.raises(st.InputError, match="a table of outcomes"):
        plot_outcomes(first[0].results)


def test_a_population_that_dies_out_is_still_drawn():
    vary = {"turnover.leave": [0.9, 1], "gossip": [{"chance": 0}, {"chance": 0.5}]}
    result = sweep(PLAN | {"seeds": 1, "set": {"agents": 4, "steps": 6}, "vary": vary})
    assert "4 done now" in result.summary()
    assert phases_figure(result) is None
    assert len(outcomes_figure(result).axes) == 8


def test_only_outcomes_that_are_damaged_or_of_other_periods_are_made_again(first, tmp_path, capsys):
    folder = shutil.copytree(first[1], tmp_path / "out")
    cut = next(folder.glob("sweep-runs/*/*.parquet"))
    cut.write_bytes(cut.read_bytes()[:-9])
    again = sweep(PLAN, folder, progress=True)
    assert f"{cut}: is damaged" in (said := capsys.readouterr().err)
    assert "1 of 12 runs to do" in said
    assert_frame_equal(again.outcomes, first[0].outcomes, check_exact=True)
    coarse = sweep(PLAN | {"set": {"agents": 10, "outcomes.every": 4}}, folder)
    assert set(coarse.outcomes["step"]) == {4, 8}


@pytest.mark.filterwarnings("ignore:There were doubts")
def test_a_folder_that_lost_its_outcomes_keeps_its_scores_and_gains_them(tmp_path, monkeypatch):
    sample = shutil.copytree(Path(__file__).parents[1] / "compat" / "sweep", tmp_path / "sample")
    fresh = sweep(sample / "sweep.toml", sample / "folder", overwrite=True)
    for path in sample.glob("folder/sweep-runs/*/*.parquet"):
        path.unlink()
    monkeypatch.setattr(job, "observe_run", None)  # no observer is asked again
    migrated = sweep(sample / "sweep.toml", sample / "folder")
    assert_frame_equal(migrated.outcomes, fresh.outcomes, check_exact=True)
    monkeypatch.setattr(job, "simulate", None)
    resumed = sweep(sample / "sweep.toml", sample / "folder")
    assert_frame_equal(resumed.outcomes, fresh.outcomes, check_exact=True)
    assert_frame_equal(resumed.results, migrated.results, check_exact=True)


def test_a_large_sweep_has_longer_periods_and_a_vast_one_is_refused():
    def period(**more):
        return sweep_file.read_plan({"world": "village"} | more).combinations[0].outcomes.every

    assert [period(seeds=n) for n in (100, 1000, 100_000)] == [1, 10, 500]
    with pytest.raises(st.InputError, match="24,000,000 rows"):
        period(seeds=2000, set={"outcomes.every": 1})


@pytest.mark.slow
def test_own_measures_reach_the_workers():
    measures = {"richest": lambda agents: max(one.payoff for one in agents)}
    one, two = (sweep(PLAN, measures=measures, workers=n).outcomes for n in (1, 2))
    assert "richest" in set(one["measure"])
    assert_frame_equal(one, two, check_exact=True)
