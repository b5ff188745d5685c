"""A table of episodes that were played elsewhere, as a log."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from socialtom.arrays import Bools
from socialtom.errors import InputError, one_of
from socialtom.files.tables import ColumnMapping, Source, Table, read_table
from socialtom.files.text import how_many
from socialtom.games.environment import EnvironmentGame
from socialtom.games.habits import idle_actions, possible_habits
from socialtom.games.imitation import can_learn, departs_from_plan, with_learned_partner
from socialtom.games.joint import PARTNER
from socialtom.games.stakes import SHARE_LEFT_OUT, doubts_of_rewards, without_share
from socialtom.logs.besides import BESIDES, HABITS
from socialtom.logs.log import SCHEMA, Log
from socialtom.scenes.encounter import SceneEpisode
from socialtom.scenes.episode_paths import Traced, Tracer
from socialtom.scenes.episode_replays import replayed
from socialtom.scenes.episode_rows import (
    OPTIONAL,
    REQUIRED,
    Recorded,
    episodes_in,
    places_among,
    refuse_changes,
    sightings_in,
)
from socialtom.scenes.scene import Scene
from socialtom.scenes.tables import Playable, tabulate
from socialtom.theory.rules import Rules, rho_grid

GAME = "game"  # the log's name for the encounter
SURE = 0.9  # of the partner's goal
MOST_HABITS = 40  # the tests of a verdict have room for 53 motives


def read_episodes(
    table: Source | Sequence[Source],
    game: Playable,
    *,
    partner_policy: str = "auto",
    actor_rewards: str = "own",
    columns: ColumnMapping | None = None,
) -> Log:
    """Read a table of episodes in a scene, a game or an environment, for `infer`.

    Parameters
    ----------
    table
        A file, a DataFrame or a list of them, with a row for each step: `episode`, `step`, and the
        names of the `actor` and the `partner`. It also has `actor_action` and `partner_action`, or
        the positions before the step. For an environment it has the actions and the `seed`.
        docs/episodes.md lists every column.
    game
        A `Scene`, a `Game`, or the result of `from_pettingzoo` or `tabulate`.
    partner_policy
        What actors expect of their partners: "planned" from the partner's rewards, or "learned"
        from the partners' moves in these episodes. "auto" keeps the plan unless those
        moves clearly depart from it.
    actor_rewards
        In an environment, "own" leaves out the actor's share in the partner's reward, so that one
        who works for its team helps. With "all", only what goes beyond that pay counts.
    columns
        From our names to the table's headers, as for `read_log`.

    Returns
    -------
    Log
        A row for each step at which the actor had a choice. Its `limits` say what was guessed.

    Example
    -------
    >>> import pandas as pd
    >>> from socialtom import scenes
    >>> table = pd.DataFrame({"episode": 1, "step": [0, 1], "actor": "ana", "partner": "ben"})
    >>> table = table.assign(actor_action="right", partner_action="stay")
    >>> read_episodes(table, scenes.Scene(map="a p . S")).agents
    ('ana', 'ben')
    """
    one_of("partner_policy", partner_policy, ("auto", "planned", "learned"))
    one_of("actor_rewards", actor_rewards, ("own", "all"))
    if hasattr(game, "possible_agents"):
        raise InputError("game: this is an environment. Give what from_pettingzoo makes of it.")
    given, tables = read_table(table, REQUIRED, OPTIONAL, columns=columns), tabulate(game)
    episodes = episodes_in(given)
    name = _name(table, given, len(episodes), tables.game)
    limits = []
    if is_environment := isinstance(tables.game, EnvironmentGame):
        tables, seen, doubts = replayed(given, tables, episodes)
        if actor_rewards == "own" and (unshared := without_share(tables)) is not tables:
            tables, limits = unshared, [SHARE_LEFT_OUT]
    else:
        seen, doubts = sightings_in(given, tables), []
    idle = idle_actions(tables)
    if is_environment:  # a log goes to other processes, without the user's code
        tables = replace(tables, game=None)
    goals = places_among(given, "partner_goal", "goal", tables.goals)
    tracer = Tracer(given, tables, seen)
    for episode in episodes:
        refuse_changes(given, "partner_goal", goals, episode)
    courses = [tracer.course(episode.rows, int(goals[episode.rows[0]])) for episode in episodes]

    if not any(course.moves for course in courses):
        raise InputError(f"{given.name}: no episode has a step: each is one row with no action.")

    counts = np.zeros((len(tables.goals), *tables.transitions.allowed[PARTNER].shape))
    for course in courses:
        for move in course.moves:
            counts[course.goal, move.state] += move.replies
    doubts += _guesses(courses)
    if partner_policy == "learned":
        tables = with_learned_partner(tables, counts)
    elif departs_from_plan(tables, counts):
        misfit = "The partners do not move as their plan predicts"
        if partner_policy == "auto" and can_learn(tables):
            tables = with_learned_partner(tables, counts)
            given = given.noting(f"{misfit}, so their policy was learned from the episodes.")
        else:
            doubts.append(f"{misfit}, so actors may expect other moves than the model supposes.")
    encounter = SceneEpisode(tables)
    decisions = _decisions(given, episodes, courses, encounter)
    habits = possible_habits(tables, idle, sorted({course.goal for course in courses}))
    decisions, rules = _with_habits(decisions, habits), Rules()
    if is_environment:
        visited = np.flatnonzero(counts[0].any(axis=1))
        doubts += doubts_of_rewards(tables, visited, rho_grid(rules.grids.rho)[-1])
    replace(given, sheet=replace(given.sheet, name=name)).doubting(*doubts).warn()
    log = Log.of(name, [decisions], rules, {GAME: encounter})
    return replace(log, notes=tuple(given.sheet.notes), limits=(*limits, *doubts))


def _name(source: Source | Sequence[Source], table: Table, n_episodes: int, game: object) -> str:
    """A file gives the log its name. A DataFrame has none, so the log says what it holds."""
    sources = source if isinstance(source, list | tuple) else [source]
    if not isinstance(sources[0], pd.DataFrame):
        return table.name
    if isinstance(game, EnvironmentGame):
        where = game.name
    elif isinstance(game, Scene):
        where = "a scene"
    else:
        where = "a game" if game is None else type(game).__name__
    return f"{how_many(n_episodes, 'episode')} in {where}"


def _decisions(
    table: Table, episodes: Sequence[Recorded], courses: Sequence[Traced], encounter: SceneEpisode
) -> pa.Table:
    """Each episode is one step of the log's time."""
    watching = table.lists("witnesses").to_pylist() if "witnesses" in table else [[]] * len(table)
    rows = []
    for time, (episode, course) in enumerate(zip(episodes, courses, strict=True), 1):
        states = encounter.logged_states(course.goal, [move.state for move in course.moves])
        for row, move, state in zip(episode.rows, course.moves, states, strict=False):
            if episode.actor in watching[row]:
                raise table.error(row, "witnesses", f'"{episode.actor}" is the actor.')
            if state is None:
                continue
            own, other = encounter.payoffs(state)
            rows.append(
                {
                    "event": episode.event,
                    "step": time,
                    "actor": episode.actor,
                    "partner": episode.partner,
                    "actor_payoff": own,
                    "partner_payoff": other,
                    "chosen": move.action,
                    "witnesses": list(dict.fromkeys(watching[row])),
                    "scene": GAME,
                    "state": state,
                }
            )
    if not rows:
        raise InputError(f"{table.name}: in no episode does the actor have a choice to make.")
    return pa.Table.from_pylist(rows, SCHEMA)


def _with_habits(decisions: pa.Table, habits: Bools) -> pa.Table:
    """Of many actions, only those that were taken most often count as habits."""
    taken = np.bincount(decisions["chosen"].to_numpy(), minlength=len(habits)) * habits
    kept = np.argsort(-taken, kind="stable")[: min(np.count_nonzero(taken), MOST_HABITS)]
    numbers = np.zeros(len(habits), int)
    numbers[kept] = np.arange(1, len(kept) + 1)
    field = BESIDES.field(HABITS)
    column = pa.repeat(pa.scalar(numbers.tolist(), field.type), len(decisions))
    return decisions.append_column(field, column)


def _guesses(courses: Sequence[Traced]) -> list[str]:
    found, moves = [], [move for course in courses for move in course.moves]
    if n_guessed := sum(move.is_guess for move in moves):
        found.append(
            f"In {n_guessed:,} of {len(moves):,} steps, actions with different effects would have "
            "looked the same, and the likeliest was taken. The column actor_action would settle it."
        )
    if n_unsure := sum(course.goal_chance < SURE for course in courses):
        found.append(
            f"In {n_unsure:,} of {len(courses):,} episodes, no goal of the partner is {SURE:.0%} "
            "sure, and the likeliest was taken. The column partner_goal would settle it."
        )
    return found
