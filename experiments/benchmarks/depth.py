"""How well and how fast is rho recovered from agents whose regard goes two deep?

recovery.csv  logs of `cliques` with 10 agents and 25 choices a pair, read at depth 2 and at depth 1
timings.csv   one log each of larger populations, with the time taken and how well chains mixed
"""

import time
import warnings

import numpy as np
import pandas as pd

import socialtom as st

CHOICES_A_PAIR = 25
SIZES = [(100, 6), (100, 16)]  # agents, and the ties of each


def read(run, depth):
    wall, cpu = time.perf_counter(), time.process_time()
    with warnings.catch_warnings(action="ignore", category=st.InferenceWarning):
        inference = st.infer(run, depth=depth)
    return {
        "depth": depth,
        "seconds": time.perf_counter() - wall,
        "cpu_seconds": time.process_time() - cpu,
        **st.score_observers([inference], run.truth).iloc[0, 1:],
        **{key: inference.settings[key] for key in ("r_hat", "ess") if depth > 1},
    }


def recovery(n_logs, agents):
    for seed in range(n_logs):
        run = st.simulate("cliques", agents=agents, steps=CHOICES_A_PAIR * (agents - 1), seed=seed)
        yield from ({"seed": seed, **read(run, depth)} for depth in (2, 1))


def timings(sizes):
    for agents, degree in sizes:
        network = {"network": {"kind": "watts_strogatz", "degree": degree}}
        run = st.simulate("cliques", agents=agents, steps=CHOICES_A_PAIR * degree, set=network)
        yield from ({"agents": agents, "degree": degree, **read(run, depth)} for depth in (2, 1))


def main():
    with st.experiment(__doc__) as args:
        logs = pd.DataFrame(recovery(*(1, 5) if args.quick else (7, 10)))
        rmse = logs.pivot(index="seed", columns="depth", values="rmse")
        pooled, ratios = np.sqrt((rmse**2).mean()), rmse[2] / rmse[1]
        print(logs.round(3).to_string(index=False))
        print(
            f"Pooled RMSE: {pooled[2]:.3f} at depth 2 and {pooled[1]:.3f} at depth 1, a ratio of "
            f"{pooled[2] / pooled[1]:.2f}. Single logs: {ratios.min():.2f} to {ratios.max():.2f}."
        )
        large = pd.DataFrame(timings([(8, 2)] if args.quick else SIZES))
        print(large.round(3).to_string(index=False))
        logs.to_csv(args.out / "recovery.csv", index=False)
        large.to_csv(args.out / "timings.csv", index=False)


if __name__ == "__main__":
    main()
