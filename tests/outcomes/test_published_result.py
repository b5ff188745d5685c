import pandas as pd
import pytest


@pytest.mark.slow
def test_helping_survives_only_where_the_chance_of_being_known_exceeds_its_cost(run_experiment):
    out = run_experiment("image_scoring", "--quick")  # c/b = 0.5, at q = 0.1 and 0.9
    rarely, often = pd.read_csv(out / "helping.csv")["mean"]
    assert rarely < 0.1 and often > 0.9
    worth = pd.read_csv(out / "good_name.csv")["mean"].tolist()
    assert worth == pytest.approx([0.9 * q / (1 - 0.1 * q) for q in (0.1, 0.9)], abs=0.1)
