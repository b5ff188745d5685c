import runpy
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest

SCRIPT = Path(__file__).parents[2] / "experiments/benchmarks/planner.py"


@pytest.fixture(scope="module")
def benchmark():
    return SimpleNamespace(**runpy.run_path(str(SCRIPT)))


def test_the_goals_workload_gives_its_check_value(benchmark):
    problem, number = benchmark.rooms()
    assert problem.process.n_states == 373
    assert benchmark.rooms_check(problem, number) == pytest.approx(0.618273, abs=1e-6)


def test_the_boulder_workload_gives_its_check_values(benchmark):
    scene = benchmark.boulder_scene()
    values = benchmark.with_socialtom(benchmark.boulder(scene)[:2])
    assert values[1].shape == (21, 24_360)
    expected = -3.968414, 76.152573, -3.604562
    assert benchmark.boulder_checks(scene, values) == pytest.approx(expected, abs=2e-6)


@pytest.mark.slow
def test_quantecon_agrees_with_the_planner(run_experiment):
    pytest.importorskip("quantecon")
    out = run_experiment("benchmarks/planner", "--quick")
    timings = pd.read_csv(out / "timings.csv")
    assert list(timings.columns) == ["workload", "solver", "seconds"]
    assert list(timings.solver) == ["socialtom", "quantecon"] * 2
    answers = pd.read_csv(out / "answers.csv")
    gaps = answers.value[answers.quantity.str.contains("difference")]
    assert len(gaps) == 2
    assert gaps.max() < 2e-6


@pytest.mark.slow
def test_the_kernels_of_bayes_rule_agree_with_numpy(run_experiment):
    timings = pd.read_csv(run_experiment("benchmarks/bayes_kernels", "--quick") / "timings.csv")
    assert len(timings) == 2 and (timings.difference < 1e-9).all()
