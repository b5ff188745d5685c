"""Every script in experiments/ is run by a test: here, if no topic's tests run it."""

import os
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parent.parent


def test_no_script_is_left_out():
    tests = "".join(path.read_text("utf-8") for path in (ROOT / "tests").rglob("test_*.py"))
    run = set(re.findall(r'run_experiment\(\s*"([\w/]+)"', tests))
    scripts = (path.relative_to(ROOT / "experiments") for path in ROOT.glob("experiments/**/*.py"))
    assert {path.with_suffix("").as_posix() for path in scripts} - run == set()


def test_inverse_planning_reads_the_box_movers_as_people_do(run_experiment, shared):
    out = run_experiment("box_movers", "--data", shared / "data/wu2023", "--quick")
    scores = pd.read_csv(out / "scores.csv").set_index(["model", "measure"])
    assert scores.r["inverse_planning", "intention_1"] > 0.8


def test_each_laboratory_study_is_forecast_and_asked_its_question(run_experiment, shared):
    out = run_experiment("labs", "--data", shared / "data", "--quick")
    scores = pd.read_csv(out / "scores.csv").set_index("study")
    assert scores.at["lockwood", "model"] > scores.at["lockwood", "linear"]
    assert set(pd.read_csv(out / "effects.csv")["study"]) == {"huang", "lockwood"}
    findings = (
        pd.read_csv(out / "findings.csv")
        .set_index("study")
        .reindex(columns=["spearman", "helps", "hinders"])
    )
    assert findings["hinders"][["lockwood_default", "zame"]].isna().all()


def test_people_who_answer_each_other_are_forecast(run_experiment, shared):
    studies = "--studies", "dalbo_frechette", "herrmann"
    out = run_experiment("answers", "--data", shared / "data", "--quick", *studies)
    findings = pd.read_csv(out / "findings.csv", index_col="study")
    assert findings.at["dalbo_frechette", "forecast"] > -0.45
    assert set(pd.read_csv(out / "effects.csv")["study"]) == set(studies[1:])


def test_planted_answers_are_found_and_friends_are_not_said_to_answer(run_experiment):
    logs = pd.read_csv(run_experiment("retaliators", "--quick") / "logs.csv")
    assert logs["taken"].tolist() == ["reciprocal", "linear"]
    assert logs["covered"].min() >= 0.8 and logs["wrong_sign"].sum() <= 1


def test_reciprocators_take_over_when_seen_or_met_again_and_are_read_back(run_experiment):
    out = run_experiment("reciprocators", "--quick")
    assert pd.read_csv(out / "observed.csv", index_col="group")["mean"].idxmax() == "reciprocators"
    short, long = pd.read_csv(out / "repeated.csv")["reciprocators"]
    assert short < long and long > 0.9
    assert pd.read_csv(out / "recovered.csv", index_col=0).to_numpy().trace() >= 14


def test_our_agent_plays_in_a_tournament_of_the_axelrod_library(run_experiment):
    pytest.importorskip("axelrod")
    ranks = pd.read_csv(run_experiment("axelrod_tournament", "--quick") / "ranks.csv")
    scores = ranks.groupby("player")["score"].mean()
    assert scores["socialtom"] > scores["Cooperator"]


def test_the_society_of_a_fit_is_about_as_generous_as_its_people(run_experiment, shared):
    out = run_experiment("fitted_society", "--data", shared / "data", "--quick")
    shares = pd.read_csv(out / "shares.csv", index_col="society")[["unseen", "seen"]]
    assert shares.loc["people"].tolist() == pytest.approx([0.51, 0.57], abs=0.005)
    assert shares.loc["as fitted"].tolist() == pytest.approx([0.51, 0.57], abs=0.04)
    assert shares["seen"].iloc[2] < shares["seen"].iloc[1] < shares["seen"].iloc[3]
    assert pd.read_csv(out / "forecasts.csv")["log_likelihood"].is_monotonic_increasing


def test_each_type_of_mind_is_asked_about(run_experiment):
    trials = pd.read_csv(run_experiment("levels", "--quick") / "trials.csv")
    assert set(trials.key) == {"level", "partner_level", "knows_goal", "depth"}
    assert (trials.confidence >= trials.chance - 1e-4).all()


def test_only_the_random_population_is_taken_for_chance(run_experiment):
    trials = pd.read_csv(run_experiment("misfits", "--quick") / "trials.csv")
    assert list(trials.population[trials.like_chance]) == ["random"]


def test_only_the_planted_effect_of_a_condition_is_found(run_experiment):
    rates = pd.read_csv(run_experiment("absent_effects", "--quick") / "rates.csv")
    assert list(rates.above) == [0, 1] and not rates.below.any()


def test_the_tracking_observer_follows_a_flip_that_the_nested_one_misses(run_experiment):
    out = run_experiment("tracking", "--quick")
    assert pd.read_csv(out / "feuds.csv")["observer"].tolist() == ["tracking", "nested"]
    flips = pd.read_csv(out / "flips.csv")
    found = flips.groupby("observer").new_sign.mean()
    assert found["tracking"] > found["nested"]


def test_a_deep_log_is_read_best_at_its_own_depth(run_experiment):
    recovery = pd.read_csv(run_experiment("benchmarks/depth", "--quick") / "recovery.csv")
    assert recovery.groupby("depth").rmse.mean().idxmin() == 2


def test_the_checks_of_a_fit_are_timed_and_set_against_refits(run_experiment, shared):
    out = run_experiment("benchmarks/review", "--data", shared / "data", "--quick")
    assert pd.read_csv(out / "costs.csv")["elpd_loo"].lt(0).all()
    assert list(pd.read_csv(out / "refits.csv")["prior"]) == ["narrower", "wider"]


def test_the_sweep_is_timed_on_one_worker_and_on_two(run_experiment):
    (timings,) = run_experiment("benchmarks/sweep", "--quick").glob("*.csv")
    assert list(pd.read_csv(timings).workers) == [1, 2]


def test_the_features_are_ranked_by_their_waits(run_experiment):
    out = run_experiment("benchmarks/breadth", "--quick", "--features", "collect|motion of six")
    waits = pd.read_csv(out / "waits.csv", index_col="feature")
    assert set(waits.index) == {"collect scenarios", "motion of six"}
    assert waits.max(axis=1).is_monotonic_decreasing and waits.gt(0).all(axis=None)


def test_two_seeds_converge_on_real_people_and_agree(run_experiment, shared):
    out = run_experiment("benchmarks/convergence", "--data", shared / "data", "--quick")
    assert pd.read_csv(out / "fits.csv")["converged"].all()
    assert pd.read_csv(out / "studies.csv")["furthest"].lt(0.5).all()


def test_nutpie_finds_our_posterior(run_experiment, shared):
    pytest.importorskip("nutpie")
    out = run_experiment("benchmarks/fits", "--data", shared / "data", "--quick")
    assert pd.read_csv(out / "studies.csv")["within_3_errors"].item() > 0.9


def test_the_sampler_is_calibrated_on_people_who_hardly_err(run_experiment):
    summary = pd.read_csv(run_experiment("calibration", "--quick") / "summary.csv")
    assert summary["p"].min() > 0.002 and summary["covered"].mean() > 0.8


def test_planted_types_and_a_planted_slope_are_found(run_experiment):
    out = run_experiment("planted", "--quick")
    types = pd.read_csv(out / "types.csv")
    assert list(types["types"]) == [3, 1] and types["right"].min() >= 0.95
    assert pd.read_csv(out / "slopes.csv")["slope"].item() == pytest.approx(0.01, abs=0.004)


@pytest.mark.browser
def test_the_report_is_written_and_opened(run_experiment):
    pytest.importorskip("playwright")
    if shutil.which(os.environ.get("SOCIALTOM_CHROMIUM", "chromium")) is None:
        pytest.skip("no Chromium; install it, or set SOCIALTOM_CHROMIUM to its path")
    (timings,) = run_experiment("benchmarks/report", "--quick").glob("*.csv")
    assert pd.read_csv(timings).explore_seconds.gt(0).all()


def test_the_formula_benchmark_times_each_kernel_within_its_inference(run_experiment):
    timings = pd.read_csv(run_experiment("benchmarks/formula_kernels", "--quick") / "timings.csv")
    assert set(timings["kernel"]) == {"stack machine", "softmax"}
    assert timings.eval("0 < in_kernel < infer_with and 0 < in_numpy < infer_without").all()
