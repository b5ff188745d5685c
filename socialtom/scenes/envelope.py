"""Planning in a large scene, over only the states that matter to one episode.

An *arrangement* is a state less the partner and the turn: where the actor, the boulders and the
boxes are. The *envelope* is a set of arrangements. Within it the partner may be anywhere, and an
action that would leave it does nothing, so the scene becomes a smaller game that is solved exactly.

The first envelope holds the arrangements that are fewest moves from those seen. It also holds the
quickest ways to change the partner's route, however far. A few trial motives are planned for in it.
The next is twice the size, and also surrounds the arrangements that those plans are likely to pass
through, so that a plan can grow by several moves in each round. This follows the
envelopes of Dean, Kaelbling, Kirman and Nicholson (1995).
"""

import math
import warnings
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, pairwise

import numpy as np

from socialtom.arrays import Floats, Ints
from socialtom.errors import InferenceWarning, InputError
from socialtom.games import social
from socialtom.games.joint import ACTOR, MAX_ENTRIES, MAX_STATES, Approximation, State, Tables
from socialtom.games.minds import Motive
from socialtom.games.responses import side_of, step_fit
from socialtom.planning.cache import Cache
from socialtom.planning.rows import visits
from socialtom.progress import Progress
from socialtom.scenes.arrangements import Arrangements, arrangements_of
from socialtom.scenes.scene import HELD, THINGS, Scene
from socialtom.scenes.steps import n_possible
from socialtom.scenes.tables import (
    TABLES,
    Playable,
    estimate_states,
    refuse,
    search,
    tabulate,
    with_rewards,
)
from socialtom.theory.choice import log_policy, log_total, normalise

# Of `max_transitions`, in each round. Together they hold about as many.
SHARES = (1 / 16, 1 / 8, 1 / 4, 1 / 2)
TRIAL_RHO = (-1.0, -0.3, 0.3, 1.0)
TRIAL_BETA = 2.0
TRIAL_TOLERANCE, TOLERANCE = 0.1, 1e-3  # of values, while the envelope grows and then in it
TOLERATED_CHANGE = 0.02
SIMULATED_TRANSITIONS = 1_000_000
# An arrangement's distance from the episode, in moves, decides whether it is in the envelope.
HEAD_START = 1.0  # of those seen, over those that a plan is sure to visit
MOVES_PER_NAT = 0.5  # added for the improbability of a visit
MAX_SOURCES = 4  # of the states seen, from which interventions are sought
LEAST_VISITS = 1e-5

_SIZES: Cache[float] = Cache(1, lambda _: 0)


def tables_for(game: Playable, states: Sequence[State]) -> Tables:
    """The tables in which to read `states`: all of `game`, or else the part around them."""
    if not isinstance(game, Scene) or not is_large(game):
        return tabulate(game)
    # The tables are made for what is possible, so that the first step that is not can be named.
    possible = states[: n_possible(game, states)]
    if not possible:
        raise InputError(f"step 0: a large scene is read from a start, and {states[0]} is not one.")
    tables = tables_around(game, possible)
    warn_if_rough(tables)
    return tables


def for_simulation(scene: Scene, start: State) -> Playable:
    """`scene`, or if it is large a small part around `start`, in which to play many episodes."""
    if not (scene.has_second or is_large(scene)):
        return scene
    smaller = scene.replace(max_transitions=min(scene.max_transitions, SIMULATED_TRANSITIONS))
    return smaller if scene.has_second else tables_around(smaller, [start])


def is_large(scene: Scene) -> bool:
    """Whether `scene` has boulders or boxes, and more transitions than it allows itself."""
    if scene.has_second or not scene.n_boulders + scene.n_boxes:
        return False
    n_states = _SIZES.get(scene.model_dump_json(), lambda: estimate_states(scene) or math.inf)
    return n_states > min(MAX_STATES, scene.max_transitions / _branching(scene))


def is_near_edge(tables: Tables, state: State) -> bool:
    """Whether `tables` leave out any of the surroundings of `state`."""
    if tables.approximation is None:
        return False
    seen = np.array([state], np.int32)
    near = Arrangements(tables.game).surroundings(arrangements_of(seen))
    held = tables.transitions.states
    held = held[np.isin(held[:, ACTOR], [here[ACTOR] for here in near])]
    return not set(near) <= set(arrangements_of(held))


def warn_if_rough(tables: Tables) -> None:
    rough = tables.approximation
    if rough is not None and not rough.change <= TOLERATED_CHANGE:
        checked = f"Fewer gave probabilities that differ by {rough.change:.2f}"
        checked = "Those are too few to check" if math.isnan(rough.change) else checked
        warnings.warn(
            f"This scene was planned over the {rough.n_states:,} states nearest to the episode. "
            f"{checked}, so more may change the result: raise the scene's max_transitions, or "
            "shrink the map.",
            InferenceWarning,
            stacklevel=5,
        )


def tables_around(
    scene: Scene, states: Sequence[State], motives: Sequence[Motive] | None = None
) -> Tables:
    """Tables that hold `states`, and as much of what matters to them as the scene allows.

    What matters is judged by the plans of `motives`, by default a spread of them.
    """
    trials = _trial_motives(scene) if motives is None else tuple(motives)
    seen = np.array(states, np.int32)
    key = scene.model_dump_json(), seen.tobytes(), trials
    return TABLES.get(key, lambda: _grow(scene, seen, trials))


def tables_from(scene: Scene, begun: Ints) -> Tables | None:
    """The tables of all that can follow `begun`, or None if that is more than the scene allows."""
    most = min(int(scene.max_transitions / _branching(scene)), MAX_STATES)
    found = search(scene, begun, 2048, most)
    return None if found is None else with_rewards(scene, found)


def _trial_motives(scene: Scene) -> tuple[Motive, ...]:
    wanting = (Motive(goal=name, reward=1.5, reach=2.5) for name in scene.actor_goals)
    return (*map(Motive, TRIAL_RHO), *wanting)


def _branching(scene: Scene) -> float:
    """About how many transitions leave a state."""
    actor, partner = (9 if agent.fails else 5 for agent in (scene.actor, scene.partner))
    return (actor + partner) / 2 if scene.turns == "alternating" else actor * partner


def _grow(scene: Scene, seen: Ints, motives: Sequence[Motive]) -> Tables:
    begun = np.unique(seen, axis=0)
    if scene.has_second and (whole := tables_from(scene, begun)):
        return whole
    graph = Arrangements(scene)
    origins = dict.fromkeys(arrangements_of(seen), -HEAD_START)
    last = np.array(arrangements_of(seen)[-1], np.int32)
    ways = (graph.walk(last, cells) for cells in scene.object_cells.values() if not last[HELD])
    fewest = [*graph.surroundings(origins), *chain.from_iterable(ways)]
    changes = np.unique(seen[:, THINGS:], axis=0, return_index=True)[1]
    sources = np.unique([*changes, len(seen) - 1])
    sources = np.unique(sources[np.linspace(0, len(sources) - 1, MAX_SOURCES).round().astype(int)])
    tried = dict.fromkeys(way for state in seen[sources] for way in graph.interventions(state))
    each = (
        _branching(scene) * len(scene.grid.floor) * scene.turns_per_round * (scene.time_limit or 1)
    )
    likely: dict[State, float] = {}
    rounds = []
    with Progress("finding the states that matter", len(SHARES), "round") as progress:
        for share in SHARES:
            found, count = None, int(share * scene.max_transitions / each)
            while found is None:
                nearest = graph.nearest(likely | origins, count)
                extra = list(tried) if share in SHARES[:2] else []
                planned = sorted(likely, key=likely.__getitem__)[: count * 3 // 4]
                envelope = graph.chosen(fewest, [*planned, *nearest], count)
                envelope = graph.chosen(envelope, extra, len(envelope) + 2 * count)
                bounds = np.array(envelope, np.int32)
                room = int(scene.max_transitions * SHARES[-1] * 9 / 8)
                if not count:  # the smallest envelope may pass the scene's own limit
                    room = max(room, MAX_ENTRIES)
                found = search(
                    scene, begun, MAX_STATES, MAX_STATES, envelope=bounds, max_entries=room
                )
                if found is None and not count:
                    refuse(scene, None)
                count = count * 3 // 4 if count > len(fewest) else 0
            tables = replace(with_rewards(scene, found), tolerance=TRIAL_TOLERANCE)
            each = np.float64(max(len(found.successor) / len(envelope), 1.0))
            del found
            posterior, visited = _try_motives(tables, seen, motives)
            rounds.append((len(envelope), posterior))
            moves = graph.radius(origins, set(envelope))
            if moves is None:
                return replace(tables, tolerance=Tables.tolerance)
            likely = _distances(tables, visited)
            progress.advance()
            if share != SHARES[-1]:
                del tables
    smaller = [earlier for size, earlier in rounds if size <= 2 / 3 * len(envelope)]
    change = float(np.abs(posterior - smaller[-1]).max()) if smaller else math.nan
    rough = Approximation(tables.transitions.n_states, moves or 0, change)
    return replace(tables, approximation=rough, tolerance=TOLERANCE)


def _try_motives(tables: Tables, seen: Ints, motives: Sequence[Motive]) -> tuple[Floats, Floats]:
    """The posterior over `motives` by step, and the most visits that any pays to each state."""
    transitions, minds = tables.transitions, tables.minds.replace(level=1)
    states = transitions.index(seen)
    ways = [transitions.steps(*step) for step in pairwise(states)]
    weights, object_goals = social.weights_of(motives, minds)
    visited = np.zeros(transitions.n_states)
    log_joint = np.zeros((len(tables.goals), len(motives), len(states)))
    for goal in range(len(tables.goals)):
        replies = social.plan_partner(tables, goal, minds)
        side = side_of(tables, ACTOR, goal, np.exp(replies), social.actor_rewards(tables, goal))
        side = social.with_objects(side, tables, goal, object_goals)
        process = side.process
        plan = side.best_response(weights, cache=False)
        q_values = plan.q_values()
        fit = step_fit(tables, goal, states[:-1], ways, replies[states[:-1]])
        steps = log_total(log_policy(q_values[:, states[:-1]], TRIAL_BETA) + fit)[..., 0]
        # A step of the other actor, or of a partner who has arrived, tells nothing here.
        log_joint[goal, :, 1:] = np.where(np.isfinite(steps), steps, -50.0).cumsum(axis=1)
        # Every first action counts, since the observer weighs each against the one taken.
        rows = process.row_start, process.successor, process.probability
        first = np.zeros(transitions.n_states)
        for state in states:
            span = slice(*process.row_start[process.n_actions * np.array([state, state + 1])])
            np.maximum.at(first, process.successor[span], process.probability[span])
        for policy in q_values.argmax(axis=2):
            followed = visits(rows, policy, first.copy(), 40, LEAST_VISITS / 10)
            np.maximum(visited, followed, out=visited)
    return np.exp(normalise(log_joint, (0, 1))).sum(axis=0), visited


def _distances(tables: Tables, visited: Floats) -> dict[State, float]:
    """The arrangements that plans visit, each at a distance that grows with its improbability."""
    totals: dict[State, float] = {}
    often = np.flatnonzero(visited)
    for key, count in zip(
        arrangements_of(tables.transitions.states[often]), visited[often].tolist(), strict=True
    ):
        totals[key] = totals.get(key, 0.0) + count
    return {
        key: -MOVES_PER_NAT * math.log(min(total, 1.0))
        for key, total in totals.items()
        if total > LEAST_VISITS
    }
