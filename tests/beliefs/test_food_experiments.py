"""The two experiments of Baker and colleagues (2017), on the authors' own files alone."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

from socialtom import beliefs

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def clone(shared, tmp_path_factory):
    folder = tmp_path_factory.mktemp("clone")
    for source in (shared / "data/baker2017").glob("*/**/*.*"):
        if source.is_file():
            target = folder / source.relative_to(shared / "data/baker2017")
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, target)
    return folder


def results(out):
    rows = pd.read_csv(out / "predictions.csv")
    table = rows.pivot(index=["measure", "item"], columns="model", values="prediction")
    table["human"] = rows.groupby(["measure", "item"]).human.first()
    return table


def test_food_carts_match_the_authors_and_people(run_experiment, clone):
    out = run_experiment("food_carts", "--data", clone, "--quick")
    table = results(out).loc["layout"]
    r = table.corr().human
    assert len(table) == 114
    assert (table.inverse_planning - table.published).abs().max() < 0.01
    assert r.inverse_planning >= 0.91 and r.symmetric > 0.925
    assert r.true_belief == pytest.approx(0.689, abs=0.002)
    assert max(r.no_cost, r.cues, r.f40) < 0.7
    assert r.published_cues == pytest.approx(0.660, abs=0.001)
    assert 0.87 < r.event_cues < r.inverse_planning
    holdouts = pd.read_csv(out / "holdouts.csv").groupby("model").mean_r.mean()
    assert holdouts.inverse_planning > 0.85 and abs(holdouts.f40) < 0.2


def test_food_trucks_match_the_authors_and_people(run_experiment, clone):
    table = results(run_experiment("food_trucks", "--data", clone))
    # The last two figures are the authors' correlations for the lesions.
    for measure, gap, target, lesions in (
        ("desire", 0.12, 0.90, [0.719, 0.751]),
        ("belief", 0.016, 0.77, [-0.022, 0.103]),
    ):
        rows = table.loc[measure]
        r = rows.corr().human
        assert len(rows) == 219
        assert (rows.inverse_planning - rows.published).abs().max() < gap
        assert r.inverse_planning >= target and r.gist > max(0.85, r.inverse_planning)
        assert [r.true_belief, r.no_cost] == pytest.approx(lesions, abs=0.002)


def test_line_of_sight_shows_the_far_spot_wherever_the_authors_always_do(shared):
    for lot in json.loads((shared / "data/baker2017/exp1_stimuli.json").read_text())["maps"]:
        text = "a" + "\n".join(lot["grid"])[1:-1] + "F"
        sight = beliefs.Search(map=text, worlds={"L": {"F": "L"}}).sight("F")
        np.testing.assert_array_equal(sight, np.equal(lot["p_see_far_spot"], 1))
