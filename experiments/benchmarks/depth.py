"""How well and how fast is rho recovered from agents whose regard goes two deep?

recovery.csv  logs of `cliques` with 10 agents and 25 choices a pair, read at depth 2 and at depth 1
timings.csv   one log each of larger populations, with the time taken and how well chains mixed
calibration.csv
              networks drawn from the prior, whose choices are simulated without socialtom: where
              each planted rho ranks among its draws, and how far a second seed moves its mean
"""

import time

import numpy as np
import pandas as pd

import socialtom as st

CHOICES_A_PAIR = 25
SIZES = [(100, 6), (100, 16)]  # agents, and the ties of each

DESIGNS = {  # agents, beta, depth and damping
    "as in cliques": (6, 2, 2, 0.4),
    "almost no noise": (6, 50, 2, 0.4),
    "depth 3": (6, 2, 3, 0.5),
    "no damping": (5, 2, 2, 1.0),
}
GRID = np.linspace(-1, 1, 21)  # the uniform prior ends half a step beyond it


def read(run, depth):
    wall, cpu = time.perf_counter(), time.process_time()
    inference = st.infer(run, depth=depth)
    return {
        "depth": depth,
        "seconds": time.perf_counter() - wall,
        "cpu_seconds": time.process_time() - cpu,
        **st.score_observers([inference], run.truth).iloc[0, 1:],
        **{key: inference.settings[key] for key in ("r_hat", "ess", "draws") if depth > 1},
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


def planted(agents, beta, depth, damping, rng):
    """Each pair's rho, and a choice log."""
    others = 1 - np.eye(agents)
    rho = rng.uniform(-1.05, 1.05, others.shape) * others
    levels = (damping**k * np.linalg.matrix_power(rho, k + 1) for k in range(depth))
    weights = np.eye(agents) + sum(levels)
    i, j = np.repeat(others.nonzero(), CHOICES_A_PAIR, axis=1)
    own = rng.uniform(0.1, 1.5, (len(i), 3)) * [0, -1, -1]
    other = rng.uniform(1, 4, own.shape) * [0, 1, -1]
    worth = weights[i, i, None] * own + weights[i, j, None] * other
    chosen = (beta * worth + rng.gumbel(size=own.shape)).argmax(axis=1)
    event, option = np.indices(own.shape).reshape(2, -1)
    log = {"event": event, "actor": i[event], "partner": j[event]}
    log |= {"actor_payoff": own.ravel(), "partner_payoff": other.ravel()}
    return rho[others > 0], pd.DataFrame(log | {"chosen": 1 * (chosen[event] == option)})


def calibration(n_logs, designs):
    """Simulation-based calibration: if the sampler is right, the ranks are uniform."""
    for name in designs:
        agents, beta, depth, damping = DESIGNS[name]
        model = {"beta": beta, "depth": depth, "damping": damping, "utility": "linear"}
        for number in range(n_logs):
            rho, log = planted(agents, beta, depth, damping, np.random.default_rng(number))
            found, again = (
                st.infer(log, **model, rho=GRID, prior="uniform", seed=seed) for seed in (0, 1)
            )
            draws, moved = (
                found.draws.filter(like="rho["),
                again.edges.rho_mean - found.edges.rho_mean,
            )
            yield pd.DataFrame(
                {
                    "design": name,
                    "log": number,
                    "converged": found.settings["converged"],
                    "tempered": "tempering" in found.settings["moves"],
                    "rank": (draws < rho).mean().to_numpy(),
                    "moved": moved.abs() / found.edges["rho_sd"],
                }
            )


def calibrated(ranks):
    """The ranks of one log are not independent, so the standard error is between logs."""
    ranks = ranks.assign(
        in_50=ranks["rank"].between(0.25, 0.75), in_90=ranks["rank"].between(0.05, 0.95)
    )
    logs = ranks.groupby(["design", "log"], sort=False).mean().groupby("design", sort=False)
    moved = ranks.groupby("design")["moved"]
    return (
        logs[["converged", "tempered", "rank", "in_50", "in_90"]]
        .mean()
        .assign(se_90=logs["in_90"].sem(), moved_99=moved.quantile(0.99), moved_most=moved.max())
    )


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
        ranks = pd.concat(calibration(*(1, ["as in cliques"]) if args.quick else (40, DESIGNS)))
        print(calibrated(ranks).round(3).to_string())
        ranks.to_csv(args.out / "calibration.csv", index=False)
        logs.to_csv(args.out / "recovery.csv", index=False)
        large.to_csv(args.out / "timings.csv", index=False)


if __name__ == "__main__":
    main()
