"""Default fits to real people: do they converge, do two seeds agree, and how long do they take?

Each is a whole `socialtom infer`, with its pictures, after a small one that compiles the kernels.
With `--beside FOLDER`, the socialtom in that folder takes its turn too. Times are processor
seconds, so a second thread is no gain. Needs Linux or macOS.

fits.csv     each fit's time, its worst R-hat and its least effective sample size
studies.csv  the ratio of the mean times, and how far two seeds' estimates are apart, in sds

--data holds labs/*.csv and qi2024/choice_log.csv.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import socialtom as st

HERE = Path(st.__file__).parent.parent
EFFORT = """formula = "actor_payoff + rho * partner_payoff - k * effort**2"
parameters = { rho = { range = [-2, 2], per = "pair" }, k = { range = [0, 1], per = "actor" } }"""


def studies(effort_file):
    return {
        "lockwood": ("labs/lockwood_effort.csv", "--utility", effort_file),
        "huang": ("labs/huang_visibility.csv",),
        "huang_by_seen": ("labs/huang_visibility.csv", "--by", "seen"),
        "qi": ("qi2024/choice_log.csv",),
        "zame": ("labs/zame_budgets.csv",),
    }


def infer(home, out, *options):
    """`home` is the working folder, so its socialtom is the one that is imported."""
    command = [sys.executable, "-m", "socialtom", "infer", *options, "--out", out, "--overwrite"]
    start = sum(os.times()[2:4])
    subprocess.run(list(map(str, command)), cwd=home, check=True, capture_output=True)
    seconds, said = sum(os.times()[2:4]) - start, json.loads((out / "inference.json").read_text())
    found = {key: said.get(key) for key in ("converged", "r_hat", "ess")}
    return {"model": said["utility"]["name"], "seconds": seconds, **found}


def apart(one, other):
    keys = ["parameter", "actor", "partner"]
    both = pd.merge(*(pd.read_csv(each / "estimates.csv") for each in (one, other)), on=keys)
    gaps = (both["mean_x"] - both["mean_y"]).abs() / np.hypot(both["sd_x"], both["sd_y"]) * 2**0.5
    return {"estimates": len(gaps), "within_half_sd": (gaps <= 0.5).mean(), "furthest": gaps.max()}


def main():
    parser = argparse.ArgumentParser(add_help=False)
    parser.add_argument("--beside", type=Path)
    own, sys.argv[1:] = parser.parse_known_args()
    homes = {"this": HERE} | ({"beside": own.beside.resolve()} if own.beside else {})
    with st.experiment(__doc__, needs_data=True) as args, tempfile.TemporaryDirectory() as scratch:
        folder, fits, rows = Path(scratch), [], {}
        (folder / "effort.toml").write_text(EFFORT)
        if not args.quick:
            for home in homes.values():
                huang = args.file("labs/huang_visibility.csv").resolve()
                infer(home, folder / "first", huang, "--effort", 0.01)
        for name, (path, *options) in studies(folder / "effort.toml").items():
            options = [args.file(path).resolve(), *options, *["--no-draw"] * args.quick]
            for seed in range(2):
                for release, home in homes.items():
                    found = infer(home, folder / f"{release}{seed}", *options, "--seed", seed)
                    fits.append({"study": name, "release": release, "seed": seed, **found})
                    print(fits[-1], flush=True)
            seconds = (
                pd.DataFrame(fits).query("study == @name").groupby("release")["seconds"].mean()
            )
            rows[name] = {**seconds, "ratio": seconds["this"] / seconds.get("beside", np.nan)}
            rows[name] |= apart(folder / "this0", folder / "this1")
            if args.quick:
                break
        pd.DataFrame(fits).to_csv(args.out / "fits.csv", index=False)
        pd.DataFrame(rows).T.to_csv(args.out / "studies.csv", index_label="study")
        print(pd.DataFrame(rows).T.round(3))


if __name__ == "__main__":
    main()
