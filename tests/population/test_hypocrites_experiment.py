import pandas as pd
import pytest


@pytest.mark.slow
def test_being_watched_fools_the_naive_observer_and_not_the_nested_one(run_experiment):
    out = run_experiment("hypocrites", "--quick")
    bias = pd.read_csv(out / "watched.csv").set_index(["watched", "observer"])["hypocrite_bias"]
    assert bias[0, "naive"] == pytest.approx(bias[0, "nested"], abs=1e-3)
    assert bias[1, "naive"] > bias[1, "nested"] + 0.2
    assert (out / "hypocrites.png").exists()
