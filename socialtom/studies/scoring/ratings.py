"""People's ratings of some items on one measure."""

from collections import Counter
from collections.abc import Callable, Iterable
from html import escape
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from socialtom.arrays import Floats
from socialtom.errors import InputError
from socialtom.files.settings import require_among
from socialtom.studies.scoring.statistics import rater_means, split_half_reliability

MAX_ITEMS = 10_000
MAX_CELLS = 50_000_000  # raters times items


class Ratings:
    """What people said about each item, on one measure.

    Parameters
    ----------
    measure
        Its name.
    items
        Their names.
    values
        `(n_raters, n_items)`, or `(n_items,)` if only the means are known. NaN is a rating that was
        not given; an item that nobody rated is predicted but not scored.
    groups
        Each item's group, by default the item itself. A group is held out together, in every
        measure that has one of that name, and is resampled together by the bootstrap.
    transform
        Turns the `(n_items,)` means into the target of prediction, for instance by scaling each
        trial to sum to 1. The noise ceiling applies it to each half of the raters.

    Example
    -------
    >>> Ratings("liking", ["tea", "cake"], [[1, 6], [3, np.nan]]).mean.tolist()
    [2.0, 6.0]
    """

    def __init__(
        self,
        measure: str,
        items: Iterable[object],
        values: ArrayLike,
        *,
        groups: Iterable[object] | None = None,
        transform: Callable[[Floats], ArrayLike] | None = None,
    ) -> None:
        self.measure = measure
        self.items = tuple(map(str, items))
        self.groups = self.items if groups is None else tuple(map(str, groups))
        self.transform = transform
        place, count = f'Ratings of "{measure}"', len(self.items)
        self.values = np.atleast_2d(as_numbers(values, place))
        if not 0 < count <= MAX_ITEMS:
            raise InputError(f"{place}: needs from 1 to {MAX_ITEMS:,} items; got {count:,}.")
        if repeated := [item for item, n in Counter(self.items).items() if n > 1]:
            raise InputError(f'{place}: the item "{repeated[0]}" is listed twice.')
        if self.values.shape[1:] != (count,):
            raise InputError(
                f"{place}: {count} items need values of shape (n_raters, {count}) or ({count},); "
                f"got {np.shape(values)}."
            )
        if len(self.groups) != count:
            raise InputError(f"{place}: {count} items need {count} groups; got {len(self.groups)}.")
        if np.isinf(self.values).any():
            raise InputError(f"{place}: a rating is infinite. Use NaN for one that is missing.")
        self.mean = self._target(rater_means(self.values))
        if self.mean.shape != (count,) or np.isinf(self.mean).any():
            raise InputError(f"{place}: transform must return {count} finite values.")

    @classmethod
    def from_rows(
        cls,
        measure: str,
        items: Iterable[object],
        rows: Iterable[tuple[object, object, float]],
        *,
        groups: Iterable[object] | None = None,
    ) -> "Ratings":
        """From `(rater, item, rating)` rows. A rater's repeated ratings of an item are averaged."""
        items = tuple(items)
        column = {str(item): index for index, item in enumerate(items)}
        given: dict[object, dict[int, list[float]]] = {}
        for rater, item, rating in rows:
            require_among(str(item), column, f'Ratings of "{measure}": "{item}" is not an item.')
            given.setdefault(rater, {}).setdefault(column[str(item)], []).append(rating)
        if len(given) * len(items) > MAX_CELLS:
            raise InputError(
                f'Ratings of "{measure}": {len(given):,} raters times {len(items):,} items is '
                f"past the limit of {MAX_CELLS:,}."
            )
        values = np.full((len(given), len(items)), np.nan)
        for row, own in zip(values, given.values(), strict=True):
            for index, repeats in own.items():
                row[index] = rater_means(as_numbers(repeats, f'Ratings of "{measure}"'))
        return cls(measure, items, values, groups=groups)

    def _target(self, means: Floats) -> Floats:
        return means if self.transform is None else np.ravel(self.transform(means)).astype(float)

    @property
    def n_raters(self) -> int:
        return int(np.isfinite(self.values).any(axis=1).sum())

    def reliability(self, seed: int = 0) -> float:
        """Split-half reliability with the Spearman-Brown correction; NaN for means alone.

        Its square root is the noise ceiling: the r that a perfect model could expect. Where the
        halves disagree, it is their negative r, and there is no ceiling.
        """
        rated = self.values[np.isfinite(self.values).any(axis=1)]
        return split_half_reliability(rated, self._target, seed)

    def __repr__(self) -> str:
        return f"Ratings({self.measure!r}: {len(self.items)} items, {self.n_raters} raters)"

    def _repr_html_(self) -> str:
        import pandas as pd

        given = np.isfinite(self.values).sum(axis=0)
        table = pd.DataFrame({"item": self.items, "group": self.groups, "mean": self.mean})
        return f"<p>{escape(repr(self))}</p>" + table.assign(n=given).to_html(max_rows=20)


def as_numbers(values: Any, place: str) -> Floats:
    """A copy of `values` as an array of floats, or an error that names `place`."""
    try:
        return np.array(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{place}: expected an array of numbers: {error}.") from None
