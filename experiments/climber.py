"""Three movers: a climber with a helper and a hinderer, and simulated pairs of actors.

climber/      The study in stimuli/climber.toml, after Hamlin, Wynn and Bloom (2007). The scene is
              our own, so the result is only qualitative.
accuracy.csv  How often each observer's most probable goal is the one that generated an actor's
              moves, in simulated episodes with two actors. Each actor helps, hinders or wants one
              of two objects. It "acts on the way" if it pushes the partner, moves a boulder so that
              the partner's route changes, or stands where the partner must go round it.
"""

from pathlib import Path

import numpy as np
import pandas as pd

import socialtom as st
from socialtom import scenes
from socialtom.files.csv_output import write_csv

STUDY = Path(__file__).parent / "stimuli" / "climber.toml"
MAPS = [
    "F . . # . .\n. . . . . .\n. . . # . .\n. . . # . T",
    "F . . . . .\n. # # . # .\n. . . . . .\n. . # . . T",
    "F . # . .\n. . o . .\n. . # . T",
]
GOALS = ("help", "hinder", "flower", "tree")
STEPS = 10
CUES = {"cues": scenes.motion_cues, "route": scenes.route_cue, "all_cues": scenes.all_cues}


def motive(goal, rng):
    if goal in ("help", "hinder"):
        return {"rho": rng.integers(1, 11) / (10 if goal == "help" else -10)}
    return {"goal": goal, "reward": rng.choice([0.5, 1.5, 2.5])}


def episode(rng):
    """A trajectory from random starts, the partner's goal, and the goals of its two actors."""
    drawn = MAPS[rng.integers(len(MAPS))]
    rows = [row.split() for row in drawn.splitlines()]
    wanted = GOALS[2 + rng.integers(2)]
    free = np.argwhere(np.array(rows) == ".")
    goal_cell = np.argwhere(np.array(rows) == wanted[0].upper())[0]
    far = free[np.abs(free - goal_cell).sum(axis=1) >= 4]
    partner = rng.choice(far)
    others = rng.permutation(free[(free != partner).any(axis=1)])[:2]
    for (row, column), symbol in zip([partner, *others], "pab", strict=True):
        rows[row][column] = symbol
    scene = scenes.Scene(
        map="\n".join(map(" ".join, rows)),
        objects={"F": "flower", "T": "tree"},
        partner={"fails": 0.4},
    )
    goals = [GOALS[k] for k in rng.integers(len(GOALS), size=2)]
    first, second = (motive(goal, rng) for goal in goals)
    seen = scenes.play(scene, **first, second=second, partner_goal=wanted, steps=STEPS, seed=rng)
    return seen, wanted, goals


def acts_on_the_way(seen, wanted):
    """Whether the first actor of `seen` bore on the way of a partner who is known to want that."""
    known = seen.scene.replace(partner=seen.scene.partner.replace(goals=[wanted]))
    cues = scenes.all_cues(scenes.Trajectory(known, seen.states))
    return bool(cues.route.any() or cues.in_the_way.any())


def accuracy(n_training, n_tests, seed):
    rng = np.random.default_rng(seed)
    training = [episode(rng) for _ in range(n_training)]
    views = [view for seen, _, _ in training for view in (seen, seen.swapped())]
    labels = [goal for _, _, goals in training for goal in goals]
    baselines = {name: scenes.CueObserver.train(views, labels, cues) for name, cues in CUES.items()}
    rows = []
    for _ in range(n_tests):
        seen, wanted, goals = episode(rng)
        posterior = scenes.infer_goal(seen)
        for view, goal, own in zip(
            (seen, seen.swapped()), goals, (posterior, posterior.second), strict=True
        ):
            # The cues choose among the four goals. By default an actor may also be a bystander.
            tables = {"inverse_planning": own.goal, "among_four_goals": own.goal[list(GOALS)]}
            tables |= {name: observer.goal(view) for name, observer in baselines.items()}
            right = {name: table.iloc[-1].idxmax() == goal for name, table in tables.items()}
            rows.append({"acts": acts_on_the_way(view, wanted), "goal": goal, **right})
    trials = pd.DataFrame(rows)
    groups = pd.concat([trials.assign(goal="any"), trials]).groupby(["acts", "goal"])
    return groups.mean().assign(actors=groups.size()).reset_index()


def main():
    with st.experiment(__doc__) as args:
        result = st.study(STUDY, None if args.quick else args.out / "climber", overwrite=True)
        print(result.summary(), end="\n\n")
        table = accuracy(*((4, 3) if args.quick else (150, 150)), seed=0)
        write_csv(table, args.out / "accuracy.csv")
        print(table.to_string(index=False, float_format="{:.2f}".format))


if __name__ == "__main__":
    main()
