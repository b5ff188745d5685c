"""How long does a user wait for each feature, on a small input and on one ten times as large?

Each is timed twice, in a new process with compiled kernels: as a command, which starts Python and
writes its tables, pictures and report; and as a call in Python, which writes nothing. waits.csv
has processor seconds, longest first. `--features` picks some by a regular expression. A job is
stopped after `--limit` seconds, and is then given as inf. Needs Linux or macOS.
"""

import argparse
import json
import os
import re
import resource
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import socialtom as st

EXPERIMENTS = Path(__file__).parents[1]
sys.path.insert(0, str(EXPERIMENTS))

CALL = """
import json, os, resource, sys, tempfile
resource.setrlimit(resource.RLIMIT_CPU, (int(sys.argv[1]),) * 2)
import socialtom as st
verb, source, options = json.loads(sys.argv[2])
if verb == "episodes":
    sys.path.insert(0, options["home"])
    from scripted_keepers import Yard
    def call(source, home):
        game = st.scenes.from_pettingzoo(Yard, actor="keeper", partner="walker")
        st.infer(st.scenes.read_episodes(source, game))
else:
    call = getattr(st, verb)
if verb == "collect":  # it only writes
    options["out"] = tempfile.mkdtemp(dir=os.path.dirname(source))
start = sum(os.times()[:4])
found = call(source, **options)
getattr(found, "summary", str)()  # some results are worked out only when asked for
print(sum(os.times()[:4]) - start)
"""
COMMAND = """
import resource, runpy, sys
resource.setrlimit(resource.RLIMIT_CPU, (int(sys.argv.pop(1)),) * 2)
runpy.run_module("socialtom", run_name="__main__")
"""
SCENE = '[scene]\nobjects = { S = "star" }\ntime_limit = 12\n[measures.intention]\nscale = [0, 9]\n'
SCENARIO = """[[scenarios]]
name = "{name}"
map = "{top}\\n. . a . .\\n. . o . .\\np . . . S"
actor = "{move} . ."
partner = "R . ."
"""


def world(verb, name, folder, scale):
    return verb, name, {"agents": 30 * scale, "steps": 40, "seed": 11}


def of_a_run(verb, name, options, folder, scale):
    run = folder / f"{name}-{scale}"
    if not run.exists():
        st.simulate(name, run, agents=30 * scale, steps=40, seed=11)
    return verb, run, options


def lab(folder, scale, suffix="csv"):
    """People who each take 30 menus toward one stranger, in private or in public."""
    rng, rows = np.random.default_rng(11), 30 * 20 * scale
    who, seen = np.arange(rows) // 30, rng.random(rows) < 0.5
    own, other = rng.integers(0, 10, (2, rows, 2))
    worth = own + (rng.normal(0.3, 0.3, 20 * scale)[who] + 0.2 * seen)[:, None] * other
    chosen = (worth + rng.gumbel(size=(rows, 2))).argmax(axis=1)
    table = pd.DataFrame({"event": range(rows), "actor": who, "partner": "stranger"})
    table = table.assign(room=np.where(seen, "public", "private")).loc[np.arange(rows).repeat(2)]
    table = table.assign(actor_payoff=own.ravel(), partner_payoff=other.ravel())
    table["chosen"] = (chosen[:, None] == [0, 1]).ravel().astype(int)
    path = folder / f"lab-{scale}.{suffix}"
    (table.to_excel if suffix == "xlsx" else table.to_csv)(path, index=False)
    return path


def of_a_lab(verb, options, folder, scale, suffix="csv"):
    return verb, lab(folder, scale, suffix), options


def of_a_fit(verb, folder, scale):
    fit = folder / f"fit-{scale}"
    if not fit.exists():
        st.infer(lab(folder, scale), fit, utility="linear", draw=False)
    return verb, fit, {"menus": lab(folder, scale)} if verb == "predict" else {}


def study(verb, folder, scale):
    """Each scenario has a map of its own."""
    tops = (" ".join(f"{k:05b}").replace("0", ".").replace("1", "#") for k in range(3 * scale))
    parts = [
        SCENARIO.format(name=f"s{k}", top=top, move="DLR"[k % 3]) for k, top in enumerate(tops)
    ]
    (path := folder / f"study-{scale}.toml").write_text(SCENE + "".join(parts))
    return verb, path, {}


def sweep(folder, scale):
    text = f'world = "village"\nseeds = {scale}\n[vary]\nagents = [15, 30]\nsteps = [40]'
    (path := folder / f"sweep-{scale}.toml").write_text(text)
    return "sweep", path, {}


def clips_of_two(folder, scale):
    tracks, arena = st.clips.clip_tables(st.clips.simulate_clips(20 * scale, seed=11)[0])
    tracks.to_csv(folder / "tracks.csv", index=False)
    arena.to_csv(folder / "arena.csv", index=False)
    return "motion", folder / "tracks.csv", {"arena": folder / "arena.csv"}


def clips_of_six(folder, scale):
    from unplanned_tracks import group

    group(11, 2 * scale)[0].to_csv(folder / "group.csv", index=False)
    return "motion", folder / "group.csv", {}


def episodes(folder, scale):
    from scripted_keepers import GROUPS, play

    table = play(np.random.default_rng(11), GROUPS["social"], 4 * scale)[0]
    table.to_csv(folder / "episodes.csv", index=False)
    return "episodes", folder / "episodes.csv", {"home": EXPERIMENTS}


WORLDS = list(st.bundled_worlds()["world"])
FEATURES = {
    **{f"simulate {name}": partial(world, "simulate", name) for name in WORLDS},
    **{f"infer {name}": partial(of_a_run, "infer", name, {}) for name in WORLDS},
    "run village": partial(world, "run", "village"),
    "infer, beta unknown": partial(of_a_run, "infer", "village", {"beta": "infer"}),
    "infer, tracking": partial(of_a_run, "infer", "feuds", {"observer": "tracking"}),
    "infer, cues": partial(of_a_run, "infer", "village", {"observer": "cues"}),
    "check a run": partial(of_a_run, "check", "village", {}),
    "infer a lab": partial(of_a_lab, "infer", {}),
    "infer a workbook": partial(of_a_lab, "infer", {"utility": "linear"}, suffix="xlsx"),
    "infer a lab, inequity": partial(of_a_lab, "infer", {"utility": "inequity"}),
    "infer a lab, by room": partial(of_a_lab, "infer", {"by": "room"}),
    "infer a lab, two types": partial(of_a_lab, "infer", {"types": 2}),
    "check a lab": partial(of_a_lab, "check", {}),
    **{f"{v} a fit": partial(of_a_fit, v) for v in ("predict", "review", "simulate", "design")},
    **{f"{verb} scenarios": partial(study, verb) for verb in ("study", "collect", "design")},
    "sweep": sweep,
    "motion of two": clips_of_two,
    "motion of six": clips_of_six,
    "episodes": episodes,
}


def spent(script, limit, *arguments):
    """The child's processor seconds, and what it printed. A run that compiled is repeated."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    command = [sys.executable, "-c", script, *map(str, (limit, *arguments))]
    cached = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}  # as an installed package is
    done = subprocess.run(command, capture_output=True, text=True, check=False, env=cached)
    if done.returncode < 0:
        return np.inf, "inf"
    if done.returncode:
        raise RuntimeError(f"{arguments}: {done.stderr}")
    if "compiling" in done.stderr:
        return spent(script, limit, *arguments)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, done.stdout


def waits(feature, folder, scale, limit):
    verb, source, options = FEATURES[feature](folder, scale)
    call = json.dumps([verb, source, options], default=str)
    found = {"python": float(spent(CALL, limit, call)[1].split()[-1]), "command": np.nan}
    if verb != "episodes":  # it has no command
        flags = [part for key, value in options.items() for part in (f"--{key}", value)]
        out = ["--out", tempfile.mkdtemp(dir=folder), "--overwrite"]
        found["command"] = spent(COMMAND, limit, verb, source, *flags, *out)[0]
    print(f"{feature}, x{scale}: {found['python']:.1f}, {found['command']:.1f}", file=sys.stderr)
    return {f"{way}_x{scale}": seconds for way, seconds in found.items()}


def main():
    parser = argparse.ArgumentParser(add_help=False)
    parser.add_argument("--features", default="")
    parser.add_argument("--limit", type=int, default=120)
    own, sys.argv[1:] = parser.parse_known_args()
    with st.experiment(__doc__) as args, tempfile.TemporaryDirectory() as scratch:
        rows = {}
        for feature in filter(re.compile(own.features).search, FEATURES):
            rows[feature] = {}
            for scale in [1] if args.quick else [1, 10]:
                rows[feature] |= waits(feature, Path(scratch), scale, own.limit)
        table = pd.DataFrame(rows).T.rename_axis("feature")
        table = table.loc[table.max(axis=1).sort_values(ascending=False).index]
        table.to_csv(args.out / "waits.csv")
        print(table.round(1).to_string())


if __name__ == "__main__":
    main()
