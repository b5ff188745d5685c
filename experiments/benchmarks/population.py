"""Time and peak memory of simulating `village` and inferring its rho, as the population grows.

Each job is a whole command, in a process of its own, with the kernels already compiled.

bare_mesa   a Mesa model whose agents only pick a partner and add to a number.
simulate    `socialtom simulate`.
infer       `socialtom infer --no-draw`; infer_beta adds `--beta infer`.
tracking, formula, auto
            `infer` with that observer, with the utility `inequity`, and with `--utility auto`. They
            are slower, and stop at 1,000 agents.
infer_dask  `infer` on a local Dask cluster of two workers, which must write the same tables.
            The cluster's own memory and processor time are not counted.
numpy       the nested observer as one would first write it: a loop over decisions, with NumPy
            across the grid. It reads a sample of the log of 1,000 agents, and must agree with ours.
st.infer    our function on all of that log. Unlike numpy, it also reads the files and learns the
            prior; like it, it does not count starting Python.
run_cold, run_warm
            `socialtom run village` with an empty cache of kernels, and then again.

The rows of 10 agents and 1 step show what it costs to start. `--parts` picks among million, long,
observers, first_contact and ten_million; the last is left out by default. With `--beside FOLDER`,
the socialtom in that folder also does `run`. A shared machine's speed drifts, so jobs take turns
for `--rounds` rounds, and each one's median counts. Times go to timings.csv, and ratios to
ratios.csv. Needs Linux or macOS.
"""

import argparse
import compileall
import filecmp
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import softmax

import socialtom as st

START, TENTH, MILLION, LONG = (10, 1), (1_000, 100), (10_000, 100), (1_000, 1_000)  # agents, steps
SLOW_SIZE, QUICK_SIZE = (100, 100), (20, 10)
MAIN_JOBS, SLOW_JOBS = (
    ("bare_mesa", "simulate", "infer", "infer_beta"),
    ("tracking", "formula", "auto"),
)
PARTS = {
    "million": [(MAIN_JOBS, START), (MAIN_JOBS, TENTH), (MAIN_JOBS, MILLION)],
    "long": [(MAIN_JOBS, START), (MAIN_JOBS, TENTH), (MAIN_JOBS, LONG)],
    "observers": [(("simulate", "infer", *SLOW_JOBS), size) for size in (SLOW_SIZE, TENTH)],
    "first_contact": [],
    "ten_million": [(("simulate", "infer", "infer_dask"), (10_000, 1_000))],
}
# What is compared at one size: a job, and the job that it is divided by.
RATIOS = [
    ("simulate", "bare_mesa"),
    ("infer", "bare_mesa"),
    ("infer_beta", "infer"),
    *((job, "infer") for job in (*SLOW_JOBS, "infer_dask")),
    *((job, f"{job}_beside") for job in ("run_cold", "run_warm")),
]
SAMPLED_ACTORS = 200
KEYS, MEASURES = (
    ["job", "agents", "steps", "decisions"],
    ["seconds", "processor_seconds", "megabytes"],
)
HERE = Path(st.__file__).parents[1]

BARE_MESA = """
import sys, mesa

class Agent(mesa.Agent):
    payoff = 0

    def step(self):
        self.random.choice(everyone).payoff += 1

model = mesa.Model(rng=0)
everyone = [Agent(model) for _ in range(int(sys.argv[1]))]
for _ in range(int(sys.argv[2])):
    model.agents.shuffle_do("step")
"""

# A child's peak memory counts that of the process that started it, so a small one does that.
METER = """
import resource, subprocess, sys, time

start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, capture_output=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss)
"""


def measure(arguments, home=HERE, **environment):
    """The seconds, processor seconds and peak megabytes of Python, with the socialtom in `home`."""
    command = [sys.executable, "-c", METER, sys.executable, *map(str, arguments)]
    environment = os.environ | {"PYTHONPATH": str(home)} | environment
    *seconds, peak = map(float, subprocess.check_output(command, cwd=home, env=environment).split())
    print(*command[6:], f"took {seconds[0]:.1f} s ({seconds[1]:.1f} of processor)", file=sys.stderr)
    return *seconds, peak / (1e6 if sys.platform == "darwin" else 1e3)


def jobs(folder, agents, steps):
    """The arguments of each job. The others read the run that `simulate` writes."""
    ours, run = ["-m", "socialtom"], folder / f"{agents}x{steps}"
    size = ["--agents", agents, "--steps", steps]
    infer = [*ours, "infer", run, "--out", folder / "found", "--no-draw", "--overwrite"]
    return {
        "bare_mesa": ["-c", BARE_MESA, agents, steps],
        "simulate": [*ours, "simulate", "village", *size, "--out", run, "--overwrite"],
        "infer": infer,
        "infer_beta": [*infer, "--beta", "infer"],
        "tracking": [*infer, "--observer", "tracking"],
        "formula": [*infer, "--utility", "inequity"],
        "auto": [*infer, "--utility", "auto"],
    }


def timed(name, folder, size):
    commands = jobs(folder, *size)
    taken = on_dask(commands["infer"], folder) if name == "infer_dask" else measure(commands[name])
    return name, *size, size[0] * size[1], *taken


def on_dask(infer, folder):
    """It follows `infer` itself."""
    from distributed import LocalCluster

    here, there = folder / "found", folder / "found_on_dask"
    with LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None) as cluster:
        taken = measure([*infer, "--out", there, "--scheduler", cluster.scheduler_address])
    for name in ("edges.csv", "agents.csv", "estimates.csv"):
        if not filecmp.cmp(here / name, there / name, shallow=False):
            raise SystemExit(f"On Dask, {name} is not the same.")
    return taken


def first_contact(folder, homes):
    for home in homes:
        compileall.compile_dir(home / "socialtom", quiet=1)  # as pip does
        with tempfile.TemporaryDirectory(dir=folder) as own:
            run = ["-m", "socialtom", "run", "village", "--out", Path(own, "run"), "--overwrite"]
            for name in ("run_cold", "run_warm"):
                taken = measure(run, home, NUMBA_CACHE_DIR=str(Path(own, "kernels")))
                yield name + "_beside" * (home != HERE), 40, 300, 12_000, *taken


def ratios(table):
    """Between jobs at one size, and between sizes of one job, net of starting."""
    times = table.set_index(["job", "agents", "steps"])[["seconds", "processor_seconds"]]
    times, found = dict(times.iterrows()), {}
    for job, *size in times:
        for other in (under for over, under in RATIOS if over == job and (under, *size) in times):
            found[f"{job} / {other}", *size] = times[job, *size] / times[other, *size]
        if tuple(size) in (MILLION, LONG) and (job, *START) in times:
            large, small = (times[job, *each] - times[job, *START] for each in (size, TENTH))
            found[f"{job} / a tenth of it", *size] = large / small
    return pd.DataFrame(found).T.rename_axis(["ratio", "agents", "steps"]).reset_index()


def log_softmax(values):
    values = values - values.max(axis=-1, keepdims=True)
    return values - np.log(np.exp(values).sum(axis=-1, keepdims=True))


def numpy_observer(rows, rho, theta, beta, memory):
    """Each pair's mean rho under uniform priors, in the order of the pairs' names."""
    held = defaultdict(lambda: (np.zeros(len(rho)), 0))
    fits = defaultdict(lambda: defaultdict(lambda: np.zeros((len(theta), len(rho)))))
    for row in rows:
        actor, partner, step, chosen = row["actor"], row["partner"], row["step"], row["chosen"]
        values = np.array(row["actor_payoff"]) + np.outer(rho, row["partner_payoff"])
        naive, gain = log_softmax(beta * values).T, np.zeros(values.shape[1])
        for witness in row["witnesses"]:
            belief, then = held[witness, actor, partner]
            after = log_softmax(belief * memory ** (step - then) + naive)
            gain += np.exp(after) @ rho
            held[witness, actor, partner] = after[chosen], step
        worth = values + theta[:, None, None] * gain
        fits[actor][partner] += log_softmax(beta * worth)[..., chosen]
    means = []
    for _, ties in sorted(fits.items()):
        tables = np.array([table for _, table in sorted(ties.items())])
        of_theta = softmax(np.logaddexp.reduce(tables, axis=2).sum(axis=0))
        means += (softmax(tables, axis=2) @ rho @ of_theta).tolist()
    return np.array(means)


def race(folder):
    """The decisions and the seconds of each observer, in this process and with nothing to load."""
    run = st.open_run(folder)
    actors = list(run.log.agents[:SAMPLED_ACTORS])
    sample = run.log.where(lambda chunk: chunk["actor"].to_pandas().isin(actors).to_numpy())
    grids = run.world.grids.model_dump()  # given, so that they stay as they are
    ours, rows = st.infer(sample, prior="uniform", **grids), sample.table().to_pylist()
    known = ours.settings["beta"], ours.settings["reputation"]["memory"]
    start = time.perf_counter()
    means = numpy_observer(rows, ours.rho, np.array(ours.settings["grids"]["theta"]), *known)
    middle = time.perf_counter()
    whole = st.infer(folder)
    end = time.perf_counter()
    np.testing.assert_allclose(means, ours.edges["rho_mean"], atol=1e-8)
    return {
        "numpy": (len(rows), middle - start),
        "st.infer": (whole.edges["n"].sum(), end - middle),
    }


def main():
    parser = argparse.ArgumentParser(add_help=False)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=[*PARTS][:-1])
    parser.add_argument("--beside", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    own, sys.argv[1:] = parser.parse_known_args()
    with st.experiment(__doc__) as args, tempfile.TemporaryDirectory() as scratch:
        folder, parts, rows = Path(scratch), own.parts, []
        homes = [HERE, *([own.beside.resolve()] if own.beside else [])]
        wanted = {
            (name, size): 0 for part in parts for names, size in PARTS[part] for name in names
        }
        if args.quick:
            parts, wanted = [], {(name, QUICK_SIZE): 0 for name in MAIN_JOBS}
        else:  # to compile the kernels
            for name in dict.fromkeys(name for name, _ in wanted):
                timed(name, folder, QUICK_SIZE)
        for _ in range(1 if args.quick else own.rounds):
            rows += [timed(name, folder, size) for name, size in wanted]
            rows += first_contact(folder, homes) if "first_contact" in parts else []
        for size in {size for _, size in wanted} & {QUICK_SIZE, TENTH}:
            for name, taken in race(folder / "{}x{}".format(*size)).items():
                rows.append((name, *size, *taken, np.nan, np.nan))
        table = pd.DataFrame(rows, columns=KEYS + MEASURES)
        table = table.groupby(KEYS, sort=False, as_index=False).median()
        table["per_second"] = table["decisions"] / table["seconds"]
        for name, each in {"timings": table, "ratios": ratios(table)}.items():
            each.to_csv(args.out / f"{name}.csv", index=False)
            print(each.round(2).to_string(index=False), end="\n\n")


if __name__ == "__main__":
    main()
