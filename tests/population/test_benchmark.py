import pandas as pd
import pytest


@pytest.mark.slow
def test_the_population_benchmark_times_every_job_and_its_numpy_observer_agrees(run_experiment):
    folder = run_experiment("benchmarks/population", "--quick")
    timings, ratios = (pd.read_csv(folder / f"{name}.csv") for name in ("timings", "ratios"))
    jobs = {"bare_mesa", "simulate", "infer", "infer_beta", "numpy", "st.infer"}
    jobs |= {"whole_steps", "single_turns"}
    assert set(timings["job"]) == jobs and (timings["decisions"] == 200).all()
    seconds, ratio = timings.set_index("job")["seconds"], ratios.set_index("ratio")["seconds"]
    assert ratio["infer_beta / infer"] == pytest.approx(seconds["infer_beta"] / seconds["infer"])
