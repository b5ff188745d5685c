"""What happens between steps: minds change, and agents reconsider whom they would like to meet.

All agents change at once, on what they knew when the last step ended. So the truth of a step is
what every choice of that step was made with.
"""

from collections import defaultdict
from collections.abc import Sequence
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from socialtom.arrays import Floats, Ints
from socialtom.society.evolution import inherited, role_models
from socialtom.society.links import Index, Links
from socialtom.society.minds import by_agent, by_tie, give, of_agents, of_pairs, toward
from socialtom.society.roster import Roster
from socialtom.theory.rules import theta_grid
from socialtom.theory.witnesses import Witnesses
from socialtom.worlds.by_group import for_anyone, of_members
from socialtom.worlds.change import Evolution, ScheduledChange
from socialtom.worlds.history import SCHEMA, History
from socialtom.worlds.world import World

PART_ROWS = 250_000  # of the history
PART_STEPS = 5_000


class Changes:
    """Moves the members' minds as the world says, and keeps their `History`."""

    def __init__(self, world: World, roster: Roster, witnesses: Witnesses) -> None:
        self._world, self._roster, self._witnesses = world, roster, witnesses
        known = world.quantities
        self._limits = known["rho"].low, known["rho"].high
        self._theta_range = known["theta"].low, known["theta"].high
        others = [name for name in known if name not in ("rho", "theta", "beta")]
        self._of_pairs = of_pairs(known)
        self._of_agents = [name for name in of_agents(known) if name != "beta"]
        self._columns = ["rho", "theta", *others]
        if world.evolution:
            self._columns.append("group")
        self._labels = ["", *world.groups]
        self._scheduled: dict[int, list[ScheduledChange]] = defaultdict(list)
        for change in world.change.scheduled:
            self._scheduled[change.step].append(change)
        self._payoffs: dict[int, float] = {}  # by serial: payoffs at the last round of evolution
        self._version = -1
        self._keys: Ints = np.empty(0, np.int64)  # of the pairs, which outlast any renumbering
        self._noted = np.empty((len(self._columns), 0))  # the latest values of each pair
        self._pending: list[tuple[int, pa.Array, pa.Array, Floats]] = []
        self._n_pending = 0
        self._history = History()
        self._folder: Path | None = None

    def begin(self, step: int, rng: np.random.Generator) -> None:
        """Bring the minds up to `step`. They are read from the members, who may change them."""
        world, members = self._world, self._roster.members
        self._follow_roster()
        before = {name: by_tie(members, name) for name in self._of_pairs}
        pairs = {name: values.copy() for name, values in before.items()}
        agents = {name: by_agent(members, name) for name in self._of_agents}
        if step > 1:
            if for_anyone(world.reciprocity.rate):
                self._reciprocate(pairs["rho"], step - 1)
            if world.evolution and world.evolution.is_due(step):
                self._evolve(world.evolution, step, pairs, agents, rng)
        rho = pairs["rho"]
        if step > 1:
            if world.change.drift:
                rho = _reflect(rho + rng.normal(0, world.change.drift, len(rho)), *self._limits)
            if world.change.flip:
                flipped = rng.random(len(rho)) < world.change.flip
                rho[flipped] = np.clip(-rho[flipped], *self._limits)
        number = {one.name: one.number for one in members} if step in self._scheduled else {}
        for change in self._scheduled.get(step, []):
            if change.actor not in number or change.partner not in number:
                continue  # one of them has left
            tie = self._links.find(*np.array([[number[change.actor]], [number[change.partner]]]))
            rho[tie] = np.clip(-rho[tie], *self._limits) if change.rho is None else change.rho
        pairs["rho"] = rho
        for name, values in pairs.items():
            moved = np.bincount(self._links.actor[values != before[name]])
            self._assign(name, values, np.flatnonzero(moved).tolist())
        self._note(step, pairs, agents)

    def end(self, step: int) -> None:
        """Note the pairs that first met during the step."""
        if self._follow_roster():
            members = self._roster.members
            pairs = {name: by_tie(members, name) for name in self._of_pairs}
            self._note(step, pairs, {name: by_agent(members, name) for name in self._of_agents})
        if self._n_pending >= PART_ROWS or len(self._pending) >= PART_STEPS:
            self.history()

    def _follow_roster(self) -> bool:
        """Line the arrays up with the pairs that there are now. Return whether they had changed."""
        members = self._roster.members
        n_pairs = sum(map(len, map(attrgetter("rho"), members)))  # an override may have added some
        if (self._version, len(self._keys)) == (self._roster.version, n_pairs):
            return False
        self._version, self._links = self._roster.version, Links(members, known=True)
        self._names = pa.array([one.name for one in members], pa.string())
        serial = np.array([one.serial for one in members], np.int64)
        keys = serial[self._links.actor] << 31 | serial[self._links.partner]
        unknown = np.full((len(self._columns), 1), np.nan)
        self._noted = np.hstack([self._noted, unknown])[:, Index(self._keys).find(keys)]
        self._keys = keys
        return True

    def _reciprocate(self, rho: Floats, step: int) -> None:
        witnesses = self._witnesses
        witness, actor, partner = witnesses.subjects()
        tie = self._links.find(witness, actor)
        # A belief about character is filed under the actor twice.
        about_me = (partner == witness) | (partner == actor)
        news = np.flatnonzero((tie >= 0) & about_me & witnesses.updated_at(step))
        gap = witnesses.impressions(news, step) - rho[tie[news]]
        rates = of_members(self._world.reciprocity.rate, self._roster.members)
        rho[tie[news]] += rates[witness[news]] * gap

    def _evolve(
        self,
        evolution: Evolution,
        step: int,
        pairs: dict[str, Floats],
        agents: dict[str, Floats],
        rng: np.random.Generator,
    ) -> None:
        links, members = self._links, self._roster.members
        if len(members) < 2:
            return
        earned = np.array([one.payoff - self._payoffs.get(one.serial, 0.0) for one in members])
        stayed = np.clip([step - one.first_step for one in members], 1, evolution.every)
        model = role_models(evolution, Links(members), earned / stayed, rng)
        self._payoffs, copying = {one.serial: one.payoff for one in members}, model >= 0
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
        groups = [one.group for one in members]
        for number in np.flatnonzero(copying).tolist():
            members[number].group = groups[model[number]]
        if evolution.mutation:
            mutants = copying & (rng.random(len(model)) < evolution.mutation)
            self._mutate(np.flatnonzero(mutants), pairs, agents, rng)
        for name, values in agents.items():
            give(members, name, values)
        self._roster.touched.wholly.update(members)

    def _mutate(
        self,
        mutants: Ints,
        pairs: dict[str, Floats],
        agents: dict[str, Floats],
        rng: np.random.Generator,
    ) -> None:
        """Each joins a group at random, and has its mind drawn from that group's spreads."""
        links, members, source = self._links, self._roster.members, self._roster.source
        for number in mutants.tolist():
            members[number].group = str(rng.choice(list(self._world.groups)))
        who, ties = [(one.name, one.group) for one in members], np.isin(links.actor, mutants)
        for name, values in source.of_agents([who[k] for k in mutants], rng).items():
            if name in agents:
                agents[name][mutants] = values
        ends = zip(links.actor[ties], links.partner[ties], strict=True)
        for name, values in source.of_pairs([(who[a], who[b]) for a, b in ends], rng).items():
            pairs[name][ties] = values
        if "rho" in agents:
            pairs["rho"] = agents["rho"][links.actor]

    def _assign(self, name: str, values: Floats, moved: Sequence[int]) -> None:
        members, start = self._roster.members, self._links.start.tolist()
        listed = values.tolist() if moved else []
        for number in moved:
            member = members[number]
            own = listed[start[number] : start[number + 1]]
            toward(member, name).update(zip(member.rho, own, strict=True))
        self._roster.touched.pairs.update(map(members.__getitem__, moved))

    def _note(self, step: int, pairs: dict[str, Floats], agents: dict[str, Floats]) -> None:
        links, members = self._links, self._roster.members
        if self._world.evolution:
            self._labels += sorted({one.group for one in members}.difference(self._labels))
            number = {label: index for index, label in enumerate(self._labels)}
            agents = agents | {"group": np.array([number[one.group] for one in members], float)}
        by_pair = {name: values[links.actor] for name, values in agents.items()} | pairs
        now = np.array([by_pair[name] for name in self._columns])
        ties = np.flatnonzero((now != self._noted).any(axis=0))
        self._noted = now
        if len(ties):
            actors, partners = (self._names.take(end[ties]) for end in (links.actor, links.partner))
            self._pending.append((step, actors, partners, now[:, ties]))
            self._n_pending += len(ties)

    def history(self) -> History:
        """All that has changed so far."""
        if self._pending:
            steps, actors, partners, values = zip(*self._pending, strict=True)
            columns: list[Any] = [np.repeat(steps, list(map(len, actors)))]
            columns += [pa.concat_arrays(actors), pa.concat_arrays(partners), *np.hstack(values)]
            if "group" in self._columns:
                columns[-1] = pa.array(self._labels).take(columns[-1].astype(int))
            names = [*SCHEMA.names[:3], *self._columns]
            self._history.add(steps[-1], pa.table(columns, names=names))
            self._pending, self._n_pending = [], 0
        if self._folder is not None:
            self._history.save(self._folder)
        return History(dict(self._history.parts))

    def keep_in(self, folder: Path, step: int) -> None:
        """From now on write the history to `folder`, where what follows `step` is dropped."""
        self._folder, self._history = folder, History.resumed(folder, step)

    def snapshot(self) -> dict[str, np.ndarray]:
        self.history()  # so that no part straddles a checkpoint
        return {
            "noted": self._noted,
            "noted_keys": self._keys,
            "payoffs_at_round": np.array([*self._payoffs.values()]),
            "serials_at_round": np.array([*self._payoffs], np.int64),
        }

    def restore(self, saved: dict[str, np.ndarray]) -> None:
        self._noted, self._keys, self._version = saved["noted"], saved["noted_keys"], -1
        serials, payoffs = saved["serials_at_round"].tolist(), saved["payoffs_at_round"].tolist()
        self._payoffs = dict(zip(serials, payoffs, strict=True))


def _reflect(values: Floats, low: float, high: float) -> Floats:
    """Fold what lies outside `[low, high]` back in, so that noise favours no part of the range."""
    span = high - low
    folded = high - np.abs((values - low) % (2 * span) - span) if span else low
    return np.where((values < low) | (values > high), folded, values)
