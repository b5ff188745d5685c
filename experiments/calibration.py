"""Simulation-based calibration of the sampler, with people who choose almost without noise.

A population is drawn from the prior that the manual states, by code that shares nothing with
socialtom. Its choices are fitted with default settings. If the sampler is right, the rank of each
true value among its draws is uniform over the fits (Talts and colleagues, 2018).

ranks.csv    for each fit, the rank of the truth of each quantity, from 0 to 1
summary.csv  for each quantity: a Kolmogorov-Smirnov test of those, and the 90% interval's coverage
"""

import warnings

import numpy as np
import pandas as pd
from scipy import stats
from tqdm import tqdm

import socialtom as st

N_FITS, N_ACTORS, N_PARTNERS, N_CHOICES = 100, 12, 2, 15
UTILITY = st.Utility(
    "actor_payoff + rho * partner_payoff",
    {
        "rho": {"range": [-1, 1], "per": "pair"},
        "lapse": {"range": [0, 0.1]},
        "beta": {"range": [3, 3000], "scale": "log"},
    },
)
RANGES = {"rho": stats.uniform(-1, 2), "lapse": stats.uniform(0, 0.1)}
RANGES["beta"] = stats.loguniform(3, 3000)


def at(name, scores):
    return RANGES[name].ppf(stats.norm.cdf(scores))


def population(rng):
    """Everyone's parameters, and the true value of some quantities."""
    means, scales = rng.normal(size=3), 4 * rng.gamma(0.5, 0.5**2, 3)  # Huang and Wand (2013)
    covariance = stats.invwishart(2 + 3 - 1, np.diag(scales)).rvs(random_state=rng)
    spread, actors = (
        abs(0.5 * rng.standard_t(2)),
        rng.multivariate_normal(means, covariance, N_ACTORS),
    )
    rho = at("rho", actors[:, :1] + spread * rng.normal(size=(N_ACTORS, N_PARTNERS)))
    lapse, beta = at("lapse", actors[:, 1]), at("beta", actors[:, 2])
    truth = {"rho[a0,p0]": rho[0, 0], "lapse[a0]": lapse[0], "beta[a0]": beta[0]}
    everyone = stats.norm.ppf((np.arange(4000) + 0.5) / 4000)
    sds = np.sqrt(covariance.diagonal() + np.array([spread**2, 0, 0]))
    for name, mean, sd in zip(RANGES, means, sds, strict=True):
        values = at(name, mean + sd * everyone)
        truth |= {f"mean({name})": values.mean(), f"sd({name})": values.std()}
    return rho, lapse, beta, truth


def choice_log(rng, rho, lapse, beta):
    """Also gives the share of the choices that took the best option."""
    actor, partner, _ = np.indices((N_ACTORS, N_PARTNERS, N_CHOICES)).reshape(3, -1)
    own, other = rng.uniform(0, 4, (2, len(actor), 3))
    worth = own + rho[actor, partner, None] * other
    chosen = (beta[actor, None] * worth + rng.gumbel(size=own.shape)).argmax(axis=1)
    chosen = np.where(
        rng.random(len(actor)) < lapse[actor], rng.integers(3, size=len(actor)), chosen
    )
    log = {
        "actor": [f"a{i}" for i in actor],
        "partner": [f"p{j}" for j in partner],
        "chosen": chosen,
    }
    for k in range(3):
        log |= {f"actor_payoff_{k}": own[:, k], f"partner_payoff_{k}": other[:, k]}
    return pd.DataFrame(log), (chosen == worth.argmax(axis=1)).mean()


def main():
    warnings.simplefilter("ignore", st.InferenceWarning)  # the table counts those that converged
    with st.experiment(__doc__) as args:
        rows = []
        for seed in tqdm(range(20 if args.quick else N_FITS), disable=args.quick):
            rng = np.random.default_rng(seed)
            *minds, truth = population(rng)
            log, best = choice_log(rng, *minds)
            found = st.infer(log, utility=UTILITY, effort=0.01 if args.quick else None)
            draws = found.draws
            ranks = {name: (draws[name] < value).mean() for name, value in truth.items()}
            rows.append({"converged": found.settings["converged"], "took_best": best, **ranks})
        table = pd.DataFrame(rows)
        table.to_csv(args.out / "ranks.csv", index_label="fit")
        ranks = table[list(truth)]
        summary = pd.DataFrame(
            {
                "p": ranks.apply(lambda each: stats.kstest(each, "uniform").pvalue),
                "covered": ((ranks - 0.5).abs() <= 0.45).mean(),
            }
        )
        summary.to_csv(args.out / "summary.csv", index_label="quantity")
        print(summary.round(3), table[["converged", "took_best"]].mean(), sep="\n")


if __name__ == "__main__":
    main()
