"""A world: a population, its ties, its encounters and its rules, checked as a whole."""

from collections.abc import Iterator
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from socialtom.errors import did_you_mean
from socialtom.files.bounds import MAX_MAGNITUDE, Share, Size
from socialtom.files.settings import Settings
from socialtom.theory.rules import DEEP_MENUS_ONLY, Depth, Grids, Reputation, Rules, rho_grid
from socialtom.worlds.change import Change, Evolution, Gossip, PartnerChoice, Reciprocity
from socialtom.worlds.encounters import (
    MAX_WITNESSES,
    ErrandEncounter,
    Menu,
    SceneEncounter,
    SpeechEncounter,
    Watching,
)
from socialtom.worlds.spread import Distribution, Spread, exactly
from socialtom.worlds.ties import Name, Network

MAX_AGENTS = 200_000
MAX_ENCOUNTERS = 1_000_000_000
MAX_GROUPS = 200

EpisodeSpec = SceneEncounter | ErrandEncounter | SpeechEncounter


class Mind(Settings):
    """Theta and beta are drawn once for each agent, and rho once for each of its ties."""

    rho: Spread | None = None
    theta: Spread | None = None
    beta: Spread | None = None
    toward: dict[Name, Spread] = Field(default_factory=dict)  # rho for certain groups or agents


class Group(Mind):
    share: Size = 1.0


class Named(Mind):
    """One agent. What it leaves out comes from its group, if it has one."""

    group: Name | None = None


class World(Settings):
    """The contents of a world file; see `load_world`."""

    name: str = "world"
    description: str = ""
    agents: int | None = Field(None, ge=2, le=MAX_AGENTS)
    steps: int = Field(100, ge=1)
    seed: int = Field(0, ge=0)
    beta: Spread = exactly(2)
    depth: Depth = 1  # of regard within regard; see `theory.regard`
    damping: Share = Rules().damping
    grids: Grids = Grids()
    reputation: Reputation = Reputation()
    groups: dict[Name, Group] = Field(default_factory=dict, max_length=MAX_GROUPS)
    named: dict[Name, Named] = Field(default_factory=dict)
    network: Network = Network()
    witnesses: Watching = Watching()
    gossip: Gossip = Gossip()
    partner_choice: PartnerChoice = PartnerChoice()
    reciprocity: Reciprocity = Reciprocity()
    change: Change = Change()
    evolution: Evolution | None = None
    menus: dict[Name, Menu] = Field(default_factory=dict)
    scenes: dict[Name, SceneEncounter] = Field(default_factory=dict)
    errands: dict[Name, ErrandEncounter] = Field(default_factory=dict)
    speeches: dict[Name, SpeechEncounter] = Field(default_factory=dict)

    @property
    def n_agents(self) -> int:
        return self.agents or len(self.network.names or self.named)

    @property
    def changes(self) -> bool:
        """Whether anyone's rho or theta can change during a run."""
        evolves = self.evolution is not None and self.evolution.share > 0
        return evolves or self.reciprocity.rate > 0 or self.change != Change()

    @property
    def episodes(self) -> dict[str, EpisodeSpec]:
        """The encounters that are more than a menu."""
        return {**self.scenes, **self.errands, **self.speeches}

    @property
    def rules(self) -> Rules:
        """What an observer may know of this world."""
        betas = {(group.beta or self.beta).exact for group in self.groups.values()}
        betas |= {mind.beta.exact for mind in self.named.values() if mind.beta}
        loose = (mind.beta is None and mind.group is None for mind in self.named.values())
        if any(loose) or (not self.groups and len(self.named) < self.n_agents):
            betas.add(self.beta.exact)
        beta = betas.pop() if len(betas) == 1 else None
        return Rules(
            grids=self.grids,
            reputation=self.reputation,
            beta=beta,
            depth=self.depth,
            damping=self.damping,
        )

    @property
    def tie_scale(self) -> float:
        """Rho per unit of weight. By default the strongest tie is at 0.8 of the grid's reach."""
        strongest = max((abs(weight) for *_, weight in self.network.ties), default=0.0)
        reach = float(np.abs(rho_grid(self.grids.rho)).max())
        return self.network.scale or 0.8 * reach / (strongest or 1.0)

    @model_validator(mode="after")
    def _check_population(self) -> Self:
        listed = self.network.names
        if listed and self.agents not in (None, len(listed)):
            raise ValueError(f"agents: is {self.agents}, but the edge list has {len(listed)}.")
        if not 2 <= self.n_agents <= MAX_AGENTS:
            raise ValueError(f"agents: say how many, or name them: from 2 to {MAX_AGENTS:,}.")
        if not listed and self.n_agents < len(self.named):
            raise ValueError(f"agents: is {self.agents}, but {len(self.named)} are named.")
        shares = sum(group.share for group in self.groups.values())
        if self.n_agents > len(self.named) and not shares and (self.groups or not listed):
            raise ValueError("groups: agents who are not named need a group with a share above 0.")
        if self.n_agents * self.steps > MAX_ENCOUNTERS:
            raise ValueError(f"agents times steps is past the limit of {MAX_ENCOUNTERS:,}.")
        self.network.check_size(self.n_agents)
        return self

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        agents = dict.fromkeys(self.network.names or self.named)
        for name, mind in self.named.items():
            if name not in agents:
                hint = did_you_mean(name, agents)
                raise ValueError(f'named: agent "{name}" is not in the edge list.{hint}')
            if mind.group is not None and mind.group not in self.groups:
                hint = did_you_mean(mind.group, self.groups)
                raise ValueError(f'named.{name}.group: there is no group "{mind.group}".{hint}')
            if name in mind.toward:
                raise ValueError(f"named.{name}.toward: an agent has no rho toward itself.")
        for name in self.groups.keys() & agents.keys():
            raise ValueError(f'"{name}" is the name of both a group and an agent.')
        for place, any_mind in self._minds():
            if self.network.ties and (any_mind.rho or any_mind.toward):
                raise ValueError(f"{place}: rho comes from the edge list, so give none here.")
            for target in any_mind.toward:
                if target not in agents and target not in self.groups:
                    raise ValueError(
                        f'{place}.toward: cares about "{target}", who is not in this world.'
                        + did_you_mean(target, [*agents, *self.groups])
                    )
        return self

    @model_validator(mode="after")
    def _check_ranges(self) -> Self:
        low, high = rho_grid(self.grids.rho)[[0, -1]]
        grid = (low, high, f"the rho grid, {low:g} to {high:g}. Widen grids.rho")
        beta = (1 / MAX_MAGNITUDE, np.inf, "the range of beta, which is above 0")
        checks: list[tuple[str, Distribution | None, tuple[float, float, str]]]
        checks = [("beta", self.beta, beta)]
        for place, mind in self._minds():
            checks.append((f"{place}.theta", mind.theta, (0, np.inf, "0 and above")))
            checks += [(f"{place}.beta", mind.beta, beta), (f"{place}.rho", mind.rho, grid)]
            checks += [(f"{place}.toward.{key}", rho, grid) for key, rho in mind.toward.items()]
        weights = [weight for *_, weight in self.network.ties]
        if weights:
            ends = (min(weights) * self.tie_scale, max(weights) * self.tie_scale)
            checks.append(("network.scale: rho", Distribution(values=ends), grid))
        for place, spread, limits in checks:
            try:
                if spread is not None:
                    spread.check_within(*limits)
            except ValueError as error:
                raise ValueError(f"{place}: {error}") from None
        return self

    @model_validator(mode="after")
    def _check_encounters(self) -> Self:
        names = [*self.menus, *self.scenes, *self.errands, *self.speeches]
        if len(set(names)) < len(names):
            raise ValueError("each menu, scene, errand and speech needs a name of its own.")
        if self.reputation.lookahead > 1 and self.episodes:
            raise ValueError("reputation.lookahead: above 1 is for worlds of menus alone.")
        if self.depth != 1 and self.episodes:
            raise ValueError(DEEP_MENUS_ONLY)
        for menu in self.menus.values():
            self.reputation.check_plans(len(menu.options))
        return self

    @model_validator(mode="after")
    def _check_change(self) -> Self:
        agents = dict.fromkeys(self.network.names or self.named)
        listed = {tie[:2] for tie in self.network.ties}
        low, high = rho_grid(self.grids.rho)[[0, -1]]
        for number, turn in enumerate(self.change.scheduled, 1):
            place = f"change.scheduled[{number}]"
            for name in (turn.actor, turn.partner):
                if name not in agents:
                    hint = did_you_mean(name, agents)
                    raise ValueError(
                        f'{place}: "{name}" is neither named nor in an edge list.{hint}'
                    )
            if listed and (turn.actor, turn.partner) not in listed:
                raise ValueError(f'{place}: no tie runs from "{turn.actor}" to "{turn.partner}".')
            if turn.rho is not None and not low <= turn.rho <= high:
                raise ValueError(f"{place}.rho: lies outside the rho grid, {low:g} to {high:g}.")
        reach = (self.witnesses.count + 1) * self.network.mean_degree(self.n_agents)
        if self.gossip.chance and min(reach, self.n_agents - 1) > MAX_WITNESSES:
            raise ValueError(
                f"gossip: news of one choice could reach more than {MAX_WITNESSES:,} agents. "
                "Use fewer witnesses, or a network of a smaller degree."
            )
        return self

    def _minds(self) -> Iterator[tuple[str, Mind]]:
        yield from ((f"groups.{name}", group) for name, group in self.groups.items())
        yield from ((f"named.{name}", mind) for name, mind in self.named.items())
