"""The audience and balance experiments, against figures computed elsewhere from the same data."""

import numpy as np
import pandas as pd
import pytest


@pytest.mark.slow
def test_an_audience_raises_helping_only_with_theta(shared, run_experiment):
    out = run_experiment("audience", "--data", shared / "data/batistoni2022", "--quick")
    scores = pd.read_csv(out / "scores.csv").set_index("model")["log_likelihood"]
    assert scores["tastes"] > scores["linear"] > np.log(0.1) - 0.05


@pytest.mark.slow
def test_real_networks_are_balanced_and_shuffled_ones_gain_it_from_depth(shared, run_experiment):
    out = run_experiment("balance", "--data", shared / "data/batagelj2003", "--quick")
    observed = pd.read_csv(out / "observed.csv")["balance"]
    assert observed.tolist() == pytest.approx([59 / 68, 89 / 115, 19 / 25])
    excess = pd.read_csv(out / "trials.csv").query("of == 'conduct'").groupby("depth")["excess"]
    assert abs(excess.mean()[1]) < 0.06 < excess.mean()[2]
