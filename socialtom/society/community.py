"""A population that goes through steps, and that can be saved between two of them.

It knows nothing of Mesa, which takes seconds to import, so that the cue observer can be trained
on simulated runs without it. `Society` is this as a Mesa model.
"""

import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from socialtom.arrays import Ints
from socialtom.errors import InputError
from socialtom.logs.log import CHUNK_ROWS, Log
from socialtom.society.changes import Changes
from socialtom.society.checkpoint import restore_roster, roster_arrays
from socialtom.society.draws import MENUS, MENUS_BETWEEN_STEPS, TURNS, generator
from socialtom.society.member import Member
from socialtom.society.member_arrays import MemberArrays
from socialtom.society.partner_choice import Appeal
from socialtom.society.truth_tables import TruthTables
from socialtom.society.turnover import Arrival, Demography
from socialtom.society.turns import Turns
from socialtom.theory.encounter import Encounter
from socialtom.worlds.by_group import for_anyone
from socialtom.worlds.history import History
from socialtom.worlds.truth import HISTORY, Truth
from socialtom.worlds.world import World


class Community(Turns):
    """A population in a world. Every step has generators of its own.

    So a run can be saved between steps without its generators, and resumed to the same result.
    """

    random: random.Random  # for Mesa, and for users' own agents
    _turning_over = False  # whether the clock shows a step in which nobody has yet acted
    _keeps_arrays = _is_left_alone = False
    _arrays: MemberArrays | None = None
    _arrays_version: int | None = None  # the roster's, while nothing else can have changed

    def __init__(
        self,
        world: World,
        member: Callable[[Any], Member] = Member,
        planned: Mapping[str, Encounter] | None = None,
    ) -> None:
        self.random = getattr(self, "random", None) or random.Random()
        Turns.__init__(self, world, member, planned, self._reseeded(world.seed, 0))
        self.turn_context.stock.reset(len(self.members), 0, MENUS_BETWEEN_STEPS)
        roster, witnesses, choice = self.roster, self.witnesses, world.partner_choice
        picks = for_anyone(choice.strength) or choice.drop_below is not None
        self.demography = Demography(world, roster)
        self._truth = TruthTables(roster, world.turnover is not None)
        self._changes = Changes(world, roster, witnesses) if world.changes else None
        self._appeal = Appeal(choice, roster, witnesses) if picks else None

    @property
    def members(self) -> list[Member]:
        """The agents, each at the place that is its `number`.

        One who leaves during a step keeps its place until that step ends.
        """
        if self.between_steps:
            self._settle()
        return self.roster.members

    @property
    def log(self) -> Log:
        """Everything that has happened so far."""
        tables = self.log_buffer.tables(self.roster.members)
        return Log.of(self.world.name, tables, self.rules, self.episodes)

    @property
    def truth(self) -> Truth:
        """The agents' minds as they are now, and those of leavers as they last were."""
        return self._truth.now(self._history())

    def step(self) -> None:
        """Give every agent, in random order, one encounter as the actor."""
        self._settle()
        self.history.publish()  # of any turns that were taken between steps
        self.clock += 1
        self.rng = self._reseeded(self.world.seed, self.clock)
        if self._changes:
            self._changes.begin(self.clock, self.rng)
        generation_at = self.world.reputation.generation_at
        if generation_at(self.clock) != generation_at(self.clock - 1):
            self._renumber(np.full(len(self.members), -1))
        self._arrange(self._turn_over() if self.world.turnover and self.clock > 1 else [])
        self._settle()
        if self._appeal:
            self._appeal.update(self.clock)
        self._act()
        if self._changes:
            self._changes.end(self.clock)
        self._settle()
        if self.log_buffer.n_open >= CHUNK_ROWS:
            self.log_buffer.close_chunk(self.members)

    def tie(self, one: Member, other: Member) -> None:
        """Let two agents meet and witness each other. A rho that either lacks is drawn."""
        self._check_pair("tie", one, other)
        self.roster.tie([(one, other)], self.rng)

    def untie(self, one: Member, other: Member) -> None:
        """Break the tie between two agents. Each keeps its rho, in case they meet again."""
        self._check_pair("untie", one, other)
        self.roster.untie(one, other)

    def dismiss(self, member: Member) -> None:
        """What `member.remove()` does to the community."""
        self.roster.remove(member, self.clock - 1 if self._turning_over else self.clock)

    def member_arrays(self) -> MemberArrays:
        """The members' attributes as they are now."""
        members = self.members
        if self._arrays is None or self._arrays_version != self.roster.version:
            self._arrays = MemberArrays(members)
            self._arrays_version = self.roster.version if self._keeps_arrays else None
        return self._arrays

    def keep_member_arrays(self) -> None:
        """Promise that no other code will touch an agent, so that what is read of one can last."""
        self._hooks.catch_up()
        self._is_left_alone, self._keeps_arrays = True, not (self._changes or self._appeal)

    def keep_truth_in(self, folder: Path) -> None:
        """From now on, hold in `folder` what of the truth grows with the run."""
        self._truth.keep_in(folder, self.clock)
        if self._changes:
            self._changes.keep_in(folder / HISTORY, self.clock)

    def write_truth(self, folder: Path) -> Truth | Path:
        """Returns the truth or, since all who have left may be too many to load, its folder."""
        truth = None if self.world.turnover else self._truth.now(History())
        past = self._history()
        (truth or self._truth).write(folder)
        if self._changes:
            past.write(folder / HISTORY)
        return folder if truth is None else replace(truth, past=past)

    def snapshot(self) -> dict[str, np.ndarray]:
        """All that a run needs in order to go on, between steps, but for the log."""
        self._settle()
        self._truth.flush(self.clock)  # so that no part straddles a checkpoint
        return {
            **self.witnesses.snapshot(),
            **self.history.snapshot(),
            **roster_arrays(self.roster),
            **(self._changes.snapshot() if self._changes else {}),
            "counts": np.array([self.clock, self.n_events]),
        }

    def restore(self, saved: dict[str, np.ndarray]) -> None:
        self.clock, self.turn_context.n_events = saved["counts"].tolist()
        restore_roster(self.roster, saved)
        self.witnesses.restore(saved)
        self.history.restore(saved)
        if self._changes:
            self._changes.restore(saved)
        self._follow_numbers()

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_arrays": None, "_keeps_arrays": False, "_is_left_alone": False}

    def _arrange(self, arrivals: Sequence[Arrival]) -> None:
        """What else happens before the agents act. A `Society` moves them on its grid."""

    def _act(self) -> None:
        """Let every agent act, in random order."""
        arrays, context = self.member_arrays(), self.turn_context
        rng, agents = generator(self.world.seed, self.clock, TURNS), context.agents
        self.tally.begin(*arrays.groups)
        context.stock.reset(len(arrays.members), self.clock, MENUS)
        self.between_steps, epoch = False, agents.epoch
        try:
            order = self._order(rng)
            context.draws.take_from(rng, is_shared=False)
            self._take_turns(order, self._is_left_alone)
        finally:
            self.history.publish()
            self.between_steps, self._hooks.others = True, None
            context.draws.take_from(self.rng, is_shared=True)
            context.stock.reset(len(arrays.members), self.clock, MENUS_BETWEEN_STEPS)
            if agents.epoch != epoch:  # other code has run
                self._arrays_version = None

    def _order(self, rng: np.random.Generator) -> Ints:
        """The members' numbers, in the order of their turns."""
        return rng.permutation(len(self.roster.members))

    def _turn_over(self) -> list[Arrival]:
        self._turning_over = True
        vacancies = self.demography.depart(self.clock, self.rng)
        self._turning_over = False
        self._settle()
        self.demography.rewire(self.rng)
        return self.demography.arrive(vacancies, self.clock, self.rng)

    def _settle(self) -> None:
        """Let go of all that concerns those who have left, and renumber the rest."""
        if self._n_running or not self.roster.leavers:
            return
        self.log_buffer.name_rows(self.roster.members)
        forgotten = self.roster.pairs_of_leavers()
        self._truth.note_leavers(forgotten, self.clock)
        self._renumber(new := self.roster.settle(forgotten))
        self._follow_numbers(new)

    def _renumber(self, new: Ints) -> None:
        """All that is known of an agent whose number becomes -1 is forgotten."""
        self.history.publish()
        self.history.renumber(new)
        self.witnesses.renumber(new)

    def _history(self) -> History:
        return self._changes.history() if self._changes else History()

    def _check_pair(self, method: str, one: Member, other: Member) -> None:
        if self.world.space:
            raise InputError(f"{method}: in a world with a space, partners are whoever is nearby.")
        if one is other or not (self.has(one) and self.has(other)):
            raise InputError(f"{method}: give two different agents who are in this society.")

    def _reseeded(self, seed: int, step: int) -> np.random.Generator:
        """The step's main generator, which also seeds `random`."""
        rng = generator(seed, step)
        self.random.seed(int(rng.integers(2**63)))
        return rng
