"""From what a table shows of an episode to its way through a game's tables.

A forward pass keeps the transitions that fit each row, and a backward pass those that also lead
on to the last. What is then still open (the partner's goal, an action that left no trace, whether
a box is held) is settled by the likeliest way, with all the actor's actions equally likely. So no
guess about the actor's mind enters the log.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from socialtom.arrays import Floats, Ints
from socialtom.errors import InputError
from socialtom.files.tables import Table
from socialtom.games.joint import ACTOR, PARTNER, Tables
from socialtom.games.social import partner_log_policy
from socialtom.planning.hidden import entries_of
from socialtom.scenes.episode_rows import ACTIONS, UNSEEN, Sightings, pieces_of
from socialtom.scenes.scene import Scene

_LEAST_CHANCE = 1e-3  # of a partner's action: real ones do what no plan would


class TracedStep(NamedTuple):
    """One step of an episode."""

    state: int
    action: int  # the actor's
    replies: Floats  # (n_partner_actions,) the chance that the partner took each
    is_guess: bool  # an action with other effects would have looked the same


class Traced(NamedTuple):
    """How an episode went."""

    goal: int
    goal_chance: float
    moves: list[TracedStep]


class _Entries(NamedTuple):
    """The entries that may have made one step, and the state that each leaves."""

    origin: Ints
    entry: Ints


@dataclass(frozen=True)
class Tracer:
    """Follows the episodes of one table."""

    table: Table
    tables: Tables
    seen: Sightings

    def course(self, rows: Ints, goal: int) -> Traced:
        """`goal` may be UNSEEN."""
        steps = self._links(rows)
        goals = range(len(self.tables.goals)) if goal == UNSEEN else [goal]
        ended = {
            each: [self.tables.over[each, links.origin].all() for links in steps] for each in goals
        }
        found = {each: self._likeliest(steps, each) for each in goals if not any(ended[each])}
        if not found:
            row = rows[max(flags.index(True) for flags in ended.values())]
            raise self.table.error(row, None, "the game is over here, but the episode goes on.")
        best = max(found, key=lambda each: found[each][0])
        total = sum(np.exp(score - found[best][0]) for score, _ in found.values())
        return Traced(best, 1 / total, found[best][1])

    def _links(self, rows: Ints) -> list[_Entries]:
        transitions, actions = self.tables.transitions, self.seen.actions
        starts = np.arange(transitions.n_starts)
        states = starts[self._fits(starts, rows[0])]
        if not len(states):
            cause = f"the game does not start {self._shown(rows[0])}."
            raise self.table.error(rows[0], None, cause)
        steps = []
        for k, row in enumerate(rows):
            is_last = k == len(rows) - 1
            if is_last and actions[row, ACTOR] == UNSEEN:
                break
            owner, entry = entries_of(transitions.entry_start, states)
            if not len(entry):
                raise self.table.error(row, None, "the game is over here, but the episode goes on.")
            fits = np.ones(len(entry), bool)
            for agent in np.flatnonzero(actions[row] != UNSEEN):
                fits &= transitions.action[agent, entry] == actions[row, agent]
                if not fits.any():
                    cause = f"{self.table.quote(row, ACTIONS[agent])} is not on offer here."
                    raise self.table.error(row, ACTIONS[agent], cause)
            if not is_last:
                options = transitions.successor[entry[fits]]
                fits &= self._fits(transitions.successor[entry], rows[k + 1])
                if not fits.any():
                    raise self._impossible(row, rows[k + 1], options)
            steps.append(_Entries(states[owner[fits]], entry[fits]))
            states = np.unique(transitions.successor[entry[fits]]).astype(np.int64)
        for k in range(len(steps) - 2, -1, -1):
            leads_on = np.isin(transitions.successor[steps[k].entry], steps[k + 1].origin)
            steps[k] = _Entries(steps[k].origin[leads_on], steps[k].entry[leads_on])
        for row, links in zip(rows, steps, strict=False):
            self._require_one_state(row, links.origin)
        return steps

    def _fits(self, states: Ints, row: int) -> np.ndarray:
        shown = self.tables.transitions.states[states][:, self.seen.columns]
        return (shown == self.seen.states[row]).all(axis=1)

    def _require_one_state(self, row: int, states: Ints) -> None:
        if states.min() == states.max():
            return
        if not isinstance(scene := self.tables.game, Scene):
            cause = 'the actions do not settle the state by this row. Add the column "state".'
            raise self.table.error(row, None, cause)
        differs = np.ptp(self.tables.transitions.states[states], axis=0) > 0
        for piece, columns in pieces_of(scene).items():
            if differs[columns].any():
                cause = f"the table does not settle where the {piece} is by this row."
                fix = f"Add the columns {piece}_row and {piece}_column."
                raise self.table.error(row, None, f"{cause} {fix}")

    def _likeliest(self, steps: Sequence[_Entries], goal: int) -> tuple[float, list[TracedStep]]:
        """Viterbi's algorithm, with the partner's action summed out of each step."""
        transitions = self.tables.transitions
        policy = partner_log_policy(self.tables, goal, self.tables.minds)
        best: dict[int, tuple[float, list[TracedStep]]] = defaultdict(lambda: (0.0, []))
        for k, (origin, entry) in enumerate(steps):
            action, reply = transitions.action[:, entry]
            chance = (np.exp(policy[origin, reply]) + _LEAST_CHANCE) * transitions.probability[
                entry
            ]
            # Where the last step led does not matter.
            after = transitions.successor[entry] if k < len(steps) - 1 else np.zeros_like(entry)
            ways: dict[tuple[int, int, int], Floats] = defaultdict(
                lambda: np.zeros(policy.shape[1])
            )
            for way in zip(
                origin.tolist(), action.tolist(), after.tolist(), reply, chance, strict=True
            ):
                ways[way[:3]][way[3]] += way[4]
            following: dict[int, tuple[float, list[TracedStep]]] = {}
            for (state, own, reached), replies in sorted(ways.items()):
                score = best[state][0] + np.log(replies.sum())
                if reached not in following or score > following[reached][0] + 1e-9:
                    rivals = {other for at, other, _ in ways if at == state} - {own}
                    is_guess = any(
                        self._effects(state, a) != self._effects(state, own) for a in rivals
                    )
                    move = TracedStep(state, own, replies / replies.sum(), is_guess)
                    following[reached] = score, [*best[state][1], move]
            best = following
        return best[0]

    def _effects(self, state: int, action: int) -> set[tuple[int, int, float]]:
        ways = self.tables.transitions.steps(state)
        ways = ways.where(ways.actions[:, ACTOR] == action)
        return set(zip(ways.actions[:, PARTNER], ways.states, ways.probability, strict=True))

    def _pieces(self, row: int) -> dict[str, str]:
        """Where a row of a scene's table puts each kind of piece."""
        scene, shown = (
            self.tables.game,
            dict(zip(self.seen.columns, self.seen.states[row], strict=True)),
        )
        return {
            piece: " and ".join(str(scene.grid.cell(int(shown[column]))) for column in columns)
            for piece, columns in pieces_of(scene).items()
            if columns[0] in shown
        }

    def _shown(self, row: int) -> str:
        if not isinstance(self.tables.game, Scene):
            return f"in the state {tuple(self.seen.states[row].tolist())}"
        return "with " + ", ".join(f"the {p} at {at}" for p, at in self._pieces(row).items())

    def _impossible(self, before: int, row: int, options: Ints) -> InputError:
        given = (self.seen.actions[before] != UNSEEN).any()
        how = f"by the actions on {self.table.place(before)}" if given else "in one step"
        if isinstance(scene := self.tables.game, Scene):
            reached = self.tables.transitions.states[options]
            for piece, there in self._pieces(row).items():
                columns = pieces_of(scene)[piece]
                shown = self.seen.states[row, [self.seen.columns.index(c) for c in columns]]
                reached = reached[(reached[:, columns] == shown).all(axis=1)]
                if not len(reached):
                    cause = f"the {piece} cannot go from {self._pieces(before)[piece]} to {there}"
                    return self.table.error(row, None, f"{cause} {how}.")
        here, after = (tuple(self.seen.states[each].tolist()) for each in (before, row))
        return self.table.error(row, None, f"the game cannot go from {here} to {after} {how}.")
