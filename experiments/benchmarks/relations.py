"""Does the social relations model recover planted variances and reciprocities from choices?

relations.csv  for each log and component: the planted value, the estimate and its 90% interval
"""

import warnings

import numpy as np
import pandas as pd

import socialtom as st

VARIANCES = {"actor": 0.08, "partner": 0.04, "relationship": 0.08}
RECIPROCITIES = {"generalised": 0.4, "dyadic": 0.5}
PLANTED = {f"{name} variance": value for name, value in VARIANCES.items()}
PLANTED |= {f"{name} reciprocity": value for name, value in RECIPROCITIES.items()}
DESIGNS = [(25, 2.0), (6, 2.0), (25, "infer")]  # choices a pair, and the beta given to the observer


def choice_log(agents, choices, rng):
    """A round robin of logit choosers, with a beta of 2, who may walk on, help or harm."""
    actor, partner, relationship = np.sqrt(list(VARIANCES.values()))
    generalised, dyadic = RECIPROCITIES.values()
    gives, liked = rng.multivariate_normal([0, 0], [[1, generalised], [generalised, 1]], agents).T
    noise = rng.normal(size=(agents, agents))
    mutual = np.sqrt(1 + dyadic) * (noise + noise.T) + np.sqrt(1 - dyadic) * (noise - noise.T)
    rho = 0.1 + actor * gives[:, None] + partner * liked + relationship * mutual / 2
    i, j = np.repeat(np.nonzero(~np.eye(agents, dtype=bool)), choices, axis=1)
    own = rng.uniform(0.1, 1.5, (len(i), 3)) * [0, -1, -1]
    other = rng.uniform(1, 4, (len(i), 3)) * [0, 1, -1]
    chosen = (2 * (own + rho[i, j, None] * other) + rng.gumbel(size=own.shape)).argmax(axis=1)
    log = {"event": np.arange(len(i)), "actor": i, "partner": j}
    return pd.DataFrame({name: column.repeat(3) for name, column in log.items()}).assign(
        actor_payoff=own.ravel(), partner_payoff=other.ravel(), chosen=np.eye(3)[chosen].ravel()
    )


def trials(n_logs, agents):
    for choices, beta in DESIGNS:
        for seed in range(n_logs):
            log = choice_log(agents, choices, np.random.default_rng(seed))
            with warnings.catch_warnings(action="ignore", category=st.InferenceWarning):
                found = st.infer(log, beta=beta, utility="linear").relations
            found = found[found["component"].isin(PLANTED)]
            planted = found["component"].map(PLANTED)
            yield found.assign(planted=planted, choices=choices, beta=str(beta), seed=seed)


def main():
    with st.experiment(__doc__) as args:
        found = pd.concat(trials(*(1, 8) if args.quick else (40, 16)))
        found["covered"] = found["planted"].between(found["low"], found["high"])
        means = found.groupby(["choices", "beta", "component"], sort=False)
        print(means[["planted", "estimate", "covered"]].mean().round(3).to_string())
        found.to_csv(args.out / "relations.csv", index=False)


if __name__ == "__main__":
    main()
