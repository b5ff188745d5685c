"""Planning in a large scene, over only the states that matter to one episode.

An *arrangement* is a state less the partner and the turn: where the actor, the boulders and the
boxes are. The *envelope* is a set of arrangements. Within it the partner may be anywhere, and the
actor may not leave it, so the scene becomes a smaller game that is solved exactly. A partner who
expects a random actor allows for its stepping out, and takes it to be gone from then on. Were it
thought to stay within, a narrow envelope would make it seem bent on whatever lies along it.

Each goal of the partner has its own rounds. In each, a few trial motives are planned for. The next
envelope keeps what their plans visit, and fills up with whole ways to change the partner's route
and with the nearest arrangements that the last did not try. A round goes to the goal whose values
are moving most, until none are. The final envelope joins what the goals kept. This follows the
envelopes of Dean, Kaelbling, Kirman and Nicholson (1995).
"""

import math
import warnings
from collections.abc import Mapping, Sequence, Set
from dataclasses import replace
from itertools import product

import numpy as np

from socialtom.arrays import Ints
from socialtom.errors import InferenceWarning, InputError
from socialtom.games.joint import ACTOR, MAX_ENTRIES, MAX_STATES, Approximation, State, Tables
from socialtom.games.minds import Motive
from socialtom.planning.cache import Cache
from socialtom.progress import Progress
from socialtom.scenes.arrangements import Arrangements, arrangements_of
from socialtom.scenes.interventions import Interventions
from socialtom.scenes.scene import Scene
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
from socialtom.scenes.trials import Trial, posterior_of, trial_motives, try_motives, unrest

# Of `max_transitions`, in each goal's first rounds. Later rounds and the end take the last.
SHARES = (1 / 8, 1 / 4, 1 / 2, 3 / 4)
MAX_ROUNDS = 10  # for each goal, on average
KEPT, KEPT_AT_LAST = 0.6, 0.9  # the most of an envelope that goes to what plans have visited
FAR, LEAST_FAR = 1 / 3, 64  # of the rest, and in arrangements: for ways to change the route
LEAST_LAYOUTS = 4  # of boulders and boxes, whose every cell for the actor an envelope must fit
MAX_SEARCHED = 500_000  # arrangements, for those ways
TRIAL_TOLERANCE, TOLERANCE = 0.1, 1e-3  # of values, while the envelope grows and then in it
TOLERATED_CHANGE = 0.02
SIMULATED_TRANSITIONS = 1_000_000
# An arrangement's distance from the episode, in moves, decides whether it is in the envelope.
HEAD_START = 1.0  # of those seen, over those that a plan is sure to visit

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
        checked = f"Others gave probabilities that differ by {rough.change:.2f}"
        checked = "Those are too few to check" if math.isnan(rough.change) else checked
        warnings.warn(
            f"This scene was planned over the {rough.n_states:,} states that matter most. "
            f"{checked}, so more may change the result: raise the scene's max_transitions, or "
            "shrink the map.",
            InferenceWarning,
            stacklevel=5,
        )


def tables_around(
    scene: Scene, states: Sequence[State], motive: Motive | None = None, goal: str | None = None
) -> Tables:
    """Tables that hold `states`, and as much of what matters to them as the scene allows.

    They serve an observer, or else one actor with `motive`, who may know the partner's `goal`.
    """
    seen = np.array(states, np.int32)
    key = scene.model_dump_json(), seen.tobytes(), motive, goal
    return TABLES.get(key, lambda: _grow(scene, seen, motive, goal))


def tables_from(scene: Scene, begun: Ints) -> Tables | None:
    """The tables of all that can follow `begun`, or None if that is more than the scene allows."""
    most = min(int(scene.max_transitions / _branching(scene)), MAX_STATES)
    found = search(scene, begun, 2048, most)
    return None if found is None else with_rewards(scene, found)


def _branching(scene: Scene) -> float:
    """About how many transitions leave a state."""
    actor, partner = (9 if agent.fails else 5 for agent in (scene.actor, scene.partner))
    return (actor + partner) / 2 if scene.turns == "alternating" else actor * partner


class _Envelopes:
    """Chooses envelopes around the states `seen`, and builds their tables."""

    def __init__(self, scene: Scene, seen: Ints) -> None:
        self.scene, self.begun, self.graph = scene, np.unique(seen, axis=0), Arrangements(scene)
        self.origins = dict.fromkeys(arrangements_of(seen), -HEAD_START)
        last = np.array(arrangements_of(seen)[-1])
        self.fewest = [*self.graph.surroundings(self.origins), *self.graph.walks(last)]
        self.aims = Interventions(self.graph, seen, min(scene.max_transitions // 16, MAX_SEARCHED))
        turns = scene.turns_per_round * (scene.time_limit or 1)
        self.states_each = len(scene.grid.floor) * turns
        self.transitions_each = _branching(scene) * self.states_each  # until it has been measured

    def leaves_room(self, envelope: Set[State]) -> bool:
        """Whether rounds of this size can try enough. If not, they agree however wrong they are."""
        needed = self.graph.chosen(self.fewest, (), 0)
        return len(envelope) >= max(1.5 * len(needed), LEAST_LAYOUTS * len(self.scene.grid.floor))

    def tables(
        self,
        goals: tuple[str, ...],
        share: float,
        likely: Mapping[State, float],
        kept: float,
        tried: Set[State] = frozenset(),
    ) -> tuple[Tables, set[State]]:
        """The tables for `goals` with about a `share` of the transitions, and their envelope."""
        graph, sources = self.graph, {**likely, **self.origins}
        scene = self.scene.model_copy(update={"partner": self.scene.partner.replace(goals=goals)})
        count, found = int(share * scene.max_transitions / self.transitions_each), None
        while found is None:
            planned = sorted(likely, key=likely.__getitem__)[: int(kept * count)]
            envelope = graph.chosen(self.fewest, planned, count)
            far = max(int(FAR * (count - len(envelope))), min(LEAST_FAR, count // 3))
            envelope = graph.chosen(envelope, self.aims.ways(goals, sources), len(envelope) + far)
            envelope = graph.chosen(envelope, graph.nearest(sources, tried), count)
            guess = 2 * len(envelope) * self.states_each  # some lie outside
            # The smallest envelope may pass the scene's own limit.
            room = scene.max_transitions if count else MAX_ENTRIES
            bounds, most = np.array(envelope, np.int32), min(4 * guess, MAX_STATES)
            found = search(scene, self.begun, guess, most, envelope=bounds, max_entries=room)
            if found is None and not count:
                refuse(scene, None)
            count = count * 3 // 4 if count > len(self.fewest) else 0
        self.transitions_each = max(len(found.successor) / len(envelope), 1.0)
        return replace(with_rewards(scene, found), tolerance=TRIAL_TOLERANCE), set(envelope)


def _grow(scene: Scene, seen: Ints, motive: Motive | None, goal: str | None) -> Tables:
    if scene.has_second and (whole := tables_from(scene, np.unique(seen, axis=0))):
        return whole
    envelopes, goals = _Envelopes(scene, seen), scene.partner_goals
    motives = trial_motives(scene) if motive is None else (motive,)
    before, latest = _settle(envelopes, seen, motives, goals if goal is None else (goal,))
    likely: dict[State, float] = {}
    for trial in latest:
        likely |= {key: min(far, likely.get(key, far)) for key, far in trial.likely.items()}
    tables, envelope = envelopes.tables(goals, SHARES[-1], likely, KEPT_AT_LAST)
    moves = envelopes.graph.radius(envelopes.origins, envelope)
    if moves is None:
        return replace(tables, game=scene, tolerance=Tables.tolerance)
    change = math.nan
    if motive is None and envelopes.leaves_room(envelope):
        joined = [try_motives(tables, each, seen, motives) for each in range(len(goals))]
        change = _change(before, latest, joined)
    rough = Approximation(tables.transitions.n_states, moves, change)
    return replace(tables, game=scene, approximation=rough, tolerance=TOLERANCE)


def _settle(
    envelopes: _Envelopes, seen: Ints, motives: Sequence[Motive], goals: tuple[str, ...]
) -> tuple[list[Trial], list[Trial]]:
    """Plan in rounds until the trials settle. Returns each goal's last but one, and its last."""
    before: dict[str, Trial] = {}
    latest: dict[str, Trial] = {}
    tried: dict[str, Set[State]] = dict.fromkeys(goals, frozenset())

    def plan(goal: str, share: float) -> None:
        likely = latest[goal].likely if goal in latest else {}
        # A smaller envelope is too small to spare the arrangements that lie nearest.
        passed_over = tried[goal] if share == SHARES[-1] else frozenset()
        tables, tried[goal] = envelopes.tables((goal,), share, likely, KEPT, passed_over)
        rivals = [trial for name, trial in latest.items() if name != goal]
        trial = try_motives(tables, 0, seen, motives, rivals)
        before[goal], latest[goal] = latest.get(goal, trial), trial

    with Progress("finding the states that matter", None, "round") as progress:
        for share, goal in product(SHARES, goals):
            plan(goal, share)
            progress.advance()
        for _ in range((MAX_ROUNDS - len(SHARES)) * len(goals)):
            moving = unrest(list(before.values()), list(latest.values()))
            if moving.max() <= 1:
                break
            plan(goals[moving.argmax()], SHARES[-1])
            progress.advance()
    return list(before.values()), list(latest.values())


def _change(before: list[Trial], latest: list[Trial], joined: list[Trial]) -> float:
    """How far the final posterior is from the last two, or NaN if that would mislead."""
    earlier = np.array([posterior_of(before), posterior_of(latest)])
    change = float(np.abs(posterior_of(joined) - earlier).max())
    ran_out = unrest(before, latest).max() > 1
    return math.nan if ran_out and change <= TOLERATED_CHANGE else change
