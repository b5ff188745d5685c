"""Choosing the set of candidate scenarios that best tells two models apart.

If a and b are the models' predictions on a set, its worth is the log determinant of their
covariance, log var(a) + log var(b) + log(1 - r^2). That is greatest when each model makes strong
predictions that the other's say nothing of. A set on which they were opposed would be worse: a
model that is fitted to the ratings could just change its signs. For the same reason, where the
rival is a regression on cues, the log of the share of var(a) that they leave unexplained is added.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from socialtom.arrays import Bools, Floats, Ints
from socialtom.studies.scoring.statistics import pearson

_TOLERATED = 0.1  # |r|
_SHORTLIST = 200  # of the candidates for a place, on which the cues are tried
_PASSES = 6
_TINY = 1e-9


@dataclass(frozen=True, eq=False)
class CandidatePool:
    """Predictions on a scale from 0 to 1, and the rival's cues if it has any."""

    main: Floats  # (n,)
    rival: Floats  # (n,)
    cues: Floats | None  # (n, n_cues)
    price: float = 4.0  # of each unit of |r| beyond what is tolerated

    def improved(self, chosen: Ints, allowed: Callable[[Ints, int], Bools]) -> Ints:
        """Fill each place in turn with the best of `allowed(chosen, place)`, until none changes."""
        chosen = chosen.copy()
        for _ in range(_PASSES):
            before = chosen.copy()
            for place in range(len(chosen)):
                options = np.flatnonzero(allowed(chosen, place))
                sets = np.tile(chosen, (len(options), 1))
                sets[:, place] = options
                sets = np.vstack([chosen, sets[np.argsort(-self._spread(sets))[:_SHORTLIST]]])
                chosen = sets[self.worth(sets).argmax()]
            if (chosen == before).all():
                break
        return chosen

    def worth(self, sets: Ints) -> Floats:
        """`(n_sets,)`, from the candidates of each set, `(n_sets, size)`."""
        return self._spread(sets) + self._unexplained(sets)

    def _spread(self, sets: Ints) -> Floats:
        main, rival = self.main[sets], self.rival[sets]
        r = np.abs(np.nan_to_num(pearson(main, rival)))
        determinant = np.log(np.c_[main.var(axis=1), rival.var(axis=1), 1 - r**2] + _TINY)
        return determinant.sum(axis=1) - self.price * np.maximum(r - _TOLERATED, 0)

    @cached_property
    def _standard_cues(self) -> Floats:
        from sklearn.preprocessing import StandardScaler

        return StandardScaler().fit_transform(self.cues)

    def _unexplained(self, sets: Ints) -> Floats | float:
        if self.cues is None:
            return 0.0
        cues, main = self._standard_cues[sets], self.main[sets, None]
        cues, main = (values - values.mean(axis=1, keepdims=True) for values in (cues, main))
        across = cues.swapaxes(1, 2)
        weights = np.linalg.solve(across @ cues + np.eye(cues.shape[2]), across @ main)
        left = (main - cues @ weights).var(axis=(1, 2))
        return np.log((left + _TINY) / (main.var(axis=(1, 2)) + _TINY))
