"""A world: a population, its ties, its encounters and its rules, checked as a whole."""

from collections import Counter
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator

from socialtom.errors import InputError, did_you_mean
from socialtom.files.bounds import Share
from socialtom.files.settings import Settings
from socialtom.logs.several import FURTHER
from socialtom.theory.parameter import Parameter
from socialtom.theory.rules import DEEP_MENUS_ONLY, Depth, Grids, Reputation, Rules, rho_grid
from socialtom.theory.utility import LINEAR
from socialtom.worlds.change import Change, Evolution, Gossip, PartnerChoice, Reciprocity
from socialtom.worlds.columns import check_columns, tables_within
from socialtom.worlds.encounters import (
    MAX_WITNESSES,
    Menu,
    PythonEncounter,
    Watching,
    WeightedErrand,
    WeightedScene,
    WeightedSpeech,
)
from socialtom.worlds.joint_menus import check_joint_menus, with_usual_judge
from socialtom.worlds.minds import (
    RESERVED,
    Group,
    Named,
    Quantity,
    Traits,
    check_keys,
    check_spreads,
    quantities,
    stated,
)
from socialtom.worlds.outcomes import OutcomeSettings
from socialtom.worlds.spread import Spread, exactly
from socialtom.worlds.ties import MAX_TIES, Name, NetworkSettings
from socialtom.worlds.turnover import Space, Turnover
from socialtom.worlds.utility import (
    Unstored,
    WorldUtility,
    is_storable,
    other_columns,
    read_utility,
)

MAX_AGENTS = 200_000
MAX_ENCOUNTERS = 1_000_000_000
MAX_GROUPS = 200
GROWTH = 10  # times its size at the start, unless a population is given a capacity

EpisodeSpec = WeightedScene | WeightedErrand | WeightedSpeech


class World(Settings):
    """The checked contents of a world file. Make one with `load_world`.

    Each key of the file is an attribute, and each table an object with attributes of its own. A
    world cannot be changed: pass it to `load_world` with `set` to get another.

    Attributes
    ----------
    n_agents : int
        How many agents there are at the start.
    utility : Utility
        What its agents maximise.
    rules : Rules
        What an observer may know of it.
    changes : bool
        Whether minds can change during a run.

    Example
    -------
    >>> import socialtom as st
    >>> world = st.load_world("village")
    >>> world.n_agents, world.witnesses.watched, list(world.groups)
    (40, 0.8, ['helpers', 'hinderers', 'hypocrites'])
    """

    name: str = "world"
    description: str = ""
    agents: int | None = Field(None, ge=2, le=MAX_AGENTS)
    steps: int = Field(100, ge=1)
    seed: int = Field(0, ge=0)
    utility: WorldUtility = LINEAR
    beta: Spread = exactly(2)
    depth: Depth = 1  # of regard within regard; see `theory.regard`
    damping: Share = Rules().damping
    grids: Grids = Grids()
    reputation: Reputation = Reputation()
    groups: dict[Name, Group] = Field(default_factory=dict, max_length=MAX_GROUPS)
    named: dict[Name, Named] = Field(default_factory=dict)
    network: NetworkSettings = NetworkSettings()
    witnesses: Watching = Watching()
    gossip: Gossip = Gossip()
    partner_choice: PartnerChoice = PartnerChoice()
    reciprocity: Reciprocity = Reciprocity()
    change: Change = Change()
    evolution: Evolution | None = None
    turnover: Turnover | None = None
    space: Space | None = None
    outcomes: OutcomeSettings = OutcomeSettings()
    menus: dict[Name, Menu] = Field(default_factory=dict)
    scenes: dict[Name, WeightedScene] = Field(default_factory=dict)
    errands: dict[Name, WeightedErrand] = Field(default_factory=dict)
    speeches: dict[Name, WeightedSpeech] = Field(default_factory=dict)
    encounters: dict[Name, PythonEncounter] = Field(default_factory=dict)

    @property
    def n_agents(self) -> int:
        return self.agents or len(self.network.names or self.named)

    @property
    def most_agents(self) -> int:
        """How many agents there can be at once, by its own settings."""
        if not (self.turnover and self.turnover.grows):
            return self.n_agents
        return self.turnover.capacity or min(GROWTH * self.n_agents, MAX_AGENTS)

    @property
    def mean_degree(self) -> float:
        """About how many partners an agent has, when there are the most agents."""
        if self.space:
            return self.space.nearby(self.most_agents)
        return self.network.mean_degree(
            self.most_agents if self.network.is_complete else self.n_agents
        )

    @property
    def placed(self) -> dict[str, str]:
        """The group, or empty text, of each agent who is not dealt into one by the shares."""
        listed = self.network.groups
        return listed | {name: m.group or listed.get(name, "") for name, m in self.named.items()}

    @property
    def changes(self) -> bool:
        """Whether anyone's mind can change during a run."""
        evolves = self.evolution is not None and self.evolution.share > 0
        return evolves or self.reciprocity.rate > 0 or self.change != Change()

    @property
    def episodes(self) -> dict[str, EpisodeSpec]:
        """The encounters that are more than a menu."""
        return {**self.scenes, **self.errands, **self.speeches}

    @property
    def weights(self) -> dict[str, float]:
        """How often each encounter is drawn, against the others."""
        given = self.episodes | self.encounters | self.menus
        drawn = {
            name: one for name, one in given.items() if not (isinstance(one, Menu) and one.after)
        }
        return {name: getattr(one, "weight", 1.0) for name, one in drawn.items()}

    @property
    def joint_menus(self) -> dict[str, Menu]:
        """The menus that concern more than a pair: they pay several partners, or are sanctions."""
        return {name: one for name, one in self.menus.items() if one.after or one.n_partners > 1}

    @property
    def pays_several(self) -> bool:
        """Whether a choice can pay more than one partner."""
        return any(menu.n_partners > 1 for menu in self.menus.values())

    @property
    def log_columns(self) -> list[str]:
        """Those that its log has after the columns of every log."""
        return [*FURTHER.names * self.pays_several, *other_columns(self.utility)]

    @property
    def has_code(self) -> bool:
        """Whether any of it is written in Python, which a folder cannot store."""
        return bool(self.encounters) or not is_storable(self.utility)

    @property
    def minds(self) -> dict[str, Traits]:
        """The groups and the named agents, by their keys."""
        groups: dict[str, Traits] = {f"groups.{name}": one for name, one in self.groups.items()}
        return groups | {f"named.{name}": one for name, one in self.named.items()}

    @property
    def quantities(self) -> dict[str, Quantity]:
        """How each parameter of its minds is drawn."""
        low, high = rho_grid(self.grids.rho)[[0, -1]].tolist()
        return quantities(self.utility, self.minds, self.beta, (low, high))

    @property
    def group_sizes(self) -> dict[str, int]:
        """How many of those who are not `placed` each group starts with, by largest remainder."""
        n, shares = self.n_agents - len(self.placed), [g.share for g in self.groups.values()]
        if not (n and shares):
            return dict.fromkeys(self.groups, 0)
        quota = n * np.array(shares) / np.sum(shares)
        counts = np.floor(quota).astype(int)
        counts[np.argsort(counts - quota, kind="stable")[: n - counts.sum()]] += 1
        return dict(zip(self.groups, counts.tolist(), strict=True))

    def spread_for(self, quantity: Quantity, name: str, group: str) -> Spread:
        """An agent's own entry comes before its group's."""
        for mind in (self.named.get(name), self.groups.get(group)):
            if mind and not quantity.fixed and (spread := mind.spread(quantity.name)):
                return spread
        return quantity.default

    def spreads(self, quantity: Quantity) -> Counter[Spread]:
        """Each spread that a quantity is drawn from, and for how many agents at the start."""
        if quantity.per == "population":
            given = [spread for _, spread in stated(quantity, self.minds)]
            return Counter({[*given, quantity.default][0]: self.n_agents})
        found: Counter[Spread] = Counter()
        for spread, count in self._spreads_by_agent(quantity):
            found[spread] += count
        return found

    def _spreads_by_agent(self, quantity: Quantity) -> list[tuple[Spread, int]]:
        found = [(self.spread_for(quantity, *agent), 1) for agent in self.placed.items()]
        found += [(self.spread_for(quantity, "", g), n) for g, n in self.group_sizes.items()]
        loose = self.n_agents - sum(count for _, count in found)
        return [*found, (quantity.default, loose)] if loose else found

    @property
    def rules(self) -> Rules:
        """What an observer may know of this world."""
        known, typical, utility = self.quantities, {}, self.utility
        for name, one in known.items():
            if name not in ("rho", "theta", "beta"):
                spreads = self.spreads(one)
                means = [spread.expected(one.low, one.high) for spread in spreads]
                typical[name] = float(np.dot(means, np.divide([*spreads.values()], self.n_agents)))
        if "lapse" in known and "lapse" not in utility.parameters:
            shared = self._common(known["lapse"]) is not None
            lapse = Parameter("lapse", range=(0, 1), per="population" if shared else "actor")
            utility = utility.with_parameters(lapse)
        return Rules(
            grids=self.grids,
            reputation=self.reputation,
            beta=self._common(known["beta"]),
            depth=self.depth,
            damping=self.damping,
            utility=None if isinstance(utility.formula, Unstored) else utility,
            typical=typical,
            changes=self.changes,
        )

    def _common(self, quantity: Quantity) -> float | None:
        """The value that everyone is given, if there is one."""
        values = {spread.exact for spread in self.spreads(quantity)}
        return values.pop() if len(values) == 1 else None

    @property
    def uses_weights(self) -> bool:
        """Whether any agent of an edge list has no spread of rho, and so takes it from the list."""
        rho = self.quantities["rho"]
        unstated = (one is rho.default and n for one, n in self._spreads_by_agent(rho))
        return bool(self.network.ties) and not rho.fixed and any(unstated)

    @property
    def tie_scale(self) -> float:
        """Rho per unit of weight. By default the strongest tie is at 0.8 of the grid's reach."""
        strongest = max((abs(weight) for *_, weight in self.network.ties), default=0.0)
        reach = float(np.abs(rho_grid(self.grids.rho)).max())
        return self.network.scale or 0.8 * reach / (strongest or 1.0)

    @model_validator(mode="before")
    @classmethod
    def _follow_utility(cls, given: Any) -> Any:
        """The utility says which keys groups and options may have, and gives two defaults."""
        if not isinstance(given, Mapping):
            return given
        try:
            utility = read_utility(given.get("utility", LINEAR))
        except InputError as error:
            raise ValueError(f"utility: {str(error).removeprefix('utility: ')}") from None
        for name in RESERVED & utility.parameters.keys():
            raise ValueError(f'utility: in a world, no parameter can be called "{name}".')
        for key, table in (("groups", Group), ("named", Named)):
            for name, mind in tables_within(given.get(key)):
                check_keys(f"{key}.{name}", mind, table, utility)
        check_columns(utility, given)
        defaults: dict[str, Any] = {}
        rho, beta, grids = *map(utility.parameters.get, ("rho", "beta")), given.get("grids", {})
        if beta and beta.fixed is not None:
            defaults["beta"] = beta.fixed
        if rho and rho.fixed is None and utility != LINEAR and isinstance(grids, Mapping):
            low, high = rho.range
            grid = f"{low!r}:{high!r}:{21 if high - low <= 2 else 41}"
            given = {**given, "grids": {"rho": grid, **grids}}
        return {**defaults, **with_usual_judge(given), "utility": utility}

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
        if self.n_agents > len(self.placed) and not shares and (self.groups or not listed):
            raise ValueError("groups: agents who are not named need a group with a share above 0.")
        if self.most_agents * self.steps > MAX_ENCOUNTERS:
            raise ValueError(f"agents times steps is past the limit of {MAX_ENCOUNTERS:,}.")
        self.outcomes.check_size(self.steps, len(self.groups))
        if not self.space:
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
        for name, group in self.network.groups.items():
            if group not in self.groups:
                hint = did_you_mean(group, self.groups)
                raise ValueError(
                    f'network.groups: "{name}" is in "{group}", which is no group.{hint}'
                )
        for name in self.groups.keys() & agents.keys():
            raise ValueError(f'"{name}" is the name of both a group and an agent.')
        for place, any_mind in self.minds.items():
            for target in any_mind.toward:
                if target not in agents and target not in self.groups:
                    raise ValueError(
                        f'{place}.toward: cares about "{target}", who is not in this world.'
                        + did_you_mean(target, [*agents, *self.groups])
                    )
        return self

    @model_validator(mode="after")
    def _check_ranges(self) -> Self:
        for name, quantity in self.quantities.items():
            given = list(stated(quantity, self.minds))
            if name == "rho" and name not in self.utility.parameters:
                continue  # see `idle`
            if name == "rho" and self.uses_weights:
                if quantity.per != "pair":
                    raise ValueError(
                        "network: its weights need a utility with a rho for each pair."
                    )
                weights = [weight * self.tie_scale for *_, weight in self.network.ties]
                given.append(("network.scale: rho", Spread(values=(min(weights), max(weights)))))
            elif name == "beta":
                if self.beta in self.spreads(quantity):
                    given.append(("beta", self.beta))
            elif quantity.default in self.spreads(quantity) and not (
                (name == "rho" and self.utility.is_plain)
                or quantity.low <= quantity.default.expected() <= quantity.high
            ):
                raise ValueError(
                    f"groups: give every agent a spread for {name}. Left out it would be 0, "
                    f"which lies outside {quantity.limits}."
                )
            check_spreads(quantity, given)
        return self

    @model_validator(mode="after")
    def _check_utility(self) -> Self:
        known = self.quantities
        if self.depth != 1 and not (self.utility.is_plain and "lapse" not in known):
            raise ValueError("depth: above 1 is for the linear utility alone, with no lapses.")
        moving = self.reciprocity.rate or self.change != Change()
        if moving and (known["rho"].per != "pair" or known["rho"].fixed):
            key = "reciprocity" if self.reciprocity.rate else "change"
            raise ValueError(f"{key}: needs a utility with a rho for each pair.")
        for name in ("rho", "theta"):
            shared = known[name].per == "population" or known[name].fixed
            if shared and getattr(self.evolution, f"{name}_mutation", None):
                raise ValueError(f"evolution.{name}_mutation: the utility gives all one {name}.")
        return self

    @model_validator(mode="after")
    def _check_encounters(self) -> Self:
        names = [*self.menus, *self.scenes, *self.errands, *self.speeches, *self.encounters]
        if len(set(names)) < len(names):
            raise ValueError(
                "each menu, scene, errand, speech and encounter needs a name of its own."
            )
        if self.reputation.lookahead > 1 and self.episodes:
            raise ValueError("reputation.lookahead: above 1 is for worlds of menus alone.")
        if self.depth != 1 and self.episodes:
            raise ValueError(DEEP_MENUS_ONLY)
        for menu in self.menus.values():
            self.reputation.check_plans(len(menu.options))
        check_joint_menus(self)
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
        reach = (self.witnesses.count + 1) * self.mean_degree
        if self.gossip.chance and min(reach, self.most_agents - 1) > MAX_WITNESSES:
            raise ValueError(
                f"gossip: news of one choice could reach more than {MAX_WITNESSES:,} agents. "
                "Use fewer witnesses, or a network of a smaller degree."
            )
        return self

    @model_validator(mode="after")
    def _check_turnover_and_space(self) -> Self:
        turnover, n = self.turnover or Turnover(), self.most_agents
        if self.depth != 1 and (self.turnover or self.space):
            raise ValueError("depth: above 1 needs a fixed network, with no turnover or space.")
        for key in ("leave", "arrive"):
            rates = getattr(turnover, key)
            for group in rates.keys() - self.groups.keys() if isinstance(rates, dict) else ():
                hint = did_you_mean(group, self.groups)
                raise ValueError(f'turnover.{key}: there is no group "{group}".{hint}')
        if (turnover.arrive or turnover.refill) and not self.groups:
            raise ValueError("turnover: strangers need a group to take their minds from.")
        if not self.n_agents <= (turnover.capacity or n) <= MAX_AGENTS:
            raise ValueError(
                f"turnover.capacity: must be from {self.n_agents:,} to {MAX_AGENTS:,}."
            )
        if self.space and (
            self.network != NetworkSettings()
            or (turnover.ties, turnover.form_tie, turnover.break_tie) != (None, 0, 0)
        ):
            raise ValueError(
                "space: agents meet those nearby, so give no network and no settings for ties."
            )
        # An agent keeps its rho toward all whom it has met, while both are there.
        met = max(self.mean_degree, turnover.ties or 0) + 2 * turnover.form_tie * self.steps
        if self.space:
            met = max(met, min(met * (1 + self.space.move * self.steps), self.steps))
        if (self.turnover or self.space) and (pairs := round(n * min(met, n - 1))) > MAX_TIES:
            raise ValueError(
                f"{'space' if self.space else 'turnover'}: {n:,} agents could come to form "
                f"{pairs:,} pairs, past the limit of {MAX_TIES:,}. Use fewer agents or steps, or "
                "a lower turnover.capacity."
            )
        return self
