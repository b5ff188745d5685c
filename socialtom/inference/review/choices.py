"""The choices that a review reads: all of them, or those of a sample of the actors."""

from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import dataclass, replace

import numpy as np

from socialtom.arrays import Bools, Floats, Ints
from socialtom.inference.choice.probabilities import ChoiceProbabilities
from socialtom.inference.decisions import seen_in
from socialtom.inference.excerpt import Excerpt
from socialtom.inference.general.conditions import Conditions
from socialtom.logs.log import SEEN


@dataclass(frozen=True)
class ReviewedChoices:
    excerpt: Excerpt
    conditions: dict[tuple[str, str], Bools]  # which are at each level of each column
    probabilities: ChoiceProbabilities  # of these, and of any that witnesses' beliefs rest on
    among: Ints  # where these are in those

    @classmethod
    def of(
        cls, whole: ChoiceProbabilities, by: Conditions | None, most: int, most_options: float
    ) -> "ReviewedChoices":
        """Whole actors are kept, unless the first alone has too many choices."""
        made, marked = whole.made, dict(_levels(whole, by))
        actor = made.owner[made.pair]
        rank = np.random.default_rng(0).permutation(len(made.actors))[actor]
        order = np.argsort(rank, kind="stable")
        n = min(max(int((made.n_options[order].cumsum() <= most_options).sum()), 1), most)
        if n == len(made):
            return cls(whole.excerpt, marked, whole, np.arange(n))
        kept = rank < rank[order[n]]
        if not kept.any():
            kept[order[:n]] = True
        holding_out = copy(whole)
        holding_out.made = replace(made, counted=kept)
        part = holding_out.counted()
        marked = {condition: among[kept] for condition, among in marked.items()}
        if part is not holding_out:
            return cls(part.excerpt, marked, part, np.arange(kept.sum()))
        table = whole.excerpt.table.take(made.position[kept])
        excerpt = Excerpt.of(whole.excerpt.log, table, whole.likelihood.candidates.grids)
        return cls(excerpt, marked, whole, np.flatnonzero(kept))

    def for_minds(
        self, work_out: Callable[[ChoiceProbabilities, Floats], np.ndarray], minds: Floats
    ) -> np.ndarray:
        """`(n_minds, n_choices)` of something that is worked out for every mind and decision."""
        batches = self.probabilities.batches(len(minds))
        return np.vstack(
            [work_out(self.probabilities, minds[rows])[:, self.among] for rows in batches]
        )


def _levels(
    whole: ChoiceProbabilities, by: Conditions | None
) -> Iterator[tuple[tuple[str, str], Bools]]:
    """A covariate is cut at its median. Being seen counts even if it is not one of `by`."""
    made = whole.made
    if by is not None:
        for column, levels, codes in zip(by.columns, by.levels, by.codes.T, strict=False):
            yield from (((column, level), codes == k) for k, level in enumerate(levels))
        for covariate, codes in zip(by.covariates, by.codes.T[len(by.columns) :], strict=True):
            values = covariate.values[codes]
            middle = min(np.quantile(values, 0.5, method="lower"), np.unique(values)[-2])
            yield (covariate.name, f"up to {middle:g}"), values <= middle
            yield (covariate.name, f"above {middle:g}"), values > middle
    seen = (made.audience > 0) | seen_in(whole.excerpt.table)[made.position]
    if seen.any() and not seen.all() and (by is None or SEEN not in by.columns):
        yield from {(SEEN, "no"): ~seen, (SEEN, "yes"): seen}.items()
