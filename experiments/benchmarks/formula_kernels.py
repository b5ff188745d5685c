"""Time the two kernels of the sampler that repeat mathematics which NumPy also does here.

They are the stack machine, in place of `Formula.evaluate`, and the softmax with lapses, in place of
`log_policy`. timings.csv gives the processor time of a whole `infer` with the kernel and without
it, for each utility and seed. A kernel whose `ratio` is under 1.5 does not pay for its second copy.
"""

import time
import warnings
from unittest.mock import patch

import numpy as np
import pandas as pd

import socialtom as st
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

    def __init__(self, formula, known, free):
        self.tree, self.free = substitute(formula, known), free

    def run(self, minds, cell):
        named = {name: minds[:, p, cell] for p, name in enumerate(self.free) if name != "beta"}
        return np.ascontiguousarray(substitute(self.tree, named))


def choose_each(values, start, chosen, cell, beta, lapse, totals, logs):
    """For menus of one size, which is the best case for NumPy."""
    policy = log_policy(values.reshape(*logs.shape, -1), beta[:, cell, None])
    logs[:], totals[:] = policy[:, np.arange(len(chosen)), chosen], 1.0
    values[:] = np.exp(policy).reshape(values.shape)


def seconds(run, effort):
    start = time.process_time()
    st.infer(run, effort=effort)
    return time.process_time() - start


def main():
    warnings.simplefilter("ignore", st.InferenceWarning)
    with st.experiment(__doc__) as args:
        rows, effort = [], 0.02 if args.quick else 0.25
        others = {
            "stack machine": lambda: patch.object(Program, "of", Evaluated),
            "softmax": lambda: patch.object(probabilities, "_choose_each", choose_each),
        }
        for utility, mind in MINDS.items():
            for seed in range(1 if args.quick else 3):
                world = {
                    "utility": utility,
                    "network": {"kind": "cycle"},
                    "groups": {"all": {"rho": {"low": 0, "high": 1}, **mind}},
                    "menus": {"split": {"options": [OPTION] * 5}},
                }
                run = st.simulate(world, agents=4 if args.quick else 40, steps=100, seed=seed)
                seconds(run.log.until(5), 0.01)  # which compiles
                with_kernel = seconds(run, effort)
                for kernel, without in others.items():
                    with without():
                        rows.append((kernel, utility, seed, with_kernel, seconds(run, effort)))
        columns = ["kernel", "utility", "seed", "kernel_seconds", "numpy_seconds"]
        table = pd.DataFrame(rows, columns=columns).eval("ratio = numpy_seconds / kernel_seconds")
        table.to_csv(args.out / "timings.csv", index=False)
        print(table.groupby(["kernel", "utility"])["ratio"].describe().round(2))


if __name__ == "__main__":
    main()
