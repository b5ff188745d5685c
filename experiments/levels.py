"""Can an observer tell what type of mind it is watching? (14.5.1)

Each scene is a random room with a box. Its agents get random types of mind, and play it once. The
observer sees the positions alone, and infers the types together with rho and the partner's goal.

Types *act differently* in a scene if, with the same random numbers, each other type would have
made other moves. Where they would not, nothing can tell them apart.
"""

from functools import partial

import numpy as np
import pandas as pd
from tqdm import trange

import socialtom as st
from socialtom import scenes

SHAPE, N_WALLS, ROUNDS = (4, 4), 3, 7
BETAS = [2.0, 8.0]  # the actor's rationality, which the observer knows
RHO = [-1.0, -0.5, 0.5, 1.0]
LEVELS = {"level": [0, 1, 3], "partner_level": [0, 2]}
# For each question: the types that are drawn and inferred, the objects, and what is given.
QUESTIONS = {
    "levels": (LEVELS, "A", {}),
    "goal": ({"knows_goal": [False, True]}, "AB", {}),
    "depth": ({"depth": [1, 2]}, "A", {"partner_rho": 1.0, "damping": 1.0}),
}


def random_scene(objects, minds, rng):
    """A room in one piece, in which the partner starts at least three steps from each object."""
    while True:
        symbols = ("apx" + objects + "#" * N_WALLS).ljust(np.prod(SHAPE), ".")
        rows = rng.permutation(list(symbols)).reshape(SHAPE)
        scene = scenes.Scene(
            map="\n".join(map("".join, rows)),
            turns="alternating",
            grab="free",
            time_limit=ROUNDS,
            actor={"strength": 1, "goals": [], "move_cost": 0.5},
            minds=minds,
        )
        steps = scene.grid.distances(*scene.start_cells("partner"))
        if np.isfinite(steps[rows != "#"]).all() and steps[np.isin(rows, [*objects])].min() >= 3:
            return scene


def trials_of(question, seed):
    """A row for each beta and key: the true type, whether it showed, and what the observer said."""
    types, objects, given = QUESTIONS[question]
    rng = np.random.default_rng([seed, 1])  # a stream apart from the one that plays
    scene = random_scene(objects, given, rng)
    truth = {key: values[rng.integers(len(values))] for key, values in types.items()}
    wants = {"rho": rng.choice(RHO), "partner_goal": rng.choice(scene.partner_goals), "seed": seed}
    for beta in BETAS:
        play = partial(scenes.play, scene, **wants, beta=beta)
        seen = play(**truth)
        posterior = scenes.infer_goal(seen, **types, rho=RHO, beta=beta)
        for key, values in types.items():
            twins = (play(**truth | {key: value}) for value in values if value != truth[key])
            chances = posterior.marginal(key).iloc[-1]
            best = np.isclose(chances, chances.max())
            yield {
                "seed": seed,
                "beta": beta,
                "key": key,
                "truth": truth[key],
                "differs": all(twin.states != seen.states for twin in twins),
                # A tie is right as often as a guess among those tied would be.
                "right": best[values.index(truth[key])] / best.sum(),
                "confidence": chances.max(),
                "chance": 1 / len(values),
            }


def summarise(trials):
    """Accuracy with a standard error, and the confidence that a calibrated observer matches."""
    parts = {"act differently": trials[trials.differs], "all": trials}
    groups = pd.concat(parts, names=["scenes", None]).groupby(["key", "beta", "scenes"])
    return groups.agg(
        n=("right", "size"),
        accuracy=("right", "mean"),
        error=("right", "sem"),
        confidence=("confidence", "mean"),
        chance=("chance", "mean"),
    )


def main():
    with st.experiment(__doc__) as args:
        seeds = trange(3 if args.quick else 400, disable=None, leave=False)
        trials = pd.DataFrame([row for s in seeds for q in QUESTIONS for row in trials_of(q, s)])
        scores = summarise(trials)
        print(scores.round(3).to_string())
        trials.to_csv(args.out / "trials.csv", index=False)
        scores.to_csv(args.out / "scores.csv")


if __name__ == "__main__":
    main()
