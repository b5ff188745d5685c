"""What does one choice reveal? Experiment 1 of Jern, Lucas & Kemp (2017).

People ranked 47 choices among bundles by how strongly each suggests that the chooser values the
item x. The items were candies or electric shocks. The model is theirs, with nothing fitted.

--data is a clone of github.com/alanjern/preferencelearning.
"""

import tomllib
from pathlib import Path

import numpy as np
from scipy import io, stats

import socialtom as st
from socialtom import preferences, studies

STIMULI = Path(__file__).parent / "stimuli" / "jern2017.toml"
CONDITIONS = {"candy": ("Positive", 4.0), "shock": ("Negative", -4.0)}  # with the mean utility
VARIANCE = 2.0


def predict(choices, mean, samples):
    """For each choice, E[reward of x] and P(x is the best of the five items)."""
    rewards = dict.fromkeys("abcdx", stats.norm(mean, VARIANCE**0.5))
    rows = []
    for bundles in choices:
        choice = preferences.Choice([list(bundle) for bundle in bundles], chosen=0)
        posterior = preferences.infer_rewards(choice, rewards, samples=samples)
        rows.append((posterior.mean["reward(x)"], posterior.highest()["x"]))
    # Many choices tie in theory. Rounding keeps sampling error from putting them in an order.
    return np.round(rows, 2).T


def cues(bundles):
    """Surface features of a choice. The first bundle was taken."""
    took, left = bundles[0], bundles[1:]
    without = [bundle for bundle in left if "x" not in bundle]
    sizes = [len(bundle) for bundle in without] or [0]
    return [len(without), len(took), len(left), bool(without), max(sizes), min(sizes), sum(sizes)]


def main():
    with st.experiment(__doc__, needs_data=True) as args:
        stimuli = tomllib.loads(STIMULI.read_text(encoding="utf-8"))["choices"]
        choices = [[choice["took"], *choice["left"]] for choice in stimuli]
        items = range(1, len(choices) + 1)
        ratings, expected, best, published, published_best = [], {}, {}, {}, {}
        for measure, (sign, mean) in CONDITIONS.items():
            ranks = args.file(
                f"Experiment 1/Data/Raw data/{sign}-attributes/rawdata_fractional.csv"
            )
            people = np.loadtxt(ranks, delimiter=",", usecols=range(len(choices)))
            ratings.append(studies.Ratings(measure, items, people))
            theirs = io.loadmat(
                args.file(f"Experiment 1/Model/{sign.lower()}_choicesort_20mil.mat")
            )
            published[measure], published_best[measure] = theirs["means"], theirs["pHighest"]
            expected[measure], best[measure] = predict(
                choices, mean, 2 ** (12 if args.quick else 16)
            )

        features = np.array([cues(bundles) for bundles in choices], dtype=float)
        models = [
            studies.Fixed("inverse_planning", expected),
            studies.Fixed("published", published),
            studies.Fixed("p_best", best),
            studies.Fixed("published_p_best", published_best),
            studies.Fixed("bundles_without_x", dict.fromkeys(CONDITIONS, features[:, 0])),
            studies.Regression("cues", dict.fromkeys(CONDITIONS, features), limits=(1, 47)),
        ]
        result = studies.compare(ratings, models)
        print(result.summary())
        result.save(args.out)


if __name__ == "__main__":
    main()
