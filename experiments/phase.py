"""Friendly, neutral or adversarial? Inverse planning and cues, on simulated clips and on PHASE.

The simulated clips are of a seed that was not used to develop the model or to train the cues.
With --data, a folder with tracks.csv, arena.csv and labels.csv, the models are also scored against
people's labels of PHASE clips (Netanyahu, Shu, Katz, Barbu and Tenenbaum, 2021), beside the three
models whose answers Malik and Isik (2023) published.
"""

import time
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.stats import binomtest
from sklearn.model_selection import KFold

import socialtom as st
from socialtom import clips

RELATIONSHIPS = ["friendly", "neutral", "adversarial"]
PUBLISHED = {"simple": "SIMPLE", "social_gnn": "SocialGNN", "visual_rnn": "VisualRNN"}
TEST_SEED, TRAINING_SEED = 2025, 101


def score(data, model, answers, truth):
    """`answers` are labels, or a table of probabilities."""
    row, truth = {"data": data, "model": model, "clips": len(truth)}, np.asarray(truth)
    if isinstance(answers, pd.DataFrame):
        chances = answers[RELATIONSHIPS]
        misses = chances.to_numpy() - (truth[:, None] == np.array(RELATIONSHIPS))
        row |= {"confidence": chances.max(axis=1).mean(), "brier": (misses**2).sum(axis=1).mean()}
        answers = chances.idxmax(axis=1)
    test = binomtest(int((np.asarray(answers) == truth).sum()), len(truth))
    low, high = test.proportion_ci(method="wilson")
    return row | {"agreement": test.statistic, "low": low, "high": high}


def calibration(relations, truth):
    """Of all the probabilities in each range, how many were of the true relationship."""
    stated = relations[RELATIONSHIPS].to_numpy().ravel()
    true = (truth.to_numpy(str)[:, None] == np.array(RELATIONSHIPS)).ravel()
    ranges = pd.cut(stated, [0, 0.05, 0.2, 0.5, 0.8, 0.95, 1], include_lowest=True)
    table = pd.DataFrame({"range": ranges, "stated": stated, "true": true})
    parts = {"count": ("true", "size"), "stated": ("stated", "mean"), "true": ("true", "mean")}
    return table.groupby("range", observed=True).agg(**parts).reset_index()


def train_cues(training, labels):
    methods = ("trees", "regression")
    return {f"cue {each}": clips.CueClassifier.train(training, labels, each) for each in methods}


def cross_validated(some, labels, folds):
    """Each baseline's answers for clips whose labels it was not trained on."""
    answers = {}
    for known, held in KFold(folds, shuffle=True, random_state=0).split(some):
        for name, baseline in train_cues([some[k] for k in known], labels[known]).items():
            answers.setdefault(name, []).append(baseline.relations(some[k] for k in held))
    order = [clip.name for clip in some]
    return {name: pd.concat(parts).set_index("clip").loc[order] for name, parts in answers.items()}


def resampled(clip, per_frame):
    frames = np.arange(clip.frames[0], clip.frames[-1] + 1e-9, 1 / per_frame)
    xy = np.apply_along_axis(lambda track: np.interp(frames, clip.frames, track), 0, clip.xy)
    return replace(clip, frames=frames, xy=xy)


def robustness(some):
    """How far the answers move when the tracks are sampled otherwise, or noise is added."""
    rng = np.random.default_rng(0)

    def shaken(clip, share):
        return replace(clip, xy=rng.normal(clip.xy, share * clip.arena.size))

    def padded(clip):
        xy = np.pad(clip.xy, ((40, 90), (0, 0), (0, 0)), "edge")
        return replace(clip, frames=np.arange(float(len(xy))), xy=xy)

    def relations(change):
        return np.array([clips.infer_minds(change(clip)).relationship for clip in some])

    before = relations(lambda clip: clip)
    for name, change in {
        "four times the frames": lambda clip: resampled(clip, 4),
        "still frames before and after": padded,
        "half the frames": lambda clip: resampled(clip, 0.5),
        "jitter of 0.2% of the arena": lambda clip: shaken(clip, 0.002),
        "jitter of 0.4% of the arena": lambda clip: shaken(clip, 0.004),
    }.items():
        after = relations(change)
        same = (after.argmax(axis=1) == before.argmax(axis=1)).sum()
        yield {"change": name, "same": same, "shift": np.abs(after - before).max(axis=1).mean()}


def on_simulations(args, baselines):
    made, truth = clips.simulate_clips(30 if args.quick else 400, seed=TEST_SEED)
    relations = pd.DataFrame([clips.infer_minds(clip).relationship for clip in made])
    table = calibration(relations, truth.relationship)
    table.to_csv(args.out / "calibration.csv", index=False)
    print(f"Calibration on simulated clips:\n{table.round(3).to_string(index=False)}\n")
    yield score("simulated", "inverse planning", relations, truth.relationship)
    for name, baseline in baselines.items():
        yield score("simulated", name, baseline.relations(made), truth.relationship)


def on_phase(args, baselines):
    started = time.process_time()
    found = st.motion(args.file("tracks.csv"), args.file("arena.csv"), cues=False)
    print(f"{len(found.clips)} clips took {time.process_time() - started:.1f} s of processor time.")
    found.relations.to_csv(args.out / "relations.csv", index=False)
    labels = (
        pd.read_csv(args.file("labels.csv"), dtype=str).set_index("clip").loc[list(found.clips)]
    )
    human, some = labels.human.to_numpy(str), list(found.clips.values())
    table = pd.DataFrame(robustness(some[:3] if args.quick else some))
    table.to_csv(args.out / "robustness.csv", index=False)
    print(f"{table.round(3).to_string(index=False)}\n")
    yield score("PHASE", "inverse planning", found.relations, human)
    for name, baseline in baselines.items():
        yield score("PHASE", f"{name}, trained on simulations", baseline.relations(some), human)
    for name, answers in cross_validated(some, human, 2 if args.quick else 10).items():
        yield score("PHASE", f"{name}, cross-validated on the labels", answers, human)
    for column, name in PUBLISHED.items():
        yield score("PHASE", f"{name} (published)", labels[column], human)


def main():
    with st.experiment(__doc__) as args:
        training, truth = clips.simulate_clips(30 if args.quick else 240, seed=TRAINING_SEED)
        baselines = train_cues(training, truth.relationship)
        rows = list(on_phase(args, baselines)) if args.data else []
        scores = pd.DataFrame([*rows, *on_simulations(args, baselines)])
        scores = scores[
            ["data", "model", "clips", "agreement", "low", "high", "confidence", "brier"]
        ]
        scores.to_csv(args.out / "scores.csv", index=False)
        print(scores.round(3).to_string(index=False, na_rep=""))


if __name__ == "__main__":
    main()
