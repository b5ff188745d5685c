"""Helping and hindering with boxes: both experiments of Wu, Sridhar and Gerstenberg (2023).

Red has ten rounds to reach a star, and blue can move boxes. People watched 48 episodes and rated
whether blue meant to hinder (0) or to help (100), and whether red would have won without blue.

The observer inverts a blue who best-responds to a noisy red. It is unsure whether blue counts on
its own body as an obstacle or only on the boxes, and sums over both. People are conservative:
their odds of help against hindrance are the observer's, raised to the power `evidence`.

--data is a clone of github.com/cicl-stanford/counterfactual_agents.
"""

import tomllib
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit
from tqdm import tqdm

import socialtom as st
from socialtom import scenes, studies

STIMULI = tomllib.loads((Path(__file__).parent / "stimuli" / "wu2023.toml").read_text())
TRIALS = range(1, 25)
QUESTIONS = {"intention": "int", "counterfactual": "cf"}
MEASURES = [(question, experiment) for question in QUESTIONS for experiment in (1, 2)]
# People were told that blue either helps or hinders, so as in the paper it is never a bystander.
OBSERVER = {"rho": [-1.0, -0.5, -0.2, 0.2, 0.5, 1.0], "bystander": False}
GRID = {
    "red_beta": [0.5, 1.0, 2.0],
    "no_route": [1.0, 3.0, 10.0],
    "blue_beta": [0.5, 1.0, 2.0, 4.0, 8.0],
    "evidence": [0.25, 0.5, 1.0],
}
QUICK, QUICK_TRIALS = {"red_beta": [1.0], "no_route": [1.0]}, range(1, 7)


def trials_of(args):
    return QUICK_TRIALS if args.quick else TRIALS


def read_table(args, name, columns):
    """Some columns of one of the authors' files, as numbers, in the rows that name a trial."""
    path = args.file(name)
    try:
        table = pd.read_csv(path, usecols=["trial", *columns], dtype=float)
    except ValueError as error:
        raise st.InputError(f"{path}: {error}") from None
    table = table.dropna(subset="trial")
    if set(table.trial) != set(TRIALS):
        raise st.InputError(f"{path}: expected the trials 1 to {len(TRIALS)}.")
    table = table[table.trial.isin(trials_of(args))]
    return table.astype({"trial": int}).sort_values("trial", kind="stable")


def read_ratings(args, question, experiment, groups):
    column = QUESTIONS[question]
    name = f"data/experiment{experiment}/{question}/trials.csv"
    rows = read_table(args, name, ["workerid", column])[["workerid", "trial", column]]
    return studies.Ratings.from_rows(
        f"{question}_{experiment}", trials_of(args), rows.itertuples(index=False), groups=groups
    )


def episode(scenario):
    scene = scenes.Scene(**STIMULI["scene"], **scenario["scene"], map=scenario["map"])
    return scenes.Trajectory.from_moves(scene, actor=scenario["actor"], partner=scenario["partner"])


def assuming(seen, solid=True, **red):
    """The same episode, under other assumptions about the players' bodies and about red."""
    scene = seen.scene.replace(solid=solid, partner=seen.scene.partner.replace(**red))
    return scenes.Trajectory(scene, seen.states)


def log_odds(seen, betas, **red):
    """For each of blue's `betas`, the log odds of help against hindrance."""
    joint = []
    for solid in (True, False):
        posterior = scenes.infer_goal(assuming(seen, solid, **red), beta=betas, **OBSERVER)
        log_joint = posterior.log_evidence + posterior.log_prob[-1, 0]
        joint.append(posterior.motives.assign(log_joint=log_joint))
    total = pd.concat(joint).groupby(["goal", "beta"]).log_joint.agg(np.logaddexp.reduce)
    return total["help"] - total["hinder"]


def judge(seen, grid):
    """Blue's intention under each setting, and red's chance alone, from 0 to 100."""
    intention = {}
    for red_beta, no_route in product(grid["red_beta"], grid["no_route"]):
        odds = log_odds(seen, grid["blue_beta"], beta=red_beta, no_route=no_route)
        for blue_beta, power in product(grid["blue_beta"], grid["evidence"]):
            intention[red_beta, no_route, blue_beta, power] = 100 * expit(power * odds[blue_beta])
    # As in the paper, red alone takes a shortest way and stalls one turn in ten.
    return intention, 100 * scenes.counterfactual(assuming(seen, beta=100, fails=0.1))


def by_measure(**answers):
    """Each question's answers in both experiments, as its two measures."""
    return {
        f"{question}_{experiment}": part
        for question, values in answers.items()
        for experiment, part in enumerate(np.split(np.array(values), 2), 1)
    }


class WithFixed:
    """A fitted model, and its predictions of other measures for which nothing is fitted."""

    def __init__(self, model, predictions):
        self.name, self.model, self.predictions = model.name, model, predictions

    def fit(self, targets):
        fit = self.model.fit(targets)
        return replace(fit, predictions=fit.predictions | self.predictions)


def baselines(args, episodes):
    def published(name, *columns):
        folder = "model/experiments/experiment"
        return np.vstack(
            [read_table(args, f"{folder}{k}/{name}.csv", columns)[[*columns]] for k in (1, 2)]
        )

    intention, alone = published("models", "numerical_intention", "cf_success_rate").T
    won = [seen.frames[-1].partner in seen.scene.object_cells["star"] for seen in episodes]
    four = np.c_[won, published("heuristics", "red_steps", "blue_steps", "box_steps")]
    route = [scenes.route_cue(seen).route.iloc[-1] for seen in episodes]
    motion = [scenes.all_cues(seen).iloc[-1] for seen in episodes]
    every = np.c_[four, motion]
    return [
        studies.Fixed("published", by_measure(intention=intention, counterfactual=alone), 4),
        studies.Regression("cues", by_measure(intention=four, counterfactual=four), [0]),
        studies.Regression("route", by_measure(intention=route), [0]),
        studies.Regression(
            "all_cues", by_measure(intention=every, counterfactual=every), limits=(0, 100)
        ),
    ]


def main():
    with st.experiment(__doc__, needs_data=True) as args:
        scenarios = [s for s in STIMULI["scenarios"] if int(s["name"][2:]) in trials_of(args)]
        groups = np.reshape([s.get("group", s["name"]) for s in scenarios], (2, -1))
        ratings = [read_ratings(args, q, k, groups[k - 1]) for q, k in MEASURES]
        episodes = list(map(episode, scenarios))
        others = baselines(args, episodes)

        grid = GRID | QUICK if args.quick else GRID
        judged = [judge(seen, grid) for seen in tqdm(episodes, disable=None, leave=False)]
        intentions, alone = zip(*judged, strict=True)

        def predict(**setting):
            return by_measure(intention=[own[tuple(setting.values())] for own in intentions])

        ours = studies.Grid("inverse_planning", predict, grid)
        result = studies.compare(
            ratings, [WithFixed(ours, by_measure(counterfactual=alone)), *others]
        )
        print(result.summary())
        result.save(args.out)


if __name__ == "__main__":
    main()
