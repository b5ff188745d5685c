"""The society as a Mesa model, and its people as Mesa agents."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import mesa
import numpy as np
from mesa.discrete_space.cell_agent import BasicMovement, HasCell

from socialtom.arrays import Ints
from socialtom.errors import InferenceWarning, InputError, one_of
from socialtom.society.community import Community
from socialtom.society.habits import UNSET, BatchSignature, default_collector, seeded
from socialtom.society.member import Member
from socialtom.society.minds import give
from socialtom.society.space import Neighbourhoods
from socialtom.society.turnover import Arrival
from socialtom.worlds.idle import idle_settings
from socialtom.worlds.world_file import WorldLike, load_world

_CELL: Any = HasCell.__dict__["cell"]

# The attributes that other modules need and users do not, which tab completion leaves out.
_INTERNALS_OF_PERSON = {
    *("number", "serial", "mind", "appeal", "toward_anyone"),
    *("first_step", "last_step", "has_left", "lifespan"),
}
_INTERNALS_OF_SOCIETY = {
    *("roster", "demography", "neighbourhoods", "has", "dismiss", "between_steps", "acquaint"),
    *("rules", "offers", "episodes", "resolve", "history", "turn_context", "take_turn"),
    *("partner_for", "option_for", "worth_to", "utility_to", "n_events", "regard"),
    *("audience", "witnesses", "reputation_gains", "tally", "log_buffer"),
    *("member_arrays", "keep_member_arrays", "keep_truth_in", "write_truth", "snapshot", "restore"),
}


class Person(Member, mesa.Agent, HasCell, BasicMovement):
    """An agent of a `Society` who, in its `step`, meets a partner and chooses.

    Override `pick_partner`, `utility`, `worth`, `choose`, `move` or `step` to change its conduct.
    `Person(model)` and `Person.create_agents(model, n)` add newcomers, and `remove()` takes one
    out for good. Those whom the society makes itself get their attributes just after `__init__`.

    Parameters
    ----------
    model
        The society that it joins.
    name
        By default one is made up, such as "n40".
    group
        The group whose spreads give its mind. By default one is drawn, by the groups' shares.
    partners
        Whom it is tied to, both ways. By default as many as the network's mean, drawn at random.
    **parameters
        Values in place of those drawn, such as `theta=4`. A `rho` holds toward everyone.

    Attributes
    ----------
    name, group : str
    theta, beta, lapse, payoff : float
    rho : dict
        Its regard, by name, for its partners and for anyone else whom it has met.
    parameters : dict
        The utility's other parameters: a number or, for a pair's, a dict like `rho`.
    strategy : object or None
        The script that its world gives it in place of a mind.
    partners : list of Person
        Its ties or, in a world with a space, those nearby.
    cell : mesa.discrete_space.Cell or None
        Where it is on `model.grid`. Set it to move.

    Example
    -------
    >>> society = Society("village")
    >>> society.agents.select(at_most=5).do("remove") and len(society.agents)
    35
    >>> newcomer = Person(society, group="helpers", theta=4)
    >>> newcomer, len(newcomer.partners)
    (<Person n40 of helpers>, 6)
    """

    model: "Society"

    def __init__(
        self,
        model: "Society",
        *,
        name: str | None = None,
        group: str | None = None,
        partners: Iterable["Person"] | None = None,
        **parameters: float,
    ) -> None:
        partners = None if partners is None else list(partners)
        joins = not model.roster.making
        if joins:  # checked first, so that a refusal leaves no agent behind
            _check_newcomer(model, name, group, partners or [], parameters)
        mesa.Agent.__init__(self, model)
        if joins:
            model._admit(self, name, group, partners, parameters)

    @property
    def cell(self) -> Any:
        return _CELL.fget(self)

    @cell.setter
    def cell(self, cell: Any) -> None:
        _CELL.fset(self, cell)
        if self.model.neighbourhoods:
            self.model.neighbourhoods.moved(self)

    def move(self) -> None:
        """Called before each step but the first, in a world with a space. Set `cell` in it."""
        space, cell = self.model.world.space, self.cell
        if space and cell and self.random.random() < space.move and cell.connections:
            self.cell = self.random.choice(list(cell.connections.values()))

    def remove(self) -> None:
        """Leave for good. No later row of the log names this agent, and the truth keeps it."""
        Member.remove(self)
        self._withdraw()

    def _withdraw(self) -> None:
        self.has_left = True
        mesa.Agent.remove(self)
        self.cell = None

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        if self.model.neighbourhoods:  # whose grid puts it back
            state.pop("_mesa_cell", None)
        return state

    def __repr__(self) -> str:
        if not hasattr(self, "name"):
            return f"<{type(self).__name__}, not yet in a society>"
        group = f" of {self.group}" if self.group else ""
        return f"<{type(self).__name__} {self.name}{group}>"

    def __dir__(self) -> list[str]:
        return [name for name in super().__dir__() if name not in _INTERNALS_OF_PERSON]


class Society(Community, mesa.Model):
    """A world as a Mesa model.

    It can be pickled or copied between steps, and the copy goes on to the same log. Under
    `mesa.batch_run` with no seed, iteration k takes the world's seed plus k.

    Parameters
    ----------
    world
        A bundled name, a TOML file, a dict or a `World`.
    person
        The class of its agents: `Person` or a subclass.
    episodes
        Encounters or games written in Python, by name, to add to the world's `encounters`.
    rng
        Mesa's name for the seed: a whole number or a NumPy generator, or None for a fresh one.
        If it is left out, the world's seed is used.
    collect
        Whether to fill the default `datacollector`.
    **changes
        `seed`, `agents`, `steps` and `set` as for `load_world`, or any key of the world by its
        dotted path.

    Attributes
    ----------
    log : Log
        What has happened so far.
    truth : Truth
        The minds behind it, with all who have left.
    clock : int
        The step under way, or the last one taken.
    grid : mesa.discrete_space.OrthogonalMooreGrid
        In a world with a space.
    datacollector : mesa.DataCollector
        At the start and after each step: `population`, the shares of that step's choices that
        were `helping` and `harming`, and the means of `payoff`, `rho` and `theta`.

    Example
    -------
    >>> society = Society("village", steps=3, rng=7)
    >>> society.run_model()
    >>> len(society.log.table()), society.datacollector.get_model_vars_dataframe().shape
    (120, (4, 6))
    """

    neighbourhoods: Neighbourhoods | None = None
    __signature__ = BatchSignature()

    def __init__(
        self,
        world: WorldLike = "village",
        *,
        person: type[Person] = Person,
        episodes: Mapping[str, Any] | None = None,
        rng: Any = UNSET,
        collect: bool = True,
        **changes: Any,
    ) -> None:
        check_person(person)
        loaded = seeded(world, rng, changes)
        if episodes:
            loaded = load_world(loaded, set={"encounters": {**loaded.encounters, **episodes}})
        self._last_id = 0
        mesa.Model.__init__(self, rng=loaded.seed)
        Community.__init__(self, loaded, person)
        if loaded.space:
            self.neighbourhoods = Neighbourhoods(loaded.space, self.roster, self.random)
            self.grid = self.neighbourhoods.grid
            self.neighbourhoods.begin((member, None) for member in self.members)
        for message in idle_settings(loaded):
            warnings.warn(message, InferenceWarning, stacklevel=2)
        self.datacollector = default_collector()
        self._collector: Any = self.datacollector if collect else None
        self._collect()

    def step(self) -> None:
        """Give every agent one encounter. `running` ends after the world's `steps`."""
        Community.step(self)
        self.running = self.clock < self.world.steps
        self._collect()

    def __repr__(self) -> str:
        world, n_agents = self.world, len(self.roster.present)
        step = f"step {self.clock:,} of {world.steps:,}"
        return f"<{type(self).__name__} of {world.name}: {n_agents:,} agents, {step}>"

    def __dir__(self) -> list[str]:
        return [name for name in super().__dir__() if name not in _INTERNALS_OF_SOCIETY]

    def _order(self, rng: np.random.Generator) -> Ints:
        """Mesa may also hold agents of other kinds, and in an order of its own."""
        members = self.roster.members
        is_plain = self._is_left_alone and len(self.agents) == len(members)
        agents: list[Any] = members if is_plain else list(self.agents)
        if agents == members:
            return super()._order(rng)

        def step(number: int) -> None:
            if agents[~number] in self.agents:
                agents[~number].step()

        self._hooks.others = step
        numbers = [one.number if self.has(one) else ~k for k, one in enumerate(agents)]
        return np.array(numbers, np.int64)[rng.permutation(len(agents))]

    def _arrange(self, arrivals: Sequence[Arrival]) -> None:
        if self.neighbourhoods:
            self.neighbourhoods.begin(arrivals, move=self.clock > 1)

    def register_agent(self, agent: Any) -> None:
        super().register_agent(agent)
        # Mesa 3.3 counts ids in a table that keeps every model alive, and that no copy inherits.
        if getattr(mesa.Agent, "_ids", {}).pop(self, None) is not None:
            agent.unique_id = self._last_id = self._last_id + 1

    def snapshot(self) -> dict[str, np.ndarray]:
        saved = super().snapshot()
        return saved | ({"cells": self.neighbourhoods.coordinates()} if self.neighbourhoods else {})

    def restore(self, saved: dict[str, np.ndarray]) -> None:
        for agent in list(self.agents):
            agent._withdraw()
        super().restore(saved)
        if self.neighbourhoods:
            self.neighbourhoods.restore(saved["cells"])

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        for cell in self.neighbourhoods.grid if self.neighbourhoods else ():
            for agent in cell.agents:
                agent._mesa_cell = cell

    def _collect(self) -> None:
        if self.datacollector is self._collector:  # one of the user's own is theirs to fill
            self.datacollector.collect(self)

    def _admit(
        self,
        person: Person,
        name: str | None,
        group: str | None,
        partners: Sequence[Member] | None,
        parameters: Mapping[str, float],
    ) -> None:
        group = self.demography.group_for(group, self.rng)
        self.roster.admit([person], [group], self.clock + self.between_steps, self.rng, name)
        for key, value in parameters.items():
            if self.roster.source.quantities[key].per != "pair":
                give([person], key, np.array([value], float))
            else:
                person.toward_anyone = {**person.toward_anyone, key: float(value)}
        if partners is None:
            partners = self.demography.first_ties(person, None, self.rng)
        self.roster.tie([(person, other) for other in partners], self.rng)
        if self.neighbourhoods:
            self.neighbourhoods.place([(person, None)])


def check_person(person: Any) -> None:
    if not (isinstance(person, type) and issubclass(person, Person)):
        raise InputError(f"person: give a subclass of socialtom.Person; got {person!r:.60}.")


def _check_newcomer(
    model: Society, name: Any, group: Any, partners: list[Any], parameters: Mapping[str, Any]
) -> None:
    if name is not None and not (isinstance(name, str) and name.strip() and name.isprintable()):
        raise InputError(f"name: give some text; got {name!r:.60}.")
    model.roster.check_newcomers(1, name)
    if group is not None:
        one_of("group", group, model.world.groups)
    if partners and model.world.space:
        raise InputError("partners: in a world with a space, they are whoever is nearby.")
    for partner in partners:
        if not model.has(partner):
            raise InputError(f"partners: {partner!r:.60} is not a person of this society.")
    quantities = model.roster.source.quantities
    for key, value in parameters.items():
        one_of("parameter", key, quantities)
        known = quantities[key]
        if not (isinstance(value, int | float | np.number) and known.low <= value <= known.high):
            raise InputError(f"{key}: {value!r:.60} lies outside {known.limits}.")
