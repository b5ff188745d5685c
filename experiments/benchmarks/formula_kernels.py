"""Time the two kernels of the sampler that repeat mathematics which NumPy also does here.

They are the stack machine, in place of `Formula.evaluate`, and the softmax with lapses, in place of
`log_policy`. timings.csv gives the processor time spent in each during one `infer`, with the kernel
and without it, and the same `ratio` for the whole of that `infer`. A kernel whose own ratio is
under 1.5 does not pay for its second copy.
"""

import time
import warnings
from itertools import product
from unittest.mock import patch

import numpy as np
import pandas as pd

import socialtom as st
from socialtom._kernels.lanes import LANES
from socialtom.inference.choice import probabilities
from socialtom.inference.choice.program import Program
from socialtom.theory.choice import log_policy
from socialtom.theory.formula import substitute

OPTION = {"actor": {"low": 1, "high": 10}, "partner": {"low": 1, "high": 10}}
MINDS = {
    "inequity": {"envy": {"low": 0, "high": 1}},
    "ces": {"elasticity": {"low": 1.5, "high": 4}},
}


class Evaluated:
    """As `Formula.evaluate`, but with what depends on the log alone worked out once."""

    def __init__(self, formula, known, free, cell):
        self.tree, self.free, self.cell = substitute(formula, known), free, cell

    def run(self, minds):
        named = {name: minds[:, p, self.cell] for p, name in enumerate(self.free) if name != "beta"}
        return np.ascontiguousarray(substitute(self.tree, named))


def choose_in_tiles(values, first_run, chosen, error, cell, changes, beta, lapse, as_chances, logs):
    """For menus of one size, which is the best case for NumPy."""
    menus = values.reshape(len(values), len(first_run) - 1, -1, LANES).swapaxes(2, 3)
    policy = log_policy(menus.reshape(*logs.shape, -1), beta[:, cell, None])
    logs[:] = policy[:, np.arange(len(chosen)), chosen.astype(int)]
    if as_chances:
        menus[:] = np.exp(policy).reshape(menus.shape)


def seconds(run, effort, owner, name):
    """The seconds spent in `owner.name` during an `infer`, and those of the whole."""
    inside, function = [], getattr(owner, name)

    def timed(*arguments):
        start = time.thread_time()
        result = function(*arguments)
        inside.append(time.thread_time() - start)
        return result

    start = time.process_time()
    with patch.object(owner, name, timed):
        st.infer(run, effort=effort)
    return sum(inside), time.process_time() - start


def compare(run, effort):
    """For each kernel: its name, and the `seconds` with it and then without it."""
    seconds(run.log.until(5), 0.01, Program, "run")  # which compiles
    with_kernel = seconds(run, effort, Program, "run")
    with patch.object(Program, "of", Evaluated):
        yield "stack machine", *with_kernel, *seconds(run, effort, Evaluated, "run")
    with_kernel = seconds(run, effort, probabilities, "choose_in_tiles")
    with patch.object(probabilities, "choose_in_tiles", choose_in_tiles):
        yield "softmax", *with_kernel, *seconds(run, effort, probabilities, "choose_in_tiles")


def main():
    warnings.simplefilter("ignore", st.InferenceWarning)
    with st.experiment(__doc__) as args:
        agents, n_seeds, effort = (4, 1, 0.02) if args.quick else (40, 3, 0.25)
        rows = []
        for (utility, mind), seed in product(MINDS.items(), range(n_seeds)):
            world = {
                "utility": utility,
                "network": {"kind": "cycle"},
                "groups": {"all": {"rho": {"low": 0, "high": 1}, **mind}},
                "menus": {"split": {"options": [OPTION] * 5}},
            }
            run = st.simulate(world, agents=agents, steps=100, seed=seed)
            rows += [(utility, seed, *each) for each in compare(run, effort)]
        times = ["in_kernel", "infer_with", "in_numpy", "infer_without"]
        table = pd.DataFrame(rows, columns=["utility", "seed", "kernel", *times])
        table["ratio"] = table["in_numpy"] / table["in_kernel"]
        table["ratio_of_infer"] = table["infer_without"] / table["infer_with"]
        table.to_csv(args.out / "timings.csv", index=False)
        print(table.groupby(["kernel", "utility"])[["ratio", "ratio_of_infer"]].median().round(2))


if __name__ == "__main__":
    main()
