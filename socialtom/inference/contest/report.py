"""Whether any observer fits a log, judged by the probabilities that it gave to held-out choices.

If an observer's forecasts p are right, then no rival's forecasts q improve on them, even in part:

    product over choices of (1 - s + s * q / p)

has a mean of at most 1 for any share s, and so has its mean over several shares. That mean is the
*evidence* against the observer. By Markov's inequality it reaches 1,000 at most once in 1,000
logs, whatever the rival and however few the choices.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from socialtom.inference.contest.split import CONVINCING, WORTH_TELLING
from socialtom.theory.choice import log_total

SHARES = np.array([0.003, 0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.65, 0.8, 0.9, 0.99])
FEW = 200  # held-out choices

_PLACE = ["event", "actor", "partner"]
_RIVALS = {
    "chance": "were made at random",
    "repetition": "repeated the place on the menu of the actor's last choice",
    "habit": "took the same place on the menu as another of the actor's choices",
    "selfishness": "took the most for the actor",
    "efficiency": "took the most for both together",
    "equality": "made the two payoffs most equal",
    "tit_for_tat": "answered the partner's last choice in kind",
    "trees": "followed patterns that boosted trees learn from menus and past conduct",
}


@dataclass(frozen=True, eq=False, repr=False)
class Check:
    """How well each observer, and each baseline, predicts the held-out choices of a log.

    Attributes
    ----------
    scores, misfits, forecasts, fit : DataFrame
        The tables that `check` writes, and the one behind its picture.
    best : str
        The simplest competitor that no other clearly beats.
    fits : bool
        Whether any withstood every rival.

    Example
    -------
    >>> import socialtom as st
    >>> st.check(st.simulate("factions", agents=12, steps=10), depth=1).fits
    True
    """

    scores: pd.DataFrame  # observer, log_likelihood, behind, behind_se, fits: the best first
    misfits: pd.DataFrame  # observer, rival, share, gain, log_evidence, convincing
    forecasts: pd.DataFrame  # event, actor, partner, and each predictor's log probability
    best: str
    fits: bool  # whether some observer withstood every rival
    warnings: tuple[str, ...]
    settings: Mapping[str, Any]
    fit: pd.DataFrame  # each actor's held-out conduct, beside the best's prediction

    @classmethod
    def of(
        cls,
        forecasts: pd.DataFrame,
        observers: Sequence[str],
        best: str,
        doubts: Sequence[str],
        settings: Mapping[str, Any],
        fit: pd.DataFrame,
    ) -> "Check":
        """`observers` names some columns of `forecasts`, of which one is the `best`."""
        scored = forecasts[[*observers, "trees", "chance"]]
        misfits = misfits_of(forecasts.drop(columns=_PLACE), list(scored))
        fits = ~misfits.groupby("observer")["convincing"].any()
        some_fit = any(fits[name] for name in observers if name not in settings["ruled_out"])
        ranked = scored.mean().sort_values(ascending=False, kind="stable")
        scores = pd.DataFrame({"log_likelihood": ranked}).join(_behind(scored))
        scores = scores.assign(fits=fits).rename_axis("observer").reset_index()
        warnings = [*_warnings(forecasts, misfits, best, some_fit), *doubts]
        kept = forecasts[_PLACE].join(scored)
        return cls(scores, misfits, kept, best, some_fit, tuple(warnings), settings, fit)

    def __repr__(self) -> str:
        return f"<Check: the {self.best} observer is best. It {self._how_the_best_fits}>"

    @property
    def _how_the_best_fits(self) -> str:
        if self.scores.set_index("observer").at[self.best, "fits"]:
            return "fits"
        return (
            "does not fit, though another does"
            if self.fits
            else "does not fit, and nor does any other"
        )

    def summary(self) -> str:
        table = self.scores.assign(fits=np.where(self.scores["fits"], "yes", "no"))
        ruled_out = self.settings.get("ruled_out", {}).items()
        return (
            f"Held out: {len(self.forecasts):,} of {self.settings['choices']:,} choices, "
            f"{self.settings['which']} of {self.forecasts['actor'].nunique():,} actors. "
            "Log likelihood per choice:\n"
            f"{table.to_string(index=False, float_format='{:.3f}'.format)}\n"
            + "".join(f"{name} cannot be the best: {why}.\n" for name, why in ruled_out)
            + f"The simplest of the best observers is {self.best}. It {self._how_the_best_fits}."
        )

    def _repr_html_(self) -> str:
        return f"<pre>{escape(self.summary())}</pre>"


def _behind(forecasts: pd.DataFrame) -> pd.DataFrame:
    """How far each column's mean is below the best one's, with the error of that paired gap."""
    gaps = forecasts.rsub(forecasts[forecasts.mean().idxmax()], axis=0)
    return pd.DataFrame({"behind": gaps.mean(), "behind_se": gaps.sem()})


def misfits_of(forecasts: pd.DataFrame, observers: Sequence[str]) -> pd.DataFrame:
    """The evidence against each of `observers` from each other column of log probabilities."""
    rows = []
    for name in observers:
        for rival in forecasts.columns.drop(name):
            odds = (forecasts[rival] - forecasts[name]).to_numpy()[:, None]
            gains = np.logaddexp(np.log1p(-SHARES), np.log(SHARES) + odds).sum(axis=0)
            evidence = log_total(gains).item() - np.log(len(SHARES))
            rows.append((name, rival, SHARES[gains.argmax()], gains.max() / len(odds), evidence))
    table = pd.DataFrame(rows, columns=["observer", "rival", "share", "gain", "log_evidence"])
    table["convincing"] = (table["log_evidence"] > CONVINCING) & (table["gain"] > WORTH_TELLING)
    return table.sort_values(["observer", "gain"], ascending=[True, False], ignore_index=True)


def causes_of(misfits: pd.DataFrame) -> str:
    """What the first few rivals in some `misfits` suppose, to follow "of all choices, that"."""
    return "; or that ".join(
        f"{row.share:.1%} ".replace(".0%", "%")
        + _RIVALS.get(row.rival, f"followed the {row.rival} observer")
        + f" ({row.gain:+.3f} per choice)"
        for row in misfits.head(3).itertuples()
    )


def _warnings(forecasts: pd.DataFrame, misfits: pd.DataFrame, best: str, fits: bool) -> list[str]:
    warnings = []
    if not fits:
        causes = causes_of(misfits[misfits["convincing"] & (misfits["observer"] == best)])
        warnings.append(
            f"No observer fits this log. The {best} one would predict better by supposing, "
            f"of all choices, that {causes}. Read its rho as a summary of conduct, and distrust "
            "its intervals. Another --utility, or other settings of --reputation, may fit."
        )
    lead = forecasts[best] - forecasts["chance"]
    if lead.mean() <= 2 * lead.sem():
        warnings.append(
            f"The {best} observer predicts no better than chance, so this log says little of rho."
        )
    if len(forecasts) < FEW:
        warnings.append(
            f"Only {len(forecasts)} choices are held out, so only a gross misfit would show."
        )
    return warnings
