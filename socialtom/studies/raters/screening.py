"""Leaving out raters by the rules of a study file's `[exclusions]`, and saying who and why."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from pydantic import Field

from socialtom.errors import InputError, located, one_of
from socialtom.files.settings import Label, Settings
from socialtom.files.tables import Table
from socialtom.files.text import how_many

# Of the table that `collect`'s experiment saves, with a row for each rating.
SAVED_COLUMNS = (
    *("rater", "scenario", "probe", "measure", "rating", "seconds", "replays", "position"),
    *("mirrored", "colours", "session", "started", "status", "check_attempts", "reloads"),
)
_OF_SESSIONS = ("rater", "session", "started", "status", "check_attempts", "seconds")
_RESTARTED, _REPEATED = "started again later", "had taken part before"

Rows = dict[str, list[tuple[object, object, float]]]  # by measure: (rater, item, rating)


class Exclusions(Settings):
    """`[exclusions]`: whose ratings are left out."""

    raters: tuple[Label, ...] = ()
    constant: bool = False  # those who gave one rating throughout
    # The rest apply to the files that `collect`'s experiment saves.
    unfinished: bool = True
    repeated: bool = True  # all of a rater's sessions but one
    max_attempts: int | None = Field(default=None, ge=1)  # at the comprehension check
    min_seconds: float | None = Field(default=None, gt=0)  # the median time to answer


def _saved_rows(table: Table) -> pd.DataFrame:
    """What the rules need of the experiment's table. `is_rating` is false for a copy of a row."""
    rows = pd.DataFrame({column: table.text(column) for column in ("rater", "session", "status")})
    for column in ("started", "scenario", "probe", "measure", "rating"):
        rows[column] = table.text(column, allow_empty=True) if column in table else ""
    rows["attempts"] = table.numbers("check_attempts")
    for column in ("seconds", "reloads"):
        rows[column] = table.numbers(column, allow_empty=True) if column in table else 0.0
    # On JATOS a reload begins a new result, which holds the ratings of the one before as well.
    is_copy = rows.duplicated(["session", "scenario", "probe", "measure", "rating", "seconds"])
    return rows.assign(
        seconds=rows.seconds.mask(is_copy), is_rating=~is_copy & ~table.blank("scenario")
    )


@dataclass
class Screening:
    """Applies `rules` to one table of ratings, and keeps a record of whom it has left out."""

    rules: Exclusions
    source: str  # the study file
    left_out: list[tuple[str, str, str]] = field(default_factory=list)  # rater, session, reason
    raters_kept: set[str] = field(default_factory=set)
    reloaded: set[str] = field(default_factory=set)  # raters, in a session that passed
    has_sessions: bool = False

    def sessions(self, table: Table) -> Table:
        """Without the sessions that fail, among the rows that the experiment saved."""
        is_saved = np.zeros(len(table), bool)
        if all(column in table for column in _OF_SESSIONS):
            is_saved = ~table.blank("session")
        for key in {"max_attempts", "min_seconds"} & self.rules.model_fields_set:
            if not is_saved.all():
                other = table.sheet.places.origins[table.sheet.places.origin[is_saved.argmin()]]
                raise InputError(
                    f"{self.source}: exclusions.{key}: needs the files that collect's experiment "
                    f"saves, and {other.name} lacks their columns."
                )
        self.has_sessions = bool(is_saved.any())
        if not self.has_sessions:
            return table
        rows, keep = _saved_rows(table.where(is_saved)), ~is_saved
        keep[is_saved] = rows.session.isin(list(self._passing(rows))) & rows.is_rating
        if not keep.any():
            raise InputError(f"{self.source}: exclusions: no ratings are left. {self.note}")
        return table.where(keep)

    def _passing(self, rows: pd.DataFrame) -> Iterator[str]:
        """The sessions that pass. The others are noted."""
        in_order = rows.sort_values("started", kind="stable")
        for rater, visits in in_order.groupby("rater", sort=False):
            sessions = [own for _, own in visits.groupby("session", sort=False)]
            for own, reason in zip(sessions, self._reasons(sessions), strict=True):
                if reason:
                    self.left_out.append((str(rater), own.session.iloc[0], reason))
                    continue
                if own.reloads.max() > 0:
                    self.reloaded.add(str(rater))
                yield own.session.iloc[0]

    def _reasons(self, sessions: list[pd.DataFrame]) -> list[str]:
        """Why each of one rater's sessions, in their order, is left out; "" if it is not.

        The one that counts is the first to have ended, or else the one that got furthest.
        """
        if not self.rules.repeated:
            return [self._reason(own, own.attempts.max()) for own in sessions]
        ended = [k for k, own in enumerate(sessions) if set(own.status) != {"unfinished"}]
        counted = ended[0] if ended else int(np.argmax([own.is_rating.sum() for own in sessions]))
        # Starting again does not wipe out the tries that the check took before.
        attempts = max(own.attempts.max() for own in sessions[: counted + 1])
        reason = self._reason(sessions[counted], attempts)
        return [
            reason if k == counted else _RESTARTED if k < counted else _REPEATED
            for k in range(len(sessions))
        ]

    def _reason(self, session: pd.DataFrame, attempts: float) -> str:
        rules, statuses = self.rules, set(session.status)
        if session.rater.iloc[0] in rules.raters:
            return "listed in the study file"
        if "failed_check" in statuses:
            return "failed the comprehension check"
        if "finished" not in statuses and (rules.unfinished or not session.is_rating.any()):
            return "did not finish"
        if attempts > (rules.max_attempts or np.inf):
            return f"needed more than {how_many(rules.max_attempts or 0, 'attempt')} at the check"
        seconds = session.seconds.dropna()
        if seconds.size and seconds.median() < (rules.min_seconds or 0):
            return f"answered in a median of under {rules.min_seconds:g} s"
        return ""

    def raters(self, rows: Rows) -> Rows:
        """The ratings of the raters who pass the rules that any table allows."""
        given: dict[str, dict[str, list[float]]] = {}
        for measure, own in rows.items():
            for rater, _, rating in own:
                given.setdefault(str(rater), {}).setdefault(measure, []).append(rating)
        known = [*given, *(rater for rater, _, _ in self.left_out)]
        with located(f"{self.source}: exclusions.raters"):
            for rater in self.rules.raters:
                one_of("rater", rater, known)
        reasons = {r: "listed in the study file" for r in self.rules.raters if r in given}
        for rater, by_measure in given.items() if self.rules.constant else ():
            lists = [ratings for ratings in by_measure.values() if len(ratings) > 1]
            if lists and all(len(set(ratings)) == 1 for ratings in lists):
                reasons.setdefault(rater, "gave one rating throughout")
        self.left_out += [(rater, "", reason) for rater, reason in reasons.items()]
        self.raters_kept = given.keys() - reasons
        if self.left_out and not self.raters_kept:
            raise InputError(f"{self.source}: exclusions: no ratings are left. {self.note}")
        return {m: [row for row in own if str(row[0]) not in reasons] for m, own in rows.items()}

    @property
    def note(self) -> str:
        """A sentence for the summary; empty if no rule could have applied."""
        if not (self.left_out or self.has_sessions or self.rules.constant):
            return ""
        reasons = {
            rater: reason
            for rater, _, reason in self.left_out
            if rater not in self.raters_kept and reason not in (_RESTARTED, _REPEATED)
        }
        listed = "; ".join(f"{n} {reason}" for reason, n in Counter(reasons.values()).items())
        said = [f"{how_many(len(self.raters_kept), 'rater')} kept. Left out: {listed or 'none'}."]
        if others := len(self.left_out) - len(reasons):
            said.append(
                f"Of raters who came more than once, {how_many(others, 'further session')} "
                "went unused."
            )
        if reloaded := len(self.reloaded & self.raters_kept):
            said.append(f"Of the raters kept, {reloaded} reloaded the page and went on.")
        return " ".join(said)
