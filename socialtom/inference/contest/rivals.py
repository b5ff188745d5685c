"""Ways to predict a choice with no theory of mind: rules of thumb, and trees trained on conduct.

Each reads the menu and what came earlier in the log. In a log that has no order, that is some or
all of the counted choices. Results are in the order of `Decisions`.
"""

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from socialtom.arrays import Floats, Ints
from socialtom.inference.decisions import Decisions, scaled

MOST_TRAINING_OPTIONS = 300_000
_FLOOR = 1e-4  # of the trees' odds, so that they never rule an option out


class Rivals:
    """Arrays here have a row for each option. The history between two people is in `unread`."""

    def __init__(self, decisions: Decisions, ordered: bool) -> None:
        self._ordered, self._seen = ordered, decisions.counted | ordered
        self._decisions, self._first = decisions, decisions.option_start[:-1]
        self._of = np.repeat(np.arange(len(decisions)), decisions.n_options)
        self._place = np.arange(len(self._of)) - self._first[self._of]
        self._taken = decisions.taken
        self._actor = decisions.pairs[decisions.pair, 0]
        self._kindness = self._scaled(decisions.other)
        self._gap = np.abs(
            decisions.own - decisions.other / np.bincount(decisions.partners.decision)[self._of]
        )
        before = pd.Series(decisions.chosen).groupby(self._actor).shift().to_numpy()
        self._repeats = self._place == before[self._of]
        unread = decisions.unread
        self._received = np.full(len(self._of), np.nan) if unread is None else unread.received

    def rules(self) -> dict[str, Floats]:
        """The log probability of each choice under each rule; ties share it equally."""
        own, other = self._decisions.own, self._decisions.other
        aims = {
            "chance": np.zeros(len(own)),
            "repetition": self._repeats * 1.0,
            "selfishness": own,
            "efficiency": own + other,
            "equality": -self._gap,
        }
        if self._ordered and not np.isnan(self._received).all():
            aims["tit_for_tat"] = -np.nan_to_num(np.abs(self._kindness - self._received))
        if not self._ordered:  # the last row is then just another of the actor's choices
            aims["habit"] = aims.pop("repetition")
        return {name: self._log_share(self._best(aim)) for name, aim in aims.items()}

    def trees(self) -> Floats:
        """The log probability of each choice to boosted trees that learn from the counted ones."""
        from sklearn.ensemble import HistGradientBoostingClassifier

        known = self._decisions.counted
        cues, taken = self._cues(), self._place == self._decisions.chosen[self._of]
        share = MOST_TRAINING_OPTIONS / known[self._of].sum()
        training = (known & (np.random.default_rng(0).random(len(known)) < share))[self._of]
        cues = cues[:, ~np.isnan(cues[training]).all(axis=0)]
        model = HistGradientBoostingClassifier(
            learning_rate=0.07,
            max_leaf_nodes=int(np.clip(np.sqrt(known.sum()) / 5, 4, 24)),
            l2_regularization=5.0,
            early_stopping=False,
            random_state=0,
        )
        with threadpool_limits(1):  # threads only slow these fits, and would change their sums
            odds = model.fit(cues[training], taken[training]).predict_proba(cues)[:, 1]
        return self._log_share(odds + _FLOOR)

    def _cues(self) -> Floats:
        """`(n_options, n_cues)`; NaN where there is no history yet."""
        made, of = self._decisions, self._of
        own, other, watched = made.own, made.other, made.audience > 0
        columns = [self._place, self._repeats, self._received, made.audience[of]]
        columns.append(np.abs(self._kindness - self._received))
        for payoff in own, other, own + other, self._gap:
            lead = payoff - self._each(np.add, payoff) / made.n_options[of]
            columns += [lead, self._scaled(payoff)]
        for trait in self._kindness, self._scaled(own):
            shown = trait[self._taken]
            habits = [self._mean_before(shown, key) for key in (self._actor, made.pair)]
            habits += [self._mean_before(shown, 2 * made.pair + watched)]
            habits += [self._last(shown, made.pair)]
            columns += [each for habit in habits for each in (habit[of], np.abs(trait - habit[of]))]
        taken = self._place == made.chosen[of]
        for key in self._actor, made.pair:
            place = key[of] * made.n_options.max() + self._place
            columns.append(self._mean_before(taken, place, of))
        columns.append(pd.Series(made.pair).groupby(made.pair).cumcount().to_numpy()[of])
        return np.column_stack(columns)

    def _each(self, reduction: np.ufunc, values: Floats) -> Floats:
        return reduction.reduceat(values, self._first)[self._of]

    def _scaled(self, values: Floats) -> Floats:
        return scaled(values, self._decisions.option_start)

    def _best(self, aim: Floats) -> Floats:
        return (self._scaled(aim) >= self._each(np.maximum, self._scaled(aim)) - 1e-9).astype(float)

    def _log_share(self, odds: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(odds[self._taken] / np.add.reduceat(odds, self._first))

    def _earlier(self, values: np.ndarray, key: np.ndarray, of: Ints | slice) -> pd.DataFrame:
        """Each row's `key`, and the `value` of the row before it with that key, if it was seen."""
        seen = self._seen[of]
        rows = pd.DataFrame({"key": key, "value": np.where(seen, values, np.nan)})
        rows = rows.iloc[np.argsort(~seen, kind="stable")]
        return rows.assign(value=rows.groupby("key")["value"].shift())

    def _last(self, values: np.ndarray, key: np.ndarray) -> Floats:
        rows = self._earlier(values, key, slice(None))
        return rows.groupby("key")["value"].ffill().sort_index().to_numpy()

    def _mean_before(
        self, values: np.ndarray, key: np.ndarray, of: Ints | slice = slice(None)
    ) -> Floats:
        """`of` is each row's decision, if the rows are options."""
        rows = self._earlier(values, key, of)
        sums = rows.assign(count=rows["value"].notna()).fillna(0).groupby("key").cumsum()
        return (sums["value"] / sums["count"].where(sums["count"] > 0)).sort_index().to_numpy()
