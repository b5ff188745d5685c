"""Does the social relations model recover planted variances and reciprocities from choices?

relations.csv  for each log and component: the planted value, the estimate and its 90% interval,
               and what the round-robin analysis of variance makes of the true rho
rates.csv      the same, averaged over the logs of each design
"""

import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd

import socialtom as st

COMPONENTS = [f"{name} variance" for name in ("actor", "partner", "relationship")]
COMPONENTS += ["generalised reciprocity", "dyadic reciprocity", "relationship share"]
N_LOGS = 40


class Design(NamedTuple):
    people: int = 10  # in a room
    rooms: int = 1
    choices: int = 20  # a pair
    options: int = 3  # walk on, help or harm; with two, nobody can harm
    beta_spread: float = 0.0  # the sd of log beta between people, around a beta of 2
    planted: tuple[float, ...] = (0.09, 0.04, 0.09, 0.4, 0.5)
    one_price: bool = False  # every menu is the same
    in_turns: bool = False  # the log has steps
    answering: float = 0.0  # is added to rho after the partner helped, and taken off after harm


UNRETURNED = (0.09, 0.04, 0.09, 0.0, 0.0)
ONE_MIND = Design(8, planted=(0.0,) * 5, in_turns=True)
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
    "one price, 10 people": Design(options=2, one_price=True),
    "one price, no reciprocity": Design(options=2, one_price=True, planted=UNRETURNED),
    "in turns, one mind that answers": ONE_MIND._replace(answering=0.4),
    "in turns, one mind that answers, one price": ONE_MIND._replace(
        answering=0.8, options=2, one_price=True
    ),
    "in turns, one mind that answers, 6 turns": ONE_MIND._replace(answering=0.4, choices=6),
    "in turns, lasting bonds": Design(8, in_turns=True),
    "in turns, actors who differ and answer a little": ONE_MIND._replace(
        answering=0.1, planted=(0.09, 0.0, 0.0, 0.0, 0.0)
    ),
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
    k, i, j = np.broadcast_to(~np.eye(design.people, dtype=bool), rho.shape).nonzero()
    beta = 2 * rng.lognormal(0, design.beta_spread, rho.shape[:2])[k, i, None]
    last, first, rounds = np.zeros(rho.shape), k * design.people, []
    for step in range(design.choices):
        cost, gain = rng.uniform(0.1, 1.5, (len(i), 3)), rng.uniform(1, 4, (len(i), 3))
        if design.one_price:
            cost, gain = np.full_like(cost, 0.5), np.full_like(gain, 2.0)
        own, other = (cost * [0, -1, -1], gain * [0, 1, -1])
        regard = rho[k, i, j] + design.answering * last[k, j, i]
        worth = beta * (own + regard[:, None] * other) + rng.gumbel(size=own.shape)
        chosen = worth[:, : design.options].argmax(axis=1)
        last[k, i, j] = np.array([0, 1, -1])[chosen]
        log = {"step": step, "actor": first + i, "partner": first + j, "chosen": chosen}
        for option in range(design.options):
            log[f"actor_payoff_{option}"] = own[:, option]
            log[f"partner_payoff_{option}"] = other[:, option]
        rounds.append(pd.DataFrame(log))
    log = pd.concat(rounds, ignore_index=True)
    return log if design.in_turns else log.drop(columns="step")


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


def trial(name, seed):
    design, rng = DESIGNS[name], np.random.default_rng([list(DESIGNS).index(name), seed])
    rho = np.array([room(design, rng) for _ in range(design.rooms)])
    # Over turns, `auto` might take minds to drift. Elsewhere it would only cost time.
    utility = "auto" if design.in_turns else "linear"
    with warnings.catch_warnings(action="ignore", category=st.InferenceWarning):
        found = st.infer(choice_log(design, rho, rng), utility=utility).relations
    variances = np.array(design.planted[:3])
    planted = [*design.planted, variances[2] / variances.sum() if variances.any() else 0.0]
    exact = [*np.mean([anova(each) for each in rho], axis=0), np.nan, np.nan, np.nan]
    rows = pd.DataFrame({"component": COMPONENTS, "planted": planted, "anova": exact})
    rows = rows.assign(design=name, seed=seed)
    if found is None:
        return rows.assign(estimate=np.nan, low=np.nan, high=np.nan)
    return rows.merge(found[["component", "estimate", "low", "high"]], how="left")


def rates(found):
    """Means over the logs that got an estimate, and the share of all logs that exclude 0."""
    fitted = found["estimate"].notna()
    found = found.assign(
        anova=found["anova"].where(fitted),
        covered=(1.0 * found["planted"].between(found["low"], found["high"])).where(fitted),
        not_zero=(found["low"] > 0) | (found["high"] < 0),
    )
    groups = found.groupby(["design", "component"], sort=False)
    means = groups[["planted", "anova", "estimate", "covered", "not_zero"]].mean()
    return means.assign(fitted=groups["estimate"].count())


def main():
    with st.experiment(__doc__) as args:
        names, n_logs = (["10 people", "4 rooms of 5"], 1) if args.quick else (DESIGNS, N_LOGS)
        found = pd.concat(trial(name, seed) for name in names for seed in range(n_logs))
        print(rates(found).round(3).to_string())
        found.to_csv(args.out / "relations.csv", index=False)
        rates(found).to_csv(args.out / "rates.csv")


if __name__ == "__main__":
    main()
