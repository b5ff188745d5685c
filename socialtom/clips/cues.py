"""The baseline: a classifier of what can be measured in a clip, with no plans and no goals."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd

from socialtom.arrays import Floats
from socialtom.baselines.softmax_regression import fit_softmax
from socialtom.clips.clip import Clip, require_pair
from socialtom.clips.clock import Ticks
from socialtom.clips.minds import RELATIONSHIPS
from socialtom.clips.policy import arrival, contact
from socialtom.clips.simulation import simulate_clips
from socialtom.errors import InputError, one_of

TRAINING_CLIPS, TRAINING_SEED = 240, 101
ENDING = 6  # ticks
_TREES, _PENALTY = 200, 3.0


def clip_cues(clip: Clip) -> pd.Series:
    """Measures of distance, contact, carrying, coordination, effort and how the clip ends.

    None depends on the frame rate, the unit of length, the axes or the order of the bodies.

    Parameters
    ----------
    clip
        Of two agents.

    Returns
    -------
    Series
        By the cue's name.

    Example
    -------
    >>> from socialtom import clips
    >>> float(clip_cues(clips.simulate_clip("a to ne", "b to sw", objects=()))["carried_by_both"])
    0.0
    """
    require_pair(clip)
    ticks, arena = Ticks.of(clip), clip.arena
    places, steps, moving = ticks.places[1:], ticks.steps, ticks.moving
    lengths = np.abs(steps)
    between = places[:, None] - places[:, :2, None]  # from each agent to each body
    touching = np.vectorize(contact)(np.abs(between), clip.radii[:2, None] + clip.radii)
    apart = np.abs(between[:, 0, 1]) / arena.size
    near = arrival(apart, 0.2)
    toward = np.exp(-1j * np.angle(between[:, [0, 1], [1, 0]]))
    approach = (steps[:, :2] * toward).real
    alike = (steps[:, 0] * steps[:, 1].conj()).real
    carried = (touching[:, :, 2:] * lengths[:, None, 2:]).sum(axis=0)  # (2, n_objects)
    together = (touching[:, :, 2:].prod(axis=1) * lengths[:, 2:]).sum(axis=0)
    path, net = lengths.sum(axis=0), np.abs(steps.sum(axis=0))
    ends_at = arrival(np.abs(places[-1, :, None] - arena.landmarks), arena.radii)
    ends_at = ends_at.max(axis=1, initial=0)
    moved = np.sort(np.r_[0, 0, net[2:]])
    turns = np.abs(np.diff(steps[:, :2], axis=0)).sum()

    def low_and_high(name: str, of_agents: Floats) -> dict[str, float]:
        return {f"{name}_least": of_agents.min(), f"{name}_most": of_agents.max()}

    cues = {
        "duration": np.log(len(steps)),
        "distance": apart.mean(),
        "distance_least": apart.min(),
        "distance_at_end": apart[-1],
        "time_near": np.log1p(near.sum()),
        "time_touching": np.log1p((touching[:, 0, 1] * moving[:, :2].max(axis=1)).sum()),
        "alignment": (near * alike).sum() / (1 + (near * lengths[:, :2].prod(axis=1)).sum()),
        "pursuit": np.log1p((near * np.maximum(-approach.prod(axis=1), 0)).sum()),
        "turning": turns / (1 + path[:2].sum()),
        "carried_by_both": np.log1p(carried.min(axis=0).max(initial=0)),
        "carried_together": np.log1p(together.max(initial=0)),
        "carried_alone": np.log1p(np.abs(carried[0] - carried[1]).sum()),
        "object_moved": np.log1p(moved[-1]),
        "second_object_moved": np.log1p(moved[-2]),
        "object_detour": np.log((1 + path[2:]) / (1 + net[2:])).max(initial=0),
        "object_delivered": (ends_at[2:] * np.tanh(net[2:] / 4)).max(initial=0),
        **low_and_high("path", np.log1p(path[:2])),
        **low_and_high("detour", np.log((1 + path[:2]) / (1 + net[:2]))),
        **low_and_high("approach", approach.sum(axis=0) / (1 + path[:2])),
        **low_and_high("moving", moving[:, :2].mean(axis=0)),
        **low_and_high("moving_at_end", moving[-ENDING:, :2].mean(axis=0)),
        **low_and_high("ends_at_landmark", ends_at[:2]),
    }
    return pd.Series(cues, dtype=float, name=clip.name)


@dataclass(frozen=True, eq=False)
class CueClassifier:
    """A classifier from `clip_cues` to the relationship.

    Attributes
    ----------
    predict
        From `(n_clips, n_cues)` to `(n_clips, 3)` probabilities. `train` and `simulated` make it.

    Example
    -------
    >>> from socialtom import clips
    >>> made, truth = clips.simulate_clips(12)
    >>> CueClassifier.train(made, truth.relationship).relations(made[:2]).shape
    (2, 4)
    """

    predict: Callable[[Floats], Floats]

    @classmethod
    def train(
        cls, clips: Sequence[Clip], relationships: Iterable[str], method: str = "trees"
    ) -> "CueClassifier":
        """Fit extremely randomised "trees", or a logistic "regression" with a ridge penalty."""
        labels = list(relationships)
        one_of("method", method, ("trees", "regression"))
        if len(labels) != len(clips) or not labels:
            raise InputError(f"Got {len(clips):,} clips and {len(labels):,} relationships.")
        for label in labels:
            one_of("relationship", label, RELATIONSHIPS)
        cues = np.array(list(map(clip_cues, clips)))
        shares = 1.0 * (np.array(labels)[:, None] == np.array(RELATIONSHIPS))
        if method == "regression":
            regression = fit_softmax(cues, shares, _PENALTY)
            return cls(lambda given: np.exp(regression.log_predict(given)))
        from sklearn.ensemble import ExtraTreesRegressor

        # Squared error on the three indicators is Gini impurity, and keeps a column for each.
        trees = ExtraTreesRegressor(_TREES, max_features="sqrt", random_state=0)
        return cls(trees.fit(cues, shares).predict)

    @staticmethod
    @cache
    def simulated() -> "CueClassifier":
        """The one that `motion` uses: it is trained on simulated clips, and so needs no labels."""
        clips, truth = simulate_clips(TRAINING_CLIPS, seed=TRAINING_SEED)
        return CueClassifier.train(clips, truth.relationship)

    def relations(self, clips: Iterable[Clip]) -> pd.DataFrame:
        """`clip, friendly, neutral, adversarial`: probabilities."""
        cues = pd.DataFrame(list(map(clip_cues, clips)))
        chances = self.predict(cues.to_numpy())
        return pd.DataFrame(chances, cues.index.rename("clip"), list(RELATIONSHIPS)).reset_index()
