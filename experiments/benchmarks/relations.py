"""Does the social relations model recover planted variances and reciprocities from choices?

relations.csv  for each log and component: the planted value, the estimate and its 90% interval,
               and what the round-robin analysis of variance makes of the true rho
"""

import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd

import socialtom as st

COMPONENTS = [f"{name} variance" for name in ("actor", "partner", "relationship")]
COMPONENTS += ["generalised reciprocity", "dyadic reciprocity"]


class Design(NamedTuple):
    people: int = 10  # in a room
    rooms: int = 1
    choices: int = 20  # a pair
    options: int = 3  # walk on, help or harm; with two, nobody can harm
    beta_spread: float = 0.0  # the sd of log beta between people, around a beta of 2
    planted: tuple[float, ...] = (0.09, 0.04, 0.09, 0.4, 0.5)


UNRETURNED = (0.09, 0.04, 0.09, 0.0, 0.0)
DESIGNS = {
    "6 people": Design(6),
    "10 people": Design(),
    "16 people": Design(16),
    "4 rooms of 5": Design(5, 4),
    "10 people, 6 choices a pair": Design(choices=6),
    "10 people who differ in beta and cannot harm": Design(options=2, beta_spread=0.5),
    "no reciprocity, 6 people": Design(6, planted=UNRETURNED),
    "no reciprocity, 10 people": Design(planted=UNRETURNED),
    "no reciprocity, 4 rooms of 5": Design(5, 4, planted=UNRETURNED),
    "only actors differ, 10 people": Design(planted=(0.09, 0.0, 0.0, 0.0, 0.0)),
    "only relationships differ, 10 people": Design(planted=(0.0, 0.0, 0.09, 0.0, 0.0)),
}


def room(design, rng):
    """The matrix of rho."""
    n, (generalised, dyadic) = design.people, design.planted[3:]
    actor, partner, relationship = np.sqrt(design.planted[:3])
    gives, liked = rng.multivariate_normal([0, 0], [[1, generalised], [generalised, 1]], n).T
    noise = rng.normal(size=(n, n))
    mutual = np.sqrt(1 + dyadic) * (noise + noise.T) + np.sqrt(1 - dyadic) * (noise - noise.T)
    return 0.1 + actor * gives[:, None] + partner * liked + relationship * mutual / 2


def choice_log(design, rho, rng):
    """A round robin of logit choosers in each room of `rho[room, actor, partner]`."""
    others = np.broadcast_to(~np.eye(design.people, dtype=bool), rho.shape)
    k, i, j = np.repeat(others.nonzero(), design.choices, axis=1)
    beta = 2 * rng.lognormal(0, design.beta_spread, rho.shape[:2])[k, i, None]
    own = (rng.uniform(0.1, 1.5, (len(i), 3)) * [0, -1, -1])[:, : design.options]
    other = (rng.uniform(1, 4, (len(i), 3)) * [0, 1, -1])[:, : design.options]
    worth = beta * (own + rho[k, i, j, None] * other) + rng.gumbel(size=own.shape)
    first = k * design.people
    log = {"event": np.arange(len(i)), "actor": first + i, "partner": first + j}
    return pd.DataFrame({name: cells.repeat(design.options) for name, cells in log.items()}).assign(
        actor_payoff=own.ravel(),
        partner_payoff=other.ravel(),
        chosen=np.eye(design.options)[worth.argmax(axis=1)].ravel(),
    )


def anova(rho):
    """The three unbiased variances of Warner, Kenny and Stoto (1979), for one room."""
    n, others = len(rho), ~np.eye(len(rho), dtype=bool)
    rho = (rho - rho[others].mean()) * others
    given, got = rho.sum(axis=1), rho.sum(axis=0)
    actor, partner = np.array([[n - 1, 1], [1, n - 1]]) @ [given, got] / (n * (n - 2))
    rest = (rho - actor[:, None] - partner) * others
    between = ((rest + rest.T) ** 2).sum() / (2 * (n - 1) * (n - 2) - 4)
    within = ((rest - rest.T) ** 2).sum() / (2 * (n - 1) * (n - 2))
    variance, covariance = (between + within) / 2, (between - within) / 2
    noise = (variance * (n - 1) + covariance) / (n * (n - 2))
    return actor @ actor / (n - 1) - noise, partner @ partner / (n - 1) - noise, variance


def trials(designs, n_logs):
    for number, (name, design) in enumerate(designs.items()):
        for seed in range(n_logs):
            rng = np.random.default_rng([number, seed])
            rho = np.array([room(design, rng) for _ in range(design.rooms)])
            with warnings.catch_warnings(action="ignore", category=st.InferenceWarning):
                found = st.infer(choice_log(design, rho, rng), utility="linear").relations
            if found is not None:
                found = found.set_index("component").loc[COMPONENTS].reset_index()
                exact = [*np.mean([anova(each) for each in rho], axis=0), np.nan, np.nan]
                yield found.assign(planted=design.planted, anova=exact, design=name, seed=seed)


def main():
    with st.experiment(__doc__) as args:
        quick = {name: DESIGNS[name] for name in ("10 people", "4 rooms of 5")}
        found = pd.concat(trials(quick, 1) if args.quick else trials(DESIGNS, 100))
        found["covered"] = found["planted"].between(found["low"], found["high"])
        found["not_zero"] = (found["low"] > 0) | (found["high"] < 0)
        groups = found.groupby(["design", "component"], sort=False)
        means = groups[["planted", "anova", "estimate", "covered", "not_zero"]].mean()
        print(means.assign(logs=groups["estimate"].count()).round(3).to_string())
        found.to_csv(args.out / "relations.csv", index=False)


if __name__ == "__main__":
    main()
