"""Time and peak memory of simulating `village` and inferring its rho, as the population grows.

simulate, infer and infer_beta are the whole `socialtom` command, in a process of its own, with the
kernels already compiled. Beside them, in timings.csv:

bare_mesa  a Mesa model whose agents only pick a partner and add to a number.
numpy      the nested observer as one would first write it: a loop over decisions, with NumPy
           across the grid. It reads a sample of the largest log, and must agree with ours.
st.infer   our function on all of that log. Unlike numpy, it also reads the files and learns the
           prior; like it, it does not count starting Python.

The rows of 10 agents and 1 step show what it costs to start. Needs Linux or macOS.
"""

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

SIZES = [(10, 1), (100, 100), (1_000, 100), (10_000, 100), (1_000, 1_000)]  # agents, steps
QUICK_SIZES = [(20, 10)]
SAMPLED_ACTORS = 200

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
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def measure(*arguments):
    """The seconds and the peak megabytes of a Python process."""
    command = [sys.executable, "-c", METER, sys.executable, *map(str, arguments)]
    seconds, peak = map(float, subprocess.check_output(command).split())
    return seconds, peak / (1e6 if sys.platform == "darwin" else 1e3)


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
    }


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
    ours, rows = st.infer(sample, prior="uniform"), sample.table().to_pylist()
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
    with st.experiment(__doc__) as args, tempfile.TemporaryDirectory() as scratch:
        folder, sizes, rows = Path(scratch), QUICK_SIZES if args.quick else SIZES, []
        for name in () if args.quick else ("simulate", "infer_beta"):  # to compile the kernels
            measure(*jobs(folder, 10, 10)[name])
        for agents, steps in sizes:
            for name, arguments in jobs(folder, agents, steps).items():
                rows.append((name, agents, steps, agents * steps, *measure(*arguments)))
        agents, steps = max(sizes)
        for name, timed in race(folder / f"{agents}x{steps}").items():
            rows.append((name, agents, steps, *timed, None))
        columns = ["job", "agents", "steps", "decisions", "seconds", "megabytes"]
        table = pd.DataFrame(rows, columns=columns)
        table["per_second"] = table["decisions"] / table["seconds"]
        table.to_csv(args.out / "timings.csv", index=False)
        print(table.sort_values("job", kind="stable").round(2).to_string(index=False))
        rate = table.set_index(["agents", "steps", "job"])["per_second"].sort_index()[agents, steps]
        print(
            f"\nAt {agents:,} agents on {os.cpu_count()} cores, against the NumPy observer's rate:"
        )
        print((rate[["st.infer", "infer"]] / rate["numpy"]).round(1).to_string(header=False))


if __name__ == "__main__":
    main()
