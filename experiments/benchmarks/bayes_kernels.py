"""Time each kernel of the topics that holds a step of Bayes' rule against plain NumPy.

timings.csv gives the processor time of a whole public call with the kernel, and with the same step
written on arrays in its place. A kernel whose `ratio` is near 1 does not pay for its second copy.
"""

import time
from unittest.mock import patch

import numpy as np
import pandas as pd

import socialtom as st
from socialtom import beliefs, clips
from socialtom.beliefs import filtering
from socialtom.clips import likelihood
from socialtom.files.csv_output import write_csv
from socialtom.theory.choice import log_total, normalise


def extend(log_weight, path, policy, row, log_chance, merged):
    totals = np.full((merged.max() + 1, log_weight.shape[1]), -np.inf)
    np.logaddexp.at(totals, merged, log_weight[path] + policy[row] + log_chance[:, None])
    return totals


def forward(states, switch, chances):
    totals = np.empty(chances.shape[:2])
    for tick, chance in enumerate(chances):
        joint = np.log(states * chance)
        totals[tick] = log_total(joint).sum(axis=(1, 2))
        states[:] = np.exp(normalise(joint)) @ switch
    return totals


def timed(call):
    began = time.process_time()
    result = call()
    return time.process_time() - began, result


def compare(module, name, plain, call, rounds):
    """The least seconds with the kernel and with `plain`, and how far their results differ."""
    seconds = []
    for _ in range(rounds):
        with_kernel, result = timed(call)
        with patch.object(module, name, plain):
            with_arrays, same = timed(call)
        seconds.append((with_kernel, with_arrays))
    return f"{module.__name__}.{name}", *np.min(seconds, axis=0), np.abs(result - same).max()


def main():
    with st.experiment(__doc__) as args:
        worlds = {"x left": {"L": "x", "R": "y"}, "y left": {"L": "y", "R": "x"}, "x": {"L": "x"}}
        hall = beliefs.Search(map="......a.. \n L#######R", worlds=worlds, miss=0.2)
        rewards = dict.fromkeys("xy", range(0, 40, 2))
        onlooker = beliefs.Onlooker(hall, rewards=rewards, beliefs=beliefs.belief_grid(hall, 6))
        clip, rounds = clips.simulate_clip("box to ne", "hinder"), 2 if args.quick else 20
        calls = [
            (filtering, "_extend", extend, lambda: onlooker.watch("R2 L4").rewards),
            (likelihood, "_forward", forward, lambda: clips.infer_minds(clip).course.to_numpy()),
        ]
        rows = [compare(*call, rounds) for call in calls]
        columns = ["kernel", "kernel_seconds", "numpy_seconds", "difference"]
        table = pd.DataFrame(rows, columns=columns).eval("ratio = numpy_seconds / kernel_seconds")
        write_csv(table, args.out / "timings.csv")
        print(table.to_string(index=False))


if __name__ == "__main__":
    main()
