from pathlib import Path

import pandas as pd
import pytest

from socialtom.jobs.study import study
from socialtom.scenes import Scene, Trajectory, infer_goal

SAMPLE = Path(__file__).parent / "study"


def test_the_sample_study_keeps_its_meaning():
    result = study(SAMPLE / "study.toml")
    main = result.predictions.query("model == 'inverse_planning'").set_index(["measure", "item"])
    assert list(main.loc["alone"].index) == [
        "clears@1",
        "clears@5",
        "idles",
        "plugs@1",
        "plugs@5",
        "007",
    ]
    assert list(main.loc["alone"].probe) == [1, 5, 5, 1, 5, 4]
    assert set(result.scores.n_groups) == {3}

    rows = pd.read_csv(SAMPLE / "ratings.csv", dtype={"scenario": str})
    means = rows.groupby(["scenario", "probe"], sort=False).mean(numeric_only=True)
    for measure in "intention", "alone":
        assert list(main.loc[measure].human) == pytest.approx(list(means[measure]))

    # A partner who cannot pass the boulder has no chance alone: the bottom of the scale.
    assert main.prediction["alone", "idles"] == pytest.approx(1)
    assert list(main.loc["intention"].prediction) == pytest.approx(
        [61.43, 86.57, 28.69, 9.79, 9.79, 72.95], abs=0.01
    )

    # The scenario's own keys go over the study's, table by table.
    partner = {"fails": 0.3, "plans": "still_actor"}
    scene = Scene(map=". # a # .\n. # o # .\np . . . S", time_limit=8, partner=partner)
    by_hand = infer_goal(
        Trajectory.from_moves(scene, partner="RRRR"), rho=[-1, -0.5, 0.5, 1], beta=0.3
    )
    course = result.courses.query("scenario == '007' and measure == 'intention'")
    assert list(course.prediction) == pytest.approx(list(100 * by_hand.intention))
