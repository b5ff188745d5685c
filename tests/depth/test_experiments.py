"""The audience and balance experiments, against figures computed elsewhere from the same data."""

import pandas as pd
import pytest


@pytest.mark.slow
def test_an_audience_raises_helping_only_with_theta(shared, run_experiment):
    out = run_experiment("audience", "--data", shared / "data/batistoni2022", "--quick")
    spent = pd.read_csv(out / "predictions.csv").query("measure == 'mean_spent'")
    ours, without = (spent[spent["model"] == name] for name in ("inverse_planning", "theta_0"))
    assert ours["human"].tolist() == pytest.approx([0.257, 0.375, 0.421], abs=0.002)
    assert ours["prediction"].tolist()[:2] == pytest.approx([0.257, 0.375], abs=0.01)
    assert without["prediction"].std() < 0.005
    # Simulated agents spend what the script's own sums over the population say that they will.
    simulated = pd.read_csv(out / "replications.csv").groupby("item", sort=False).mean()
    assert simulated["mean_spent"].tolist() == pytest.approx(ours["prediction"].tolist(), abs=0.07)


@pytest.mark.slow
def test_real_networks_are_balanced_and_shuffled_ones_gain_it_from_depth(shared, run_experiment):
    out = run_experiment("balance", "--data", shared / "data/batagelj2003", "--quick")
    observed = pd.read_csv(out / "observed.csv")["balance"]
    assert observed.tolist() == pytest.approx([59 / 68, 89 / 115, 19 / 25])
    excess = pd.read_csv(out / "trials.csv").query("of == 'conduct'").groupby("depth")["excess"]
    assert abs(excess.mean()[1]) < 0.06 < excess.mean()[2]
