"""Read episodes on maps that are too large to plan over whole, and check the approximation.

sizes.csv     Seconds and peak memory to read one episode on a 10 x 10 map, with default settings,
              each in a new process. Each is then read again: the map with a box whole, which takes
              5 GB, and the other with three times the transitions.
accuracy.csv  On maps that the exact planner can also take, episodes are played exactly and read
              both ways. `share` is the part of the states that the approximation was given.

The gaps are the largest differences, over all steps, in the chance of a goal of the actor, of a
value of rho, and of a goal of the partner. No setting was chosen on a map that is not `developed`.
"""

import json
import subprocess
import sys
import warnings

import numpy as np
import pandas as pd

import socialtom as st
from socialtom import scenes
from socialtom.files.csv_output import write_csv

ROOM = """
. . . . . # . . . F
. p . . . # . . . .
. . . . . . 1 . . .
. . . . . # . . . .
. . . . . # . . . .
. . . . . . . . . .
. . . 2 . . . . . .
. . . a . . . . . .
. . . . . . . . . .
. . . . . . . . . T
"""
LARGE = {  # what stands at 1 and 2, the actor's moves, and the transitions of the second reading
    "two boulders": ("oo", "U U R R R U", 24_000_000),
    "a box": (".x", "grab U U release R D", None),
}
PARTS = "goal", "rho", "partner_goal"
READ = """
import json, resource, sys, time
from socialtom import scenes
given = json.load(sys.stdin)
scene = scenes.Scene(**given["scene"])
states = scenes.Trajectory.from_moves(scene, **given["moves"]).states
game = scenes.tabulate(scene) if given["whole"] else scene
posterior = scenes.infer_goal(scenes.Trajectory(game, states))
unit = 1e6 if sys.platform == "darwin" else 1e3
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / unit
size = posterior.approximation or [None] * 3
parts = [getattr(posterior, part).to_numpy().tolist() for part in given["parts"]]
print(json.dumps([[time.process_time(), peak, *size], parts]))
"""
DEVELOPED = {
    "a boulder in a door": """
        . . . # . . F
        p . . # . . .
        . . . o . . .
        . . . # . . .
        . a . # . . .
        . . . . . . .
        . . . # . . T
    """,
    "two boulders": """
        p . # . . F
        . . o . . .
        . . # # . #
        . o . . . .
        a . # . . T
    """,
    "a box": """
        . . . # . . F
        . p . . . . .
        . . . # . . .
        . . x # # . #
        . a . # . . .
        . . . . . . T
    """,
}
UNSEEN = {
    "a boulder in a yard": """
        . . . . . . . T
        . # # . # # . .
        . # . . . # . .
        . . . o . . . #
        a # . . . # . .
        . # # . # # . .
        p . . . . . . F
    """,
    "a box between rooms": """
        F . . # . . . .
        . . . . . . p .
        . . . # . . . .
        # . # # # . # #
        . . . # . x . .
        T . . . . . a .
    """,
    "a boulder and a box": """
        T . . # p
        . # . . .
        . o . x .
        . # a # .
        . . . . F
    """,
}
MOTIVES = [{"rho": 1}, {"rho": -1}, {"rho": 0.4}, {"goal": "T"}]


def read(scene, moves, whole=False):
    given = json.dumps({"scene": scene, "moves": moves, "whole": whole, "parts": PARTS})
    return json.loads(subprocess.check_output([sys.executable, "-c", READ], input=given, text=True))


def gaps(ones, others):
    pairs = zip(ones, others, strict=True)
    return [np.abs(np.subtract(one, other)).max(axis=None) for one, other in pairs]


def sizes(quick):
    for name, (things, actor, more) in list(LARGE.items())[: 1 if quick else None]:
        scene = {"map": ROOM.translate(str.maketrans("12", things)), "partner": {"fails": 0.3}}
        if quick:
            scene["max_transitions"], more = 10**5, 3 * 10**5
        moves = {"actor": actor, "partner": "R R R D"}
        figures, rough = read(scene, moves)
        larger = scene | ({"max_transitions": more} if more else {})
        closer = read(larger, moves, whole=not more)[1]
        yield name, *figures, *gaps(rough, closer)


def accuracy(quick, share=0.2):
    maps = {"small": "p . o . F\n. . . . .\na . . . T"} if quick else DEVELOPED | UNSEEN
    for name, drawn in maps.items():
        scene = scenes.Scene(map=drawn, partner={"fails": 0.3}, max_transitions=40_000_000)
        whole = scenes.tabulate(scene).transitions
        # The part that is planned over has three quarters of `max_transitions`.
        smaller = scene.replace(
            max_transitions=max(int(share * len(whole.successor) / 0.75), 10**4)
        )
        for seed, motive in enumerate(MOTIVES[: 1 if quick else None]):
            seen = scenes.play(scene, **motive, partner_goal="F", steps=8, seed=seed)
            exact = scenes.infer_goal(seen)
            with warnings.catch_warnings(action="ignore", category=st.InferenceWarning):
                rough = scenes.infer_goal(scenes.Trajectory(smaller, seen.states))
            apart = gaps(*([getattr(each, part) for part in PARTS] for each in (exact, rough)))
            n_states, moves, change = rough.approximation
            size = whole.n_states, n_states / whole.n_states
            yield name, name in DEVELOPED, str(motive), *size, moves, change, *apart


def main():
    with st.experiment(__doc__) as args:
        for name, rows, columns in (
            (
                "accuracy",
                accuracy,
                "map developed actor states share moves change goal_gap rho_gap partner_gap",
            ),
            (
                "sizes",
                sizes,
                "map processor_seconds peak_mb states moves change goal_gap rho_gap partner_gap",
            ),
        ):
            table = pd.DataFrame(rows(args.quick), columns=columns.split())
            write_csv(table, args.out / f"{name}.csv")
            print(
                table.to_string(index=False, float_format="{:.3g}".format), end="\n\n", flush=True
            )


if __name__ == "__main__":
    main()
