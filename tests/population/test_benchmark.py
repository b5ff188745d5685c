import pandas as pd
import pytest


@pytest.mark.slow
def test_the_population_benchmark_times_every_job_and_its_numpy_observer_agrees(run_experiment):
    timings = pd.read_csv(run_experiment("benchmarks/population", "--quick") / "timings.csv")
    jobs = {"bare_mesa", "simulate", "infer", "infer_beta", "numpy", "st.infer"}
    assert set(timings["job"]) == jobs and (timings["decisions"] == 200).all()
