import pandas as pd
import pytest


@pytest.mark.slow
def test_the_population_benchmark_times_every_job_and_its_numpy_observer_agrees(run_experiment):
    folder = run_experiment("benchmarks/population", "--quick")
    timings, ratios = (pd.read_csv(folder / f"{name}.csv") for name in ("timings", "ratios"))
    jobs = {"bare_mesa", "simulate", "infer", "infer_beta", "numpy", "st.infer"}
    assert set(timings["job"]) == jobs and (timings["decisions"] == 200).all()
    seconds, ratio = timings.set_index("job")["seconds"], ratios.set_index("ratio")["seconds"]
    assert ratio["infer_beta / infer"] == pytest.approx(seconds["infer_beta"] / seconds["infer"])


@pytest.mark.slow
def test_the_benchmark_of_turns_sets_each_world_against_the_village(run_experiment):
    folder = run_experiment("benchmarks/turns", "--quick", "--worlds", "dilemma", "own choose")
    worlds = pd.read_csv(folder / "worlds.csv", index_col="world")
    village, dilemma = worlds.loc["village"], worlds.loc["dilemma"]
    assert len(worlds) == 3 and dilemma.encounter_us == pytest.approx(8 * dilemma.choice_us)
    assert dilemma.encounter_ratio == pytest.approx(dilemma.encounter_us / village.encounter_us)
    assert set(pd.read_csv(folder / "tournament.csv")["turns"]) == {15 * 200 * 2}
