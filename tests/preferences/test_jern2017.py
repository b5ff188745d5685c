import pandas as pd
import pytest

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def predictions(shared, run_experiment):
    out = run_experiment("preferences", "--data", shared / "data" / "jern2017")
    return pd.read_csv(out / "predictions.csv").set_index(["measure", "model"]).sort_index()


@pytest.mark.parametrize(("measure", "least"), [("candy", 0.97), ("shock", 0.86)])
def test_the_model_ranks_choices_as_people_do(predictions, measure, least):
    ours = predictions.loc[measure, "inverse_planning"]
    assert len(ours) == 47
    assert ours["prediction"].corr(ours["human"], method="spearman") >= least


@pytest.mark.parametrize("measure", ["candy", "shock"])
@pytest.mark.parametrize(
    "models", [("inverse_planning", "published"), ("p_best", "published_p_best")]
)
def test_predictions_are_the_authors_to_within_rounding(predictions, measure, models):
    ours, theirs = (predictions.loc[measure, m].set_index("item")["prediction"] for m in models)
    assert (ours - theirs).abs().max() < 0.015
