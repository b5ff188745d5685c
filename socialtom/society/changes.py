"""What happens between steps: minds change, and agents reconsider whom they would like to meet.

All agents change at once, on what they knew when the last step ended. So the truth of a step is
what every choice of that step was made with.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa

from socialtom.arrays import Floats, Ints
from socialtom.society.evolution import inherited_rho, role_models
from socialtom.society.links import Links
from socialtom.society.member import Member
from socialtom.theory.rules import theta_grid
from socialtom.theory.witnesses import Witnesses
from socialtom.worlds.change import Evolution, Turn
from socialtom.worlds.history import SCHEMA, History
from socialtom.worlds.world import World

PART_ROWS = 250_000  # of the history
PART_STEPS = 5_000


class Changes:
    """Moves the members' rho and theta as the world says, and keeps the `History` of both."""

    def __init__(self, world: World, members: Sequence[Member], witnesses: Witnesses) -> None:
        self._world, self._members, self._witnesses = world, members, witnesses
        self._links = links = Links(members)
        self._names = pa.array([one.name for one in members], pa.string())
        self._limits = witnesses.rho[0], witnesses.rho[-1]
        number = {one.name: one.number for one in members}
        self._turns: dict[int, list[tuple[Ints, Turn]]] = defaultdict(list)
        for turn in world.change.scheduled:
            tie = links.find(np.array([number[turn.actor]]), np.array([number[turn.partner]]))
            self._turns[turn.step].append((tie, turn))
        self._banked = np.zeros(len(members))  # payoffs at the last round of evolution
        self._noted = np.full((2, len(links.actor)), np.nan)  # each tie's latest rho and theta
        self._pending: list[tuple[int, Ints, Floats]] = []
        self._n_pending = 0
        self._history = History()
        self._folder: Path | None = None

    def begin(self, step: int, rng: np.random.Generator) -> None:
        """Bring the minds up to `step`. They are read from the members, who may change them."""
        world, members = self._world, self._members
        before = np.fromiter(chain.from_iterable(one.rho.values() for one in members), float)
        rho, theta = before.copy(), np.array([one.theta for one in members], float)
        if step > 1:
            if world.reciprocity.rate:
                self._reciprocate(rho, step - 1)
            if world.evolution and (step - 1) % world.evolution.every == 0:
                rho, theta = self._evolve(world.evolution, rho, theta, rng)
            if world.change.drift:
                rho = _reflect(rho + rng.normal(0, world.change.drift, len(rho)), *self._limits)
            if world.change.flip:
                flipped = rng.random(len(rho)) < world.change.flip
                rho[flipped] = np.clip(-rho[flipped], *self._limits)
        for tie, turn in self._turns.get(step, []):
            rho[tie] = np.clip(-rho[tie], *self._limits) if turn.rho is None else turn.rho
        self._assign(rho, theta, np.unique(self._links.actor[rho != before]).tolist())
        self._note(step, np.array([rho, theta[self._links.actor]]))

    def _reciprocate(self, rho: Floats, step: int) -> None:
        witnesses = self._witnesses
        witness, actor, partner = witnesses.subjects()
        tie = self._links.find(witness, actor)
        # A belief about character is filed under the actor twice.
        about_me = (partner == witness) | (partner == actor)
        news = np.flatnonzero((tie >= 0) & about_me & witnesses.updated_at(step))
        gap = witnesses.impressions(news, step) - rho[tie[news]]
        rho[tie[news]] += self._world.reciprocity.rate * gap

    def _evolve(
        self, evolution: Evolution, rho: Floats, theta: Floats, rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        links, total = self._links, np.array([one.payoff for one in self._members])
        model = role_models(evolution, links, (total - self._banked) / evolution.every, rng)
        self._banked, copying = total, model >= 0
        if evolution.copies != "theta":
            error = copying * rng.normal(0, evolution.rho_mutation, len(model))
            rho = _reflect(inherited_rho(links, rho, model) + error[links.actor], *self._limits)
        if evolution.copies != "rho":
            error = copying * rng.normal(0, evolution.theta_mutation, len(model))
            highest = max(theta_grid(self._world.grids.theta)[-1], theta.max())
            theta = _reflect(np.where(copying, theta[model], theta) + error, 0.0, highest)
        return rho, theta

    def _assign(self, rho: Floats, theta: Floats, moved: Sequence[int]) -> None:
        for number in moved:
            regard = self._members[number].rho
            regard.update(zip(regard, rho[self._links.of(number)].tolist(), strict=True))
        for member, value in zip(self._members, theta.tolist(), strict=True):
            member.theta = value

    def _note(self, step: int, now: Floats) -> None:
        ties = np.flatnonzero((now != self._noted).any(axis=0))
        self._noted = now
        if len(ties):
            self._pending.append((step, ties, now[:, ties]))
            self._n_pending += len(ties)
        if self._n_pending >= PART_ROWS or len(self._pending) >= PART_STEPS:
            self.history()

    def history(self) -> History:
        """All that has changed so far."""
        if self._pending:
            steps, ties, values = zip(*self._pending, strict=True)
            links, tie = self._links, np.concatenate(ties)
            pairs = (self._names.take(end[tie]) for end in (links.actor, links.partner))
            columns = [np.repeat(steps, list(map(len, ties))), *pairs, *np.hstack(values)]
            self._history.parts[steps[-1]] = pa.table(columns, schema=SCHEMA)
            self._pending, self._n_pending = [], 0
        if self._folder is not None:
            self._history.save(self._folder)
        return History(dict(self._history.parts))

    def keep_in(self, folder: Path, step: int) -> None:
        """From now on write the history to `folder`, where what follows `step` is dropped."""
        found = History.found_in(folder).parts
        kept = {last: part for last, part in found.items() if last <= step}
        self._folder, self._history = folder, History(kept)
        self._history.save(folder)

    def snapshot(self) -> dict[str, np.ndarray]:
        self.history()  # so that no part straddles a checkpoint
        return {"minds": self._noted, "banked": self._banked}

    def restore(self, saved: dict[str, np.ndarray]) -> None:
        self._noted, self._banked = saved["minds"], saved["banked"]
        rho, theta = self._noted
        self._assign(rho, theta[self._links.first], range(len(self._members)))


def _reflect(values: Floats, low: float, high: float) -> Floats:
    """Fold what lies outside `[low, high]` back in, so that noise favours no part of the range."""
    span = high - low
    folded = high - np.abs((values - low) % (2 * span) - span) if span else low
    return np.where((values < low) | (values > high), folded, values)
