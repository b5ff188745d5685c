"""Witnesses who each weigh a choice with their own opinion of the partner, replayed.

They suppose what agents do: that the actor is typical in all but rho. Of a run, that is known. In a
choice log, it is the middle of each prior.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from socialtom.arrays import Floats, Ints
from socialtom.errors import InputError
from socialtom.inference.decisions import Decisions, numbers_of
from socialtom.inference.likelihood import Candidates
from socialtom.lists import runs, starts
from socialtom.logs.besides import CREDENCE, GAME_MOVE, TOLD, VIEWERS, VIEWS
from socialtom.logs.log import PAYOFFS, Log
from socialtom.logs.partner_move import PartnerMove
from socialtom.theory.history import Recall, Recollections, columns_of
from socialtom.theory.recalled import RECALLED
from socialtom.theory.replay import Audiences, plan_starts
from socialtom.theory.several import witnesses_table
from socialtom.theory.utility import OF_CHOICE, Utility
from socialtom.theory.witnesses import News, Opinion, Witnesses

USUAL_BETA = 4.0  # over the stakes: what witnesses suppose where it is unknown


class Onlookers:
    """Everyone's beliefs, as a log unfolds."""

    def __init__(self, log: Log, utility: Utility, candidates: Candidates) -> None:
        self._log, self._utility = log, utility
        known = log.rules.typical if log.rules else {}
        free = (each for each in utility.parameters.values() if each.name not in OF_CHOICE)
        self._typical = {each.name: known.get(each.name, each.typical) for each in free}
        self._beta = candidates.beta or USUAL_BETA / candidates.stake
        lapse = utility.parameters.get("lapse")
        self.witnesses = Witnesses(
            len(log.agents),
            candidates.witness_rho,
            candidates.reputation,
            lapse=known.get("lapse", lapse.typical if lapse else 0.0),
        )

    def show(
        self,
        history: Recollections,
        row: Mapping[str, Any],
        recalls: Sequence[Recall],
        actor: int,
        partners: Sequence[int],
        saw: Sequence[int],
        heard: Sequence[int],
        aware: Sequence[int],
    ) -> None:
        """One row of the log. In a choice log, the partners who are `aware` know of it anyway."""
        log, n, chosen, step = self._log, len(row[PAYOFFS[0]]), row["chosen"], row["step"]
        told = row.get(TOLD) or [chosen] * len(heard)
        news = dict(
            zip(heard, map(News, told, row.get(CREDENCE) or [1.0] * len(heard)), strict=True)
        )
        news |= dict.fromkeys([*saw, *(() if log.rules else aware)], News(chosen))
        columns = columns_of(recalls, Opinion(), n)
        for name in self._utility.columns:
            if name not in PAYOFFS and (name not in RECALLED or name in row):
                columns[name] = self._numbers(row, name)
        paid = np.reshape([*row[PAYOFFS[1]], *(row.get("further_payoffs") or ())], (-1, n))
        columns |= dict(zip(PAYOFFS, (np.array(row[PAYOFFS[0]]), paid), strict=True))
        history.withhold(news, actor, partners[0], step)
        views = history.views(news, actor, partners, step)
        slip = (row.get(GAME_MOVE) or [0.0])[0]
        seen = actor, partners[0], step, slip
        self.witnesses.watch_each(self._tables(columns), views, self._beta, news, *seen)

    def show_move(
        self, history: Recollections, move: PartnerMove, actor: int, partner: int, step: int
    ) -> None:
        """The move of `actor` that its `partner` has on its own row. Other columns are 0."""
        columns = dict.fromkeys(self._utility.columns, np.zeros(len(move.own)))
        columns |= columns_of([history.recall(actor, partner)], Opinion(), len(move.own))
        columns |= dict(zip(PAYOFFS, (np.array(move.own), np.array([move.other])), strict=True))
        history.withhold([partner], actor, partner, step)
        views, news = history.views([partner], actor, [partner], step), {partner: News(move.chosen)}
        self.witnesses.watch_each(
            self._tables(columns), views, self._beta, news, actor, partner, step
        )

    def _numbers(self, row: Mapping[str, Any], name: str) -> Floats:
        """What is not a number is refused later, with its place."""
        cells = row[name] if name in row else row[self._log.extra(name)]
        return np.array([each if isinstance(each, int | float) else 0 for each in cells], float)

    def _tables(self, columns: dict[str, Floats]) -> Callable[[Opinion], Floats]:
        def table(view: Opinion) -> Floats:
            seen = columns | view.columns(len(columns[PAYOFFS[0]]))
            values = witnesses_table(self._utility, seen, self._typical, self.witnesses.rho)
            if not np.isfinite(values).all():
                raise InputError(
                    f'{self._log.name}: the utility "{self._utility.name}" is not a finite number '
                    "for some rho that witnesses entertain. Narrow a range, or change the formula."
                )
            return values

        return table


class Viewpoints:
    """Decisions split into one for each witness whom they play to, and each whom they inform."""

    def __init__(self, made: Decisions, table: pa.Table, agents: Sequence[str], all_: Audiences):
        of_expected = np.arange(len(made)).repeat(made.audience)
        decision = np.r_[of_expected, made.informed.row]
        order = np.argsort(decision, kind="stable")
        self.decision: Ints = decision[order]
        self._plans = order < len(of_expected)
        self.options: Ints = runs(made.option_start, self.decision)  # of all the real ones
        self.n_options: Ints = made.n_options[self.decision]
        self.audiences = all_._replace(
            step=all_.step[self.decision],
            chosen=all_.chosen[self.decision],
            expected_start=starts(1 * self._plans),
            informed_start=starts(1 * ~self._plans),
        )
        unnamed = made.expected.start[:-1][made.seen]
        who = np.r_[np.insert(made.expected.who, unnamed, -1), made.informed.who][order]
        self._opinions = _opinions_of(who, made.position[self.decision], table, agents)

    def columns(self) -> dict[str, Floats]:
        """The opinions, for each of the `options`."""
        return dict(zip(Opinion._fields, self._opinions.repeat(self.n_options, 0).T, strict=True))

    def plan_start(self, lookahead: int) -> Ints:
        return plan_starts(self.n_options, self._plans, lookahead)

    def summed(self, gains: Floats, plan_start: Ints) -> Floats:
        """The gains of the real decisions, whose plans begin at `plan_start`."""
        places = runs(plan_start, self.decision[self._plans])
        return np.bincount(places, gains, plan_start[-1]).astype(float)


def _opinions_of(who: Ints, row: Ints, table: pa.Table, agents: Sequence[str]) -> Floats:
    """Of each agent in each row of a table. One who has no name has had no news."""
    viewers, n = table[VIEWERS].combine_chunks(), len(agents) + 1
    named = numbers_of(viewers.flatten(), pa.array(agents, pa.string()))
    keys = pa.array(viewers.value_parent_indices().to_numpy().astype(np.int64) * n + named + 1)
    place = pc.index_in(pa.array(row * n + who + 1), keys).fill_null(-1).to_numpy()
    views = pc.list_flatten(table[VIEWS]).to_numpy().reshape(-1, len(Opinion._fields))
    return np.vstack([views, Opinion()])[place]
