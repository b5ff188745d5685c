"""Whether two copies of an environment that show one state also behave alike.

Both take the same step with the same random numbers, so true twins usually agree in every sample.
They need not, as when they hold the same things in another order. So a difference counts only if
the two distributions of outcomes differ by a chi-squared test.
"""

from collections import Counter
from typing import Any

import numpy as np

from socialtom.games.copies import Dice, Snapshot
from socialtom.games.parallel_env import Pair, Roles, Situation, Stepped

N_SAMPLES, N_FIRST_SAMPLES = 100, 8
LEVEL = 1e-5  # some hundreds of steps are compared


class Twins:
    """Compares copies. Use it within `seeded_globals`."""

    def __init__(self, roles: Roles, rng: np.random.Generator) -> None:
        self._roles, self._dice = roles, Dice(N_SAMPLES, rng)

    def difference(
        self, one: Snapshot, other: Snapshot, now: Situation, pair: Pair
    ) -> tuple[Stepped, Stepped] | None:
        """An outcome that is commoner in `one`, and one in `other`. None if they are alike."""
        from scipy.stats import chi2_contingency

        for n_samples in N_FIRST_SAMPLES, N_SAMPLES:
            first, second = (self._outcomes(each, now, pair, n_samples) for each in (one, other))
            if first == second:
                return None
        counts = [[first[outcome], second[outcome]] for outcome in first | second]
        if chi2_contingency(counts).pvalue > LEVEL:
            return None
        return (first - second).most_common(1)[0][0], (second - first).most_common(1)[0][0]

    def _outcomes(
        self, snapshot: Snapshot, now: Situation, pair: Pair, n_samples: int
    ) -> Counter[Stepped]:
        """Where the step leads and what it pays, whether or not a clock runs out in it."""
        fresh, found = snapshot.copier(self._dice), Counter[Stepped]()
        for sample in range(n_samples):
            env: Any = fresh()
            self._dice.set(sample, self._dice.every)
            found[self._roles.step(env, now, pair)._replace(truncated=False)] += 1
        return found
