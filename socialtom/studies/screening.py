"""Leaving out raters by the rules of a study file's `[exclusions]`, and saying who and why."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from socialtom.errors import InputError, did_you_mean
from socialtom.files.tables import Table
from socialtom.files.text import how_many
from socialtom.studies.protocol import Exclusions

# Of the table that `collect`'s experiment saves, with a row for each rating.
SAVED_COLUMNS = (
    *("rater", "scenario", "probe", "measure", "rating", "seconds", "replays", "position"),
    *("mirrored", "colours", "session", "started", "status", "check_attempts"),
)
_OF_SESSIONS = ("rater", "session", "started", "status", "check_attempts", "seconds")

Rows = dict[str, list[tuple[object, object, float]]]  # by measure: (rater, item, rating)


@dataclass
class Screening:
    """Applies `rules` to one table of ratings, and keeps a record of whom it has left out."""

    rules: Exclusions
    source: str  # the study file
    left_out: list[tuple[str, str, str]] = field(default_factory=list)  # rater, session, reason
    n_kept: int = 0
    has_sessions: bool = False

    def sessions(self, table: Table) -> Table:
        """The rows of the sessions that pass, if `table` was saved by the experiment."""
        self.has_sessions = all(column in table for column in _OF_SESSIONS)
        if not self.has_sessions:
            for key in {"max_attempts", "min_seconds"} & self.rules.model_fields_set:
                raise InputError(
                    f"{self.source}: exclusions.{key}: needs the files that collect's experiment "
                    f"saves, and {table.name} lacks their columns."
                )
            return table
        # JATOS exports one participant's table under another's, each with its header.
        table = table.where(table.text("session") != "session")
        rows = pd.DataFrame(
            {column: table.text(column) for column in ("rater", "session", "status")}
        )
        rows["started"] = table.text("started", allow_empty=True)
        rows["attempts"] = table.numbers("check_attempts")
        rows["seconds"] = table.numbers("seconds", allow_empty=True)
        met, kept = set(), []
        for session, own in rows.sort_values("started", kind="stable").groupby(
            "session", sort=False
        ):
            rater = own.rater.iloc[0]
            if reason := self._reason(own, rater in met):
                self.left_out.append((rater, str(session), reason))
            else:
                kept.append(session)
            met.add(rater)
        if not kept:
            raise InputError(f"{self.source}: exclusions: no ratings are left. {self.note}")
        return table.where(rows.session.isin(kept).to_numpy() & ~table.blank("scenario"))

    def _reason(self, session: pd.DataFrame, is_repeat: bool) -> str:
        rules, statuses = self.rules, set(session.status)
        if session.rater.iloc[0] in rules.raters:
            return "listed in the study file"
        if is_repeat and rules.repeated:
            return "had taken part before"
        if "failed_check" in statuses:
            return "failed the comprehension check"
        if rules.unfinished and "finished" not in statuses:
            return "did not finish"
        if session.attempts.max() > (rules.max_attempts or np.inf):
            return f"needed more than {how_many(rules.max_attempts or 0, 'attempt')} at the check"
        if (seconds := session.seconds.dropna()).size and seconds.median() < (
            rules.min_seconds or 0
        ):
            return f"answered in a median of under {rules.min_seconds:g} s"
        return ""

    def raters(self, rows: Rows) -> Rows:
        """The ratings of the raters who pass the rules that any table allows."""
        given: dict[str, dict[str, list[float]]] = {}
        for measure, own in rows.items():
            for rater, _, rating in own:
                given.setdefault(str(rater), {}).setdefault(measure, []).append(rating)
        known = [*given, *(rater for rater, _, _ in self.left_out)]
        for rater in self.rules.raters:
            if rater not in known:
                raise InputError(
                    f'{self.source}: exclusions.raters: there is no rater "{rater}".'
                    f"{did_you_mean(rater, known)}"
                )
        reasons = {r: "listed in the study file" for r in self.rules.raters if r in given}
        for rater, by_measure in given.items() if self.rules.constant else ():
            lists = [ratings for ratings in by_measure.values() if len(ratings) > 1]
            if lists and all(len(set(ratings)) == 1 for ratings in lists):
                reasons.setdefault(rater, "gave one rating throughout")
        self.left_out += [(rater, "", reason) for rater, reason in reasons.items()]
        self.n_kept = len(given) - len(reasons)
        if self.left_out and not self.n_kept:
            raise InputError(f"{self.source}: exclusions: no ratings are left. {self.note}")
        return {m: [row for row in own if str(row[0]) not in reasons] for m, own in rows.items()}

    @property
    def table(self) -> pd.DataFrame:
        return pd.DataFrame(self.left_out, columns=["rater", "session", "reason"])

    @property
    def note(self) -> str:
        """A sentence for the summary; empty if no rule could have applied."""
        if not (self.left_out or self.has_sessions or self.rules.constant):
            return ""
        counts = Counter(reason for _, _, reason in self.left_out)
        listed = "; ".join(f"{count} {reason}" for reason, count in counts.items())
        return f"{how_many(self.n_kept, 'rater')} kept. Left out: {listed or 'none'}."
