"""Whether a column or the history that a model leaves out explains the choices.

The model's forecasts are tilted by the thing left out, with weights that are fitted to the choices
that the model saw. It explains the choices if that beats the untilted forecasts on those held out.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from socialtom.arrays import Bools, Floats
from socialtom.files.text import how_many
from socialtom.inference.contest.split import improvement
from socialtom.inference.decisions import Decisions, gap, over_options, scaled
from socialtom.inference.excerpt import Excerpt
from socialtom.inference.logit import fitted_forecasts
from socialtom.inference.summaries import listed
from socialtom.inference.unread import MOST_LEVELS, Ignored, Weighting, beyond_the_usual, indicators
from socialtom.inference.verdicts import OTHER_MOTIVE, Indifference

_MOST_MOTIVES, _MOST_NAMED = 8, 4
_RESPONDS = 2.5  # standard errors
_SAME = 0.01  # of a column's variance is left over, if it only restates others


def omissions(excerpt: Excerpt, columns: Sequence[str], chances: Floats | None) -> Ignored:
    """What `columns` and the history add to a model that gives each option these `chances`.

    Without chances nothing is tested. A number in which options differ is then taken to be a cost,
    as it is when the test finds nothing: if nobody ever works, effort and spite forecast alike.
    """
    made = excerpt.decisions
    tilt = None if chances is None else _Tilt(made, chances, len(columns) + 1)
    motives, occasions, found = [], [], {}
    for name, levels, values in _usable(excerpt, columns):
        if any(gap(row, made.option_start).any() for row in values):
            reading, gain = _as_motive(made, Weighting(name, -np.ones(1), levels), values, tilt)
            if reading is not None:
                motives.append(reading)
        elif tilt is not None and name in excerpt.log.unused and not _is_outcome(made, values):
            weights, gain = tilt.by_occasion(values[:, made.taken])
            if gain:
                occasions.append(Weighting(name, weights, levels))
        else:
            continue
        if gain:
            found[name] = gain
    for readings in motives, occasions:
        readings.sort(key=lambda each: -found.get(each.column, 0))
    answering = 0.0
    if tilt is not None and made.unread is not None:
        received = beyond_the_usual(pd.DataFrame(made.unread.received[made.taken]), made.pair)
        weights, gain = tilt.by_occasion(received.to_numpy().T)
        answering = gain if weights[0] > 0 else 0.0
    return Ignored(tuple(motives[:_MOST_MOTIVES]), found, tuple(occasions), answering)


class _Tilt:
    def __init__(self, made: Decisions, chances: Floats, tries: int) -> None:
        self._made, self._tries = made, tries
        self._share = scaled(made.other, made.option_start)
        # Beside these two, nothing gains by merely sharpening or shifting the model's forecasts.
        self._base = np.array([np.log(chances.clip(min=1e-12)), self._share])
        self._forecasts = fitted_forecasts(made, self._base)[1]

    def by(self, features: Floats) -> tuple[Floats, float]:
        """The weights of `features[k, option]`, and their gain per choice if it is convincing."""
        weights, forecasts = fitted_forecasts(self._made, np.vstack([self._base, features]))
        gains = (forecasts - self._forecasts)[~self._made.counted]
        return weights[len(self._base) :], improvement(gains, self._tries)

    def by_occasion(self, values: Floats) -> tuple[Floats, float]:
        """The same, if `values[k, decision]` make actors kinder. A pair's mean is its rho's job."""
        made, within = self._made, self._within(values)
        found = np.zeros(len(values)), 0.0
        for rows in within, within * self._responding(within)[made.pair]:
            if rows.any() and not found[1]:
                found = self.by(rows.repeat(made.n_options, axis=1) * self._share)
        return found

    def _within(self, values: Floats) -> Floats:
        frame = pd.DataFrame(values.T)
        within = (frame - frame.groupby(self._made.pair).transform("mean")).fillna(0).to_numpy().T
        return within * (np.abs(within) > 1e-9 * np.abs(np.nan_to_num(values)).max())

    def _responding(self, within: Floats) -> Bools:
        """The pairs whose seen choices go with a row of `within`. Everyone else could hide them."""
        made = self._made
        kindness = np.where(made.counted, self._share[made.taken], np.nan)
        products = pd.DataFrame((within * self._within(kindness[None])).T)
        sums, squares = (each.groupby(made.pair).sum() for each in (products, products**2))
        return (sums**2 > _RESPONDS**2 * squares).any(axis=1).to_numpy()


def _usable(
    excerpt: Excerpt, columns: Sequence[str]
) -> Iterator[tuple[str, tuple[str, ...], Floats]]:
    """Each column of numbers or of a few words: its name, any levels, and its `indicators`."""
    for name in columns:
        cells = excerpt.cells(name)
        levels: tuple[str, ...] = ()
        if pa.types.is_string(cells.type):
            levels = tuple(sorted(pc.unique(cells.drop_null()).to_pylist()))
            if not 2 <= len(levels) <= MOST_LEVELS:
                continue
        yield name, levels, indicators(cells, levels)


def _as_motive(
    made: Decisions, cost: Weighting, values: Floats, tilt: _Tilt | None
) -> tuple[Weighting | None, float]:
    """How actors may value a column in which options differ, and its gain. None if not at all."""
    values, payoffs = (_centred(made, each) for each in (values, np.array([made.own, made.other])))
    chosen = np.zeros((1, len(made.own)))
    chosen[0, made.taken] = 1.0
    if _restates(values, payoffs) or _restates(values, _centred(made, chosen)):
        return None, 0.0
    kindness = Indifference.of(replace(made, unread=None), made.own, made.other).kindness
    sorts = _centred(made, np.array([kindness > 0, kindness < 0], float))
    if _restates(values, sorts):
        # It only marks the generous options. That may be their cost, but is no reason to take them.
        is_cost = not cost.levels and values[0] @ kindness > 0
        return (cost if is_cost else None), 0.0
    gain = 0.0 if tilt is None else tilt.by(values)[1]
    if not gain:
        return (None if cost.levels else cost), 0.0
    weights = fitted_forecasts(made, np.vstack([payoffs, values]))[0]
    beta = max(weights[0], 0.1 / np.abs(payoffs).max(initial=1e-300))
    return cost._replace(weights=weights[2:] / beta), gain


def _centred(made: Decisions, rows: Floats) -> Floats:
    means = [over_options(np.add, row, made.option_start) / made.n_options for row in rows]
    return rows - np.repeat(means, made.n_options, axis=1)


def _restates(values: Floats, others: Floats, within: float = _SAME) -> bool:
    """Whether each row of `values` is a weighted sum of the `others`."""
    rest = values.T - others.T @ np.linalg.lstsq(others.T, values.T)[0]
    return bool((rest**2).sum() <= within * (values**2).sum())


def _is_outcome(made: Decisions, values: Floats) -> bool:
    """Whether a column only records the choice or its payoffs, as exports often do."""
    values = values[:, made.taken]
    outcome = np.array([made.own[made.taken], made.other[made.taken], made.chosen])
    if len(np.unique(values)) <= 2:  # a sum would also fit a cause that is always obeyed
        return any(np.allclose(values, payoff) for payoff in outcome[:2])
    values, outcome = (each - each.mean(axis=1)[:, None] for each in (values, outcome))
    return _restates(values, outcome, 1e-8)


def sentences_on(ignored: Ignored, edges: pd.DataFrame | None = None) -> list[str]:
    """What to say first of the omissions that matter. `edges` has the verdicts, if any."""
    withheld = 0 if edges is None else int((edges["reason"] == OTHER_MOTIVE).sum())
    sentences, motives = [], [each.column for each in ignored.motives]
    if ignored.answering:
        sentences.append(
            "Actors answer their partner's last choice toward them in kind, which the model leaves "
            f"out ({ignored.answering:+.3f} in log likelihood per choice). Each rho mixes that "
            "with lasting regard, so no reciprocity of regard is reported."
        )
    if found := [name for name in motives if name in ignored.found]:
        sentences.append(
            f"The choices depend on {_named(found, ignored)}, which the model leaves out. Rho is "
            "misread until a utility's formula holds what the actors mind."
        )
    elif motives and withheld and not ignored.answering:
        sentences.append(_may_matter(motives))
    if withheld and (ignored.answering or motives):
        sentences.append(
            f"{how_many(withheld, 'verdict was', 'verdicts were')} withheld, since "
            f"{listed(['answering in kind'] * bool(ignored.answering) + motives, 'or')} could "
            "explain those choices."
        )
    if occasions := [each.column for each in ignored.occasions]:
        sentences.append(
            f"How an actor treats a partner goes with {_named(occasions, ignored)}, which the "
            "model leaves out. Each rho is an average over those occasions."
        )
    return sentences


def notes_on(ignored: Ignored, edges: pd.DataFrame) -> list[str]:
    """Of columns in which options differ, if `sentences_on` had nothing to say of them."""
    names = [each.column for each in ignored.motives if each.column not in ignored.found]
    return [] if not names or (edges["reason"] == OTHER_MOTIVE).any() else [_may_matter(names)]


def _may_matter(columns: Sequence[str]) -> str:
    return (
        f"Options differ in {listed(columns)}. If actors mind that, rho is misread until a "
        "utility's formula holds it."
    )


def _named(columns: Sequence[str], ignored: Ignored) -> str:
    parts = [f"{name} ({ignored.found[name]:+.3f})" for name in columns[:_MOST_NAMED]]
    parts[0] = f"{parts[0][:-1]} in log likelihood per choice)"
    if rest := len(columns[_MOST_NAMED:]):
        parts.append(how_many(rest, "more column"))
    return listed(parts)
