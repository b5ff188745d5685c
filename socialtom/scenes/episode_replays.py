"""The states of episodes in an environment, found by playing each again from its seed."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from socialtom.arrays import Floats, Ints
from socialtom.errors import InputError
from socialtom.files.tables import Table
from socialtom.games.copies import seeded_globals
from socialtom.games.environment import EnvironmentGame
from socialtom.games.game import game_tables
from socialtom.games.joint import Tables
from socialtom.games.parallel_env import Pair, Situation
from socialtom.scenes.episode_rows import (
    ACTIONS,
    REWARDS,
    UNSEEN,
    Recorded,
    Sightings,
    actions_in,
    refuse_changes,
    whole_numbers,
)

_OTHER_SEED = "Was the episode played with this seed, in this environment?"
_PAID_BY_CLOCK = (
    "The rewards change when time runs out. The state holds no count of steps, so plans leave that "
    "out. If it matters to the players, put the count in the state."
)


class _Replayed(NamedTuple):
    situations: list[Situation]  # at the start, and after each step
    pairs: list[Pair]
    fault: InputError | None  # that stopped it


def replayed(
    table: Table, tables: Tables, episodes: Sequence[Recorded]
) -> tuple[Tables, Sightings, list[str]]:
    """The tables with anything that exploring had missed, what the rows show, and any doubt."""
    table.require("seed", *ACTIONS)
    game: EnvironmentGame = tables.game
    seeds, actions = whole_numbers(table, "seed"), actions_in(table, tables)
    table.refuse(seeds < 0, "seed", "{value} is negative.")
    rewards = np.full((len(table), 2), np.nan)
    for agent, column in enumerate(REWARDS):
        if column in table:
            rewards[:, agent] = table.numbers(column, allow_empty=True)
    for episode in episodes:
        refuse_changes(table, "seed", seeds, episode)

    # Two plays, with other global random numbers, show whether the seed alone decides an episode.
    plays, replayer = [], _EnvironmentReplayer(table, game, game.make_env(), actions, rewards)
    for noise in range(2):
        with seeded_globals(noise):
            plays.append([replayer.play(each.rows, int(seeds[each.rows[0]])) for each in episodes])
    for episode, once, again in zip(episodes, *plays, strict=True):
        for row, one, other in zip(episode.rows, once.situations, again.situations, strict=False):
            if one != other:
                raise table.error(
                    row,
                    "seed",
                    f"{seeds[row]} does not reproduce the episode: here one replay stood in "
                    f"{one.seen!r:.60} and another in {other.seen!r:.60}. The environment must "
                    "take all its random numbers from the seed that reset() is given.",
                )
    situations: dict[int, Situation] = {}
    played = []
    for episode, (met, pairs, fault) in zip(episodes, plays[0], strict=True):
        if fault:
            raise fault
        situations |= zip(episode.rows.tolist(), met, strict=False)
        actions[episode.rows[: len(pairs)]] = np.reshape(pairs, (-1, 2))
        first = episode.rows[0]
        played.append((table.sheet.places.full(first), int(seeds[first]), pairs))
    grown = game.including(played)
    states = np.array([grown.state_of(situations[row]) for row in range(len(table))])
    doubts = [_PAID_BY_CLOCK] if grown.pays_at_truncation(played) else []
    return tables if grown is game else game_tables(grown), Sightings([0], states, actions), doubts


class _EnvironmentReplayer:
    def __init__(
        self, table: Table, game: EnvironmentGame, env: Any, actions: Ints, rewards: Floats
    ) -> None:
        self._table, self._roles, self._env = table, game.roles, env
        self._actions, self._rewards = actions, rewards

    def play(self, rows: Ints, seed: int) -> _Replayed:
        situations, pairs, ended = [self._roles.reset(self._env, seed)], [], False
        try:
            for row in rows[:-1] if (self._actions[rows[-1]] == UNSEEN).all() else rows:
                if ended:
                    cause = f"with the seed {seed}, the episode is over before this row."
                    raise self._table.error(row, None, f"{cause} {_OTHER_SEED}")
                now = situations[-1]
                pairs.append(pair := (self._action(row, 0, now), self._action(row, 1, now)))
                stepped = self._roles.step(self._env, now, pair)
                situations.append(stepped.after)
                self._check_rewards(row, seed, stepped.rewards)
                ended = stepped.ended
        except InputError as fault:
            return _Replayed(situations, pairs, fault)
        return _Replayed(situations, pairs, None)

    def _check_rewards(self, row: int, seed: int, rewards: Sequence[float]) -> None:
        for column, given, paid in zip(REWARDS, self._rewards[row], rewards, strict=True):
            if abs(given - paid) > 0.005 + 1e-6 * abs(paid):  # a table may round to hundredths
                cause = f"with the seed {seed}, this step pays {paid:g}, not {given:g}."
                raise self._table.error(row, column, f"{cause} {_OTHER_SEED}")

    def _action(self, row: int, agent: int, now: Situation) -> int:
        action, column = int(self._actions[row, agent]), ACTIONS[agent]
        if not now.moving[agent]:
            if now.playing[agent] and action > 0:
                cause = "it is the other's turn. Give each turn a row, and leave this cell empty."
                raise self._table.error(row, column, f"{cause} {_OTHER_SEED}")
            return 0
        if action == UNSEEN:
            cause = f'the cell is empty, and "{self._roles.agents[agent]}" needs an action here.'
            if all(now.moving):
                cause += " In this environment a row holds the moves of both."
            raise self._table.error(row, column, cause)
        if action not in now.offered[agent]:
            cause = f"{self._table.quote(row, column)} is masked in the state {now.seen!r:.60}."
            raise self._table.error(row, column, f"{cause} {_OTHER_SEED}")
        return action
