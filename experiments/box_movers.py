"""Helping and hindering with boxes: both experiments of Wu, Sridhar and Gerstenberg (2023).

Red has ten rounds to reach a star, and blue can move boxes. People watched 48 episodes and rated
whether blue meant to hinder (0) or to help (100), and whether red would have won without blue.

stimuli/wu2023.toml states the episodes and the whole model. This script reads the authors' ratings,
and adds their model and their cues as baselines.

--data is a clone of github.com/cicl-stanford/counterfactual_agents.
"""

import tomllib
from pathlib import Path

import numpy as np
import pandas as pd

import socialtom as st
from socialtom import scenes, studies

STUDY = tomllib.loads((Path(__file__).parent / "stimuli" / "wu2023.toml").read_text())
TRIALS, QUICK_TRIALS = range(1, 25), range(1, 25, 4)  # the first seven all show hindering
QUESTIONS = {"intention": "int", "counterfactual": "cf"}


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


def read_ratings(args, question, experiment):
    column = QUESTIONS[question]
    name = f"data/experiment{experiment}/{question}/trials.csv"
    rows = read_table(args, name, ["workerid", column])
    return pd.DataFrame(
        {
            "rater": rows.workerid,
            "scenario": [f"{experiment}-{trial}" for trial in rows.trial],
            "measure": f"{question}_{experiment}",
            "rating": rows[column],
        }
    )


def episode(scenario):
    scene = scenes.Scene(**STUDY["scene"], **scenario["scene"], map=scenario["map"])
    return scenes.Trajectory.from_moves(scene, actor=scenario["actor"], partner=scenario["partner"])


def by_measure(**answers):
    """Each question's answers in both experiments, as its two measures."""
    return {
        f"{question}_{experiment}": part
        for question, values in answers.items()
        for experiment, part in enumerate(np.split(np.array(values), 2), 1)
    }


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
        scenarios = [s for s in STUDY["scenarios"] if int(s["name"][2:]) in trials_of(args)]
        fit = {"observer": STUDY["fit"]["observer"]} if args.quick else STUDY["fit"]
        ratings = pd.concat(read_ratings(args, q, k) for q in QUESTIONS for k in (1, 2))
        result = st.study(
            STUDY | {"scenarios": scenarios, "fit": fit},
            ratings=ratings,
            models=baselines(args, list(map(episode, scenarios))),
        )
        print(result.summary())
        result.save(args.out)


if __name__ == "__main__":
    main()
