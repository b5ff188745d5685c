"""A search compiled to a hidden process."""

import itertools
import math
from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy import sparse

from socialtom.arrays import Floats, Ints
from socialtom.beliefs.search import ACTIONS, TAKE, Search
from socialtom.errors import InputError
from socialtom.planning.hidden import HiddenProcess, Outcomes, entries_of

MAX_PERCEPTS = 1_000_000  # over every cell and world
UNSEEN = -1
# The weight of a world that an agent thinks impossible. Bayes' rule has no answer for an agent who
# sees what it had ruled out; with this, it believes its eyes.
DOUBT = 1e-12


class SearchTables:
    """States are `place * n_worlds + world`, and then one for a search that is over.

    The places are the floor cells in reading order, then an entrance for each start. Any action
    leads from an entrance to its start at no cost, which gives the agent its first look. The
    features are the taking of each of `search.things`, then the cost.
    """

    def __init__(self, search: Search) -> None:
        self.search, grid = search, search.grid
        self.n_worlds = len(search.worlds)
        floor = grid.floor
        self.cells = [grid.cell(number) for number in floor.tolist()]
        self.number = {cell: index for index, cell in enumerate(self.cells)}
        self.finished = len(floor) + len(search.starts)  # the place of the last state
        self.n_states = self.finished * self.n_worlds + 1

        spots, things = search.spots, search.things
        held = {spot: [world.get(spot) for world in search.worlds.values()] for spot in spots}
        # Only spots whose contents are in question are worth a look.
        self.in_question = [spot for spot in spots if len(set(held[spot])) > 1]
        self.contents = np.array(  # (n_in_question, n_worlds), numbered apart for each spot
            [
                [list(dict.fromkeys(held[spot])).index(thing) for thing in held[spot]]
                for spot in self.in_question
            ],
            dtype=np.int64,
        ).reshape(-1, self.n_worlds)
        self.sight = np.array(  # (n_in_question, n_cells)
            [search.sight(spot).ravel()[floor] for spot in self.in_question]
        ).reshape(-1, len(floor))
        self._refuse_if_large()

        self.takes = np.full((len(floor), self.n_worlds), -1)  # the index of a thing, or -1
        for spot, cell in spots.items():
            self.takes[self.number[cell]] = [
                things.index(thing) if thing in things else -1 for thing in held[spot]
            ]
        # (n_cells, n_actions); taking leaves the agent where it is.
        self.moves = np.column_stack([grid.moves_among(floor), np.arange(len(floor))])
        self.costs = np.array(
            [search.stay_cost if action == "stay" else search.move_cost for action in ACTIONS]
        )

    def _refuse_if_large(self) -> None:
        kinds = self.contents.max(axis=1, keepdims=True) + 1 if self.search.mistake else 1
        readings = (self.sight > 0) * kinds + (self.sight < 1.0)
        size = int(readings.prod(axis=0, dtype=float).sum()) * self.n_worlds
        if max(size, self.n_states * len(self.search.things) // 10) > MAX_PERCEPTS:
            raise InputError(
                f"The search has {self.n_states:,} states, {len(self.search.things):,} things and "
                f"{size:,} percepts; the limit is {MAX_PERCEPTS:,} percepts, and "
                f"{10 * MAX_PERCEPTS:,} states times things. Use fewer worlds, cells or spots."
            )

    def entrance(self, start: Ints | int) -> Ints:
        """The place before each start, which is given by its index in `search.starts`."""
        return len(self.cells) + np.asarray(start)

    def state(self, place: Ints, world: Ints) -> Ints:
        return place * self.n_worlds + world

    @cached_property
    def place(self) -> Ints:
        """`(n_states,)`: the part of each state that anyone can see."""
        return np.arange(self.n_states) // self.n_worlds

    def beliefs_at(self, places: Ints, beliefs: Floats) -> sparse.csr_array:
        """Rows over the states, from `places` `(...)` and `beliefs` `(..., n_worlds)`."""
        states, beliefs = np.broadcast_arrays(
            self.state(places[..., None], np.arange(self.n_worlds)), beliefs
        )
        bounds = np.arange(0, states.size + 1, self.n_worlds)
        rows = sparse.csr_array(
            (beliefs.flatten(), states.flatten(), bounds), shape=(len(bounds) - 1, self.n_states)
        )
        rows.eliminate_zeros()
        return rows

    @cached_property
    def hidden(self) -> HiddenProcess:
        n_actions, n_cells = len(ACTIONS), len(self.cells)
        entered = [[self.number[start]] * n_actions for start in self.search.starts]
        targets = np.vstack([self.moves, entered])
        arrivals = self.state(targets[:, None], np.arange(self.n_worlds)[:, None]).ravel()

        takers = np.flatnonzero(self.takes >= 0)
        features = np.zeros((len(self.search.things) + 1, self.n_states, n_actions))
        features[self.takes.ravel()[takers], takers, TAKE] = 1.0
        features[-1, : n_cells * self.n_worlds] = self.costs
        ending = takers * n_actions + TAKE
        last = np.full(ending.size, self.n_states - 1)
        taken: Outcomes = (ending, last, np.zeros_like(ending), np.ones(ending.size))

        walking = np.delete(np.arange(arrivals.size), ending)
        state, percept, chance = map(np.array, zip(*self._looks(), strict=True))
        bounds = np.searchsorted(state, np.arange(self.n_states + 1))
        owner, look = entries_of(bounds, arrivals[walking])
        walked: Outcomes = (walking[owner], state[look], percept[look], chance[look])
        return HiddenProcess.of([walked, taken], features, self.search.discount)

    def _looks(self) -> Iterator[tuple[int, int, float]]:
        """Each state on the map, a percept that it can give, and its chance. Percept 0 is taken."""
        numbers: dict[tuple[int, ...], int] = {}
        mistake, kinds = self.search.mistake, (self.contents.max(axis=1) + 1).tolist()

        def readings(chance: float, truth: int, n_kinds: int) -> list[tuple[int, float]]:
            shown = {UNSEEN: 1 - chance}
            if mistake:
                shown |= dict.fromkeys(range(n_kinds), chance * mistake / (n_kinds - 1))
            shown[truth] = chance * (1 - mistake)
            return [(reading, share) for reading, share in shown.items() if share > 0]

        views = itertools.product(self.sight.T.tolist(), self.contents.T.tolist())
        for state, (chances, truths) in enumerate(views):
            for look in itertools.product(*map(readings, chances, truths, kinds)):
                percept = numbers.setdefault(tuple(seen for seen, _ in look), len(numbers) + 1)
                yield state, percept, math.prod((share for _, share in look), start=1.0)
