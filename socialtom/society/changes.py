"""What happens between steps: minds change, and agents reconsider whom they would like to meet.

All agents change at once, on what they knew when the last step ended. So the truth of a step is
what every choice of that step was made with.
"""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from socialtom.arrays import Floats, Ints
from socialtom.society.evolution import inherited, role_models
from socialtom.society.links import Links
from socialtom.society.member import Member
from socialtom.society.minds import by_agent, by_tie, give, toward
from socialtom.theory.rules import theta_grid
from socialtom.theory.witnesses import Witnesses
from socialtom.worlds.change import Evolution, Turn
from socialtom.worlds.history import SCHEMA, History
from socialtom.worlds.world import World

PART_ROWS = 250_000  # of the history
PART_STEPS = 5_000


class Changes:
    """Moves the members' minds as the world says, and keeps their `History`."""

    def __init__(self, world: World, members: Sequence[Member], witnesses: Witnesses) -> None:
        self._world, self._members, self._witnesses = world, members, witnesses
        self._links = links = Links(members)
        self._names = pa.array([one.name for one in members], pa.string())
        known = world.quantities
        self._limits = known["rho"].low, known["rho"].high
        self._theta_range = known["theta"].low, known["theta"].high
        others = [name for name in known if name not in ("rho", "theta", "beta")]
        self._of_pairs = ["rho", *(name for name in others if known[name].per == "pair")]
        self._of_agents = [n for n, one in known.items() if one.per != "pair" and n != "beta"]
        self._columns = ["rho", "theta", *others, *["group"] * bool(world.evolution)]
        self._labels = ["", *world.groups]
        number = {one.name: one.number for one in members}
        self._turns: dict[int, list[tuple[Ints, Turn]]] = defaultdict(list)
        for turn in world.change.scheduled:
            tie = links.find(np.array([number[turn.actor]]), np.array([number[turn.partner]]))
            self._turns[turn.step].append((tie, turn))
        self._banked = np.zeros(len(members))  # payoffs at the last round of evolution
        self._noted = np.full((len(self._columns), len(links.actor)), np.nan)  # the latest, by tie
        self._pending: list[tuple[int, Ints, Floats]] = []
        self._n_pending = 0
        self._history = History()
        self._folder: Path | None = None

    def begin(self, step: int, rng: np.random.Generator) -> None:
        """Bring the minds up to `step`. They are read from the members, who may change them."""
        world, members = self._world, self._members
        before = {name: by_tie(members, name) for name in self._of_pairs}
        pairs = {name: values.copy() for name, values in before.items()}
        agents = {name: by_agent(members, name) for name in self._of_agents}
        if step > 1:
            if world.reciprocity.rate:
                self._reciprocate(pairs["rho"], step - 1)
            if world.evolution and (step - 1) % world.evolution.every == 0:
                self._evolve(world.evolution, pairs, agents, rng)
        rho = pairs["rho"]
        if step > 1:
            if world.change.drift:
                rho = _reflect(rho + rng.normal(0, world.change.drift, len(rho)), *self._limits)
            if world.change.flip:
                flipped = rng.random(len(rho)) < world.change.flip
                rho[flipped] = np.clip(-rho[flipped], *self._limits)
        for tie, turn in self._turns.get(step, []):
            rho[tie] = np.clip(-rho[tie], *self._limits) if turn.rho is None else turn.rho
        pairs["rho"] = rho
        for name, values in pairs.items():
            self._assign(
                name, values, np.unique(self._links.actor[values != before[name]]).tolist()
            )
        if world.evolution:
            self._labels += sorted({one.group for one in members}.difference(self._labels))
            number = {label: index for index, label in enumerate(self._labels)}
            agents["group"] = np.array([number[one.group] for one in members], float)
        now = {name: values[self._links.actor] for name, values in agents.items()} | pairs
        self._note(step, np.array([now[name] for name in self._columns]))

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
        self,
        evolution: Evolution,
        pairs: dict[str, Floats],
        agents: dict[str, Floats],
        rng: np.random.Generator,
    ) -> None:
        links, members = self._links, self._members
        total = np.array([one.payoff for one in members])
        model = role_models(evolution, links, (total - self._banked) / evolution.every, rng)
        self._banked, copying = total, model >= 0
        highest = max(theta_grid(self._world.grids.theta)[-1], agents["theta"].max())
        for name in pairs:
            if evolution.copies in ("both", name):
                pairs[name] = inherited(links, pairs[name], model)
        for name, values in agents.items():
            if evolution.copies in ("both", name):
                agents[name] = np.where(copying, values[model], values)
        if evolution.copies != "theta":
            error = copying * rng.normal(0, evolution.rho_mutation, len(model))
            pairs["rho"] = _reflect(pairs["rho"] + error[links.actor], *self._limits)
            if "rho" in agents:  # the utility has one for each actor
                agents["rho"] = _reflect(agents["rho"] + error, *self._limits)
                pairs["rho"] = agents["rho"][links.actor]
        if evolution.copies != "rho":
            error = copying * rng.normal(0, evolution.theta_mutation, len(model))
            lowest, most = self._theta_range
            agents["theta"] = _reflect(agents["theta"] + error, lowest, min(highest, most))
        for name, values in agents.items():
            give(members, name, values)
        groups = [one.group for one in members]
        for number in np.flatnonzero(copying).tolist():
            members[number].group = groups[model[number]]

    def _assign(self, name: str, values: Floats, moved: Sequence[int]) -> None:
        for number in moved:
            held = toward(self._members[number], name)
            held.update(zip(held, values[self._links.of(number)].tolist(), strict=True))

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
            if "group" in self._columns:
                columns[-1] = pa.array(self._labels).take(columns[-1].astype(int))
            names = [*SCHEMA.names[:3], *self._columns]
            self._history.parts[steps[-1]] = pa.table(columns, names=names)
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
        noted = dict(zip(self._columns, self._noted, strict=True))
        for name in self._of_pairs:
            self._assign(name, noted[name], range(len(self._members)))
        for name in self._of_agents:
            give(self._members, name, noted[name][self._links.first])
        for one in self._members if "group" in noted else ():
            one.group = self._labels[int(noted["group"][self._links.first[one.number]])]


def _reflect(values: Floats, low: float, high: float) -> Floats:
    """Fold what lies outside `[low, high]` back in, so that noise favours no part of the range."""
    span = high - low
    folded = high - np.abs((values - low) % (2 * span) - span) if span else low
    return np.where((values < low) | (values > high), folded, values)
