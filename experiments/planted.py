"""Does `--types auto` find planted types, and does `--covariate` cover a planted slope?

Each log has 90 people who make 40 choices. They are made here, without socialtom, and are read with
default settings.

types.csv   for each log: how many types were taken, and the share of people put in the right one
slopes.csv  for each log: the slope of rho on age, with its 90% interval
"""

import warnings

import numpy as np
import pandas as pd

import socialtom as st

N_PEOPLE, N_CHOICES, N_LOGS, SLOPE = 90, 40, 4, 0.01
POPULATIONS = {"three": ([-0.6, 0.0, 0.8], 0.05), "one": ([0.2], 0.4)}  # means of rho, and its sd


def choice_log(rng, rho, **traits):
    actor = np.arange(N_PEOPLE).repeat(N_CHOICES)
    own, other = rng.uniform(0, 6, (2, len(actor), 3))
    beta = rng.lognormal(np.log(2), 0.3, N_PEOPLE)[actor, None]
    worth = beta * (own + rho[actor, None] * other) + rng.gumbel(size=own.shape)
    log = {"actor": actor, "partner": "other", "chosen": worth.argmax(axis=1)}
    for k in range(3):
        log |= {f"actor_payoff_{k}": own[:, k], f"partner_payoff_{k}": other[:, k]}
    return pd.DataFrame(log | {name: each[actor] for name, each in traits.items()})


def types_found(rng, means, sd, effort):
    kind = rng.permutation(N_PEOPLE) % len(means)
    log = choice_log(rng, rng.normal(np.take(means, kind), sd))
    found = st.infer(log, types="auto", effort=effort)
    members = found.memberships.sort_values("probability").groupby("actor")["type"].last()
    right = (members.to_numpy() - 1 == kind[members.index.astype(int)]).mean()
    return {"types": len(found.types), "right": right, "converged": found.settings["converged"]}


def slope_found(rng, effort):
    age = 18 + rng.gamma(2, 8, N_PEOPLE).round()
    log = choice_log(rng, rng.normal(SLOPE * (age - 20), 0.2), age=age)
    effects = st.infer(log, covariate="age", effort=effort).effects.set_index("parameter")
    slope, low, high = effects.loc["rho", ["difference", "difference_low", "difference_high"]]
    return {"slope": slope, "low": low, "high": high, "covered": low <= SLOPE <= high}


def main():
    warnings.simplefilter("ignore", st.InferenceWarning)
    with st.experiment(__doc__) as args:
        n_logs, effort = (1, 0.02) if args.quick else (N_LOGS, None)
        types = pd.DataFrame(
            {"population": name, **types_found(np.random.default_rng(seed), *each, effort)}
            for name, each in POPULATIONS.items()
            for seed in range(n_logs)
        )
        seeds = range(1 if args.quick else 3 * N_LOGS)
        slopes = pd.DataFrame(slope_found(np.random.default_rng(seed), effort) for seed in seeds)
        types.to_csv(args.out / "types.csv", index=False)
        slopes.to_csv(args.out / "slopes.csv", index=False)
        print(types, slopes.mean(), sep="\n")


if __name__ == "__main__":
    main()
