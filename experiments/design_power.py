"""Does `design` keep its word? Its r and its power, beside those of a separate simulation.

Twelve scenarios are designed to tell inverse planning from the motion cues. The r is taken again
from `study`, run on the file that `design` wrote. Raters are then simulated here, one study at a
time, and each study is analysed by `studies.compare`.
"""

import numpy as np
import pandas as pd

import socialtom as st
from socialtom import scenes, studies

IDEA = {
    "scene": {"objects": {"S": "star"}, "time_limit": 8, "partner": {"plans": "still_actor"}},
    "measures": {"intention": {"scale": [0, 100]}},
}
# Noisier raters than by default, so that the power is neither 0 nor 1.
NOISE, MISFIT = 0.5, 0.1
FULL = {"raters": [1, 3, 10], "repeats": 600}
QUICK = {"raters": [2], "repeats": 600, "maps": 12, "episodes": 8}


def wins(predicted, cues, raters, rng):
    """Whether inverse planning beats the cues in one simulated study of people who follow it."""
    truth = predicted.to_numpy()
    means = np.clip(truth + 100 * MISFIT * rng.standard_normal(len(truth)), 0, 100)
    answers = np.clip(means + 100 * NOISE * rng.standard_normal((raters, len(truth))), 0, 100)
    ratings = studies.Ratings("intention", predicted.index, answers.mean(axis=0))
    models = [
        studies.Fixed("inverse_planning", {"intention": truth}),
        studies.Regression("cues", {"intention": cues}, limits=(0, 100)),
    ]
    return studies.compare(ratings, models).score("intention", "cues").r_gap_low > 0


def main():
    with st.experiment(__doc__) as args:
        settings = {"noise": NOISE, "misfit": MISFIT} | (QUICK if args.quick else FULL)
        planned = st.design(IDEA | {"design": settings}, args.out / "design")
        pilot = st.study(args.out / "design" / "study.toml")
        predictions = pilot.predictions.pivot(index="item", columns="model", values="prediction")
        main = predictions.inverse_planning
        cues = [scenes.motion_cues(pilot.trajectories[name]).iloc[-1] for name in main.index]

        rng, rows, repeats = np.random.default_rng(1), [], 150 if args.quick else 200
        for size, stated in zip(planned.power["size"], planned.power.power, strict=True):
            found = [wins(main, cues, size, rng) for _ in range(repeats)]
            rows.append((size, stated, np.mean(found)))
        table = pd.DataFrame(rows, columns=["raters", "stated_power", "separate_power"]).assign(
            scenarios=len(main),
            stated_r=planned.correlation,
            separate_r=main.corr(predictions.cues),
        )
        print(table.round(3).to_string(index=False))
        table.to_csv(args.out / "check.csv", index=False)


if __name__ == "__main__":
    main()
