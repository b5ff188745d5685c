"""Does `check` tell agents who follow the model from agents who break it?

Each population has 12 agents with four ties each, who make 200 choices each. Some follow the model
of one observer, and some do not. Each is checked as a bare choice log, with nothing known of its
world but, in one case, its beta.
"""

import warnings

import numpy as np
import pandas as pd
from tqdm import tqdm

import socialtom as st

FAVOUR = [
    {"actor": 0, "partner": 0},
    {"actor": {"low": -1.5, "high": -0.1}, "partner": {"low": 1, "high": 4}},
    {"actor": {"low": -1.5, "high": -0.1}, "partner": {"low": -4, "high": -1}},
]
WORLD = {
    "agents": 12,
    "steps": 200,
    "groups": {"people": {"rho": {"low": -0.9, "high": 0.9}}},
    "network": {"kind": "watts_strogatz", "degree": 4},
    "menus": {"favour": {"options": FAVOUR}},
}
WATCHED = {
    "witnesses": {"watched": 0.5, "count": 2, "pool": "anyone"},
    "groups.people.theta": {"values": [0, 4]},
}


class Careless(st.Person):
    share = 0.1  # of choices that are made at random

    def choose(self, decision):
        if self.model.random.random() < self.share:
            return self.model.random.randrange(len(FAVOUR))
        return super().choose(decision)


class Random(Careless):
    share = 1.0


class Habitual(st.Person):
    """Repeats its last choice one time in five, whoever the partner."""

    last = 0

    def choose(self, decision):
        if self.model.random.random() >= 0.2:
            self.last = super().choose(decision)
        return self.last


class Egalitarian(st.Person):
    """Dislikes a gap between the two payoffs, and more so a wide one."""

    def utility(self, decision):
        gap = decision.actor_payoff - decision.partner_payoff
        return super().utility(decision) - 0.15 * gap**2


class Retaliator(st.Person):
    """Answers the partner's last choice in kind one time in five."""

    def __init__(self, model):
        super().__init__(model)
        self.received = {}

    def choose(self, decision):
        chosen = super().choose(decision)
        if self.model.random.random() < 0.2:
            chosen = self.received.get(decision.partner.name, chosen)
        decision.partner.received[self.name] = chosen
        return chosen


POPULATIONS = {
    "plain": (st.Person, {}),
    "varied beta": (st.Person, {"beta": {"low": 0.5, "high": 6}}),
    "image-conscious": (st.Person, WATCHED),
    "drifting": (st.Person, {"change.drift": 0.04}),
    "deep": (st.Person, {"depth": 2}),
    "deep, beta given": (st.Person, {"depth": 2}),
    "careless": (Careless, {}),
    "habitual": (Habitual, {}),
    "egalitarian": (Egalitarian, {}),
    "retaliating": (Retaliator, {}),
    "random": (Random, {}),
}
GIVEN_BETA = {"deep, beta given": 2}


def trial(population, seed, steps):
    person, changes = POPULATIONS[population]
    society = st.Society(WORLD, person=person, seed=seed, set=changes)
    for _ in range(steps):
        society.step()
    with warnings.catch_warnings(action="ignore", category=st.InferenceWarning):
        found = st.check(
            society.log.to_choices(), utility="linear", beta=GIVEN_BETA.get(population)
        )
    causes = found.misfits.query("observer == @found.best and convincing")["rival"]
    return {
        "population": population,
        "seed": seed,
        "fits": found.fits,
        "best": found.best,
        "first_rival": causes.iloc[0] if len(causes) else "none",
        "like_chance": any("no better than chance" in each for each in found.warnings),
    }


def tally(names):
    return ", ".join(f"{name} {count}" for name, count in names.value_counts().items())


def main():
    with st.experiment(__doc__) as args:
        seeds, steps = (1, 20) if args.quick else (6, WORLD["steps"])
        populations = ["plain", "random"] if args.quick else POPULATIONS
        runs = [(population, seed) for seed in range(seeds) for population in populations]
        trials = pd.DataFrame(trial(*run, steps) for run in tqdm(runs, disable=None, leave=False))
        verdicts = trials.groupby("population", sort=False).agg(
            logs=("fits", "size"),
            none_fits=("fits", lambda fits: np.count_nonzero(~fits)),
            like_chance=("like_chance", "sum"),
            best=("best", tally),
            first_rival=("first_rival", tally),
        )
        print(verdicts.to_string())
        trials.to_csv(args.out / "trials.csv", index=False)
        verdicts.to_csv(args.out / "verdicts.csv")


if __name__ == "__main__":
    main()
