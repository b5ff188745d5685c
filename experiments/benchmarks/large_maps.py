"""Read episodes on maps that are too large to plan over whole, and check the approximation.

sizes.csv     Seconds and peak memory to read one episode on a 10 x 10 map, with default settings,
              each in a new process.
accuracy.csv  On maps that the exact planner can also take, episodes are played exactly and read
              both ways. `share` is the part of the states that the approximation was given, and
              the gaps are the largest differences, over all steps, in the chance of a goal of the
              actor, of a value of rho, and of a goal of the partner.
"""

import json
import subprocess
import sys
import warnings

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
LARGE = {  # what stands at 1 and 2, and the actor's moves
    "two boulders": ("oo", "U U R R R U"),
    "a box": (".x", "grab U U release R D"),
}
READ = """
import json, resource, sys, time
from socialtom import scenes
given = json.load(sys.stdin)
scene = scenes.Scene(**given["scene"])
posterior = scenes.infer_goal(scenes.Trajectory.from_moves(scene, **given["moves"]))
unit = 1e6 if sys.platform == "darwin" else 1e3
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / unit
size = posterior.approximation or [None] * 3
print(json.dumps([time.process_time(), peak, *size]))
"""
CHECKED = {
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
MOTIVES = [{"rho": 1}, {"rho": -1}, {"rho": 0.4}, {"goal": "T"}]


def sizes(quick):
    for name, (things, moves) in list(LARGE.items())[: 1 if quick else None]:
        scene = {"map": ROOM.translate(str.maketrans("12", things)), "partner": {"fails": 0.3}}
        scene |= {"max_transitions": 10**5} if quick else {}
        given = json.dumps({"scene": scene, "moves": {"actor": moves, "partner": "R R R D"}})
        answer = subprocess.check_output([sys.executable, "-c", READ], input=given, text=True)
        yield name, *json.loads(answer)


def accuracy(quick, share=0.2):
    for name, drawn in (
        {"small": "p . o . F\n. . . . .\na . . . T"}.items() if quick else CHECKED.items()
    ):
        scene = scenes.Scene(map=drawn, partner={"fails": 0.3}, max_transitions=40_000_000)
        whole = scenes.tabulate(scene).transitions
        limit = max(2 * int(share * len(whole.successor)), 10_000)
        for seed, motive in enumerate(MOTIVES[: 1 if quick else None]):
            seen = scenes.play(scene, **motive, partner_goal="F", steps=8, seed=seed)
            exact = scenes.infer_goal(seen)
            with warnings.catch_warnings(action="ignore", category=st.InferenceWarning):
                smaller = scenes.Trajectory(scene.replace(max_transitions=limit), seen.states)
                rough = scenes.infer_goal(smaller)
            parts = "goal", "rho", "partner_goal"
            gaps = [(getattr(exact, p) - getattr(rough, p)).abs().max(axis=None) for p in parts]
            n_states, moves, change = rough.approximation
            yield name, str(motive), whole.n_states, n_states / whole.n_states, moves, change, *gaps


def main():
    with st.experiment(__doc__) as args:
        for name, rows, columns in (
            (
                "accuracy",
                accuracy,
                "map actor states share moves change goal_gap rho_gap partner_gap",
            ),
            ("sizes", sizes, "map processor_seconds peak_mb states moves change"),
        ):
            table = pd.DataFrame(rows(args.quick), columns=columns.split())
            write_csv(table, args.out / f"{name}.csv")
            print(
                table.to_string(index=False, float_format="{:.3g}".format), end="\n\n", flush=True
            )


if __name__ == "__main__":
    main()
