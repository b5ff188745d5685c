"""How much faster is a sweep on two workers than on one?

Each row of timings.csv is the whole `socialtom sweep` command, with its start, its workers' start
and its plot, and with the kernels already compiled. Both must write the same results.csv.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

import socialtom as st

SWEEP = """
world = "village"
seeds = 12
[vary]
agents = [20, 40, 80]
steps = [100]
"""
TOKEN = """
world = "village"
seeds = 2
observers = ["nested", "naive"]
set = { agents = 10, steps = 10 }
"""


def sweep(folder, text, workers):
    """The seconds that the command takes, and its results."""
    path, out = folder / "sweep.toml", folder / "out"
    path.write_text(text)
    command = ["sweep", path, "--out", out, "--workers", str(workers), "--overwrite"]
    start = time.perf_counter()
    subprocess.run([sys.executable, "-m", "socialtom", *command], check=True)
    return time.perf_counter() - start, pd.read_csv(out / "results.csv", dtype=str)


def main():
    with st.experiment(__doc__) as args, tempfile.TemporaryDirectory() as scratch:
        folder, text = Path(scratch), TOKEN if args.quick else SWEEP
        if not args.quick:
            sweep(folder, 'world = "village"', 1)  # to compile the kernels
        (alone, results), (paired, again) = (sweep(folder, text, workers) for workers in (1, 2))
        pd.testing.assert_frame_equal(results, again)
        table = pd.DataFrame({"workers": [1, 2], "seconds": [alone, paired]})
        table = table.assign(runs=results["seed"].nunique(), speedup=alone / table["seconds"])
        table.to_csv(args.out / "timings.csv", index=False)
        print(f"\nIdentical results, on {os.cpu_count()} cores:")
        print(table.round(2).to_string(index=False))


if __name__ == "__main__":
    main()
