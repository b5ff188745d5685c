"""The keys of a world file, and what follows from them."""

from collections import Counter

import numpy as np
from pydantic import Field

from socialtom.files.bounds import Share
from socialtom.files.settings import Settings
from socialtom.logs.besides import CREDENCE, GAME_MOVE, OF_GAMES, TOLD
from socialtom.logs.several import FURTHER
from socialtom.theory.parameter import Parameter
from socialtom.theory.recalled import recalled_by
from socialtom.theory.rules import Depth, Grids, Reputation, Rules, rho_grid
from socialtom.theory.utility import LINEAR
from socialtom.worlds.by_group import for_anyone
from socialtom.worlds.change import Change, Evolution, Gossip, PartnerChoice, Reciprocity
from socialtom.worlds.encounters import (
    Menu,
    PythonEncounter,
    Watching,
    WeightedErrand,
    WeightedScene,
    WeightedSpeech,
)
from socialtom.worlds.games import TwoSidedGame
from socialtom.worlds.minds import (
    Group,
    Named,
    Quantity,
    Traits,
    quantities,
    stated,
)
from socialtom.worlds.outcomes import OutcomeSettings
from socialtom.worlds.scripts import Script
from socialtom.worlds.spread import Spread, exactly
from socialtom.worlds.ties import Name, NetworkSettings
from socialtom.worlds.turnover import Space, Turnover
from socialtom.worlds.utility import (
    Unstored,
    WorldUtility,
    is_storable,
    other_columns,
)

MAX_AGENTS = 200_000
MAX_GROUPS = 200
GROWTH = 10  # times its size at the start, unless a population is given a capacity

EpisodeSpec = WeightedScene | WeightedErrand | WeightedSpeech


class Description(Settings):
    """A world's keys, each checked on its own. A `World` is also checked as a whole."""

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
    games: dict[Name, TwoSidedGame] = Field(default_factory=dict)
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
        return evolves or for_anyone(self.reciprocity.rate) or self.change != Change()

    @property
    def episodes(self) -> dict[str, EpisodeSpec]:
        """The encounters that are more than a menu."""
        return {**self.scenes, **self.errands, **self.speeches}

    @property
    def weights(self) -> dict[str, float]:
        """How often each encounter is drawn, against the others."""
        given = self.episodes | self.encounters | self.menus | self.games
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
        further = FURTHER.names if self.pays_several else []
        of_games = [*OF_GAMES.names, GAME_MOVE] if self.games else []
        told = [TOLD, CREDENCE] if self.gossip.can_mislead else []
        return [*further, *other_columns(self.utility), *of_games, *told]

    @property
    def recalled(self) -> list[str]:
        """What its utility recalls of a partner. A column that an option gives comes first."""
        options = (option for menu in self.menus.values() for option in menu.options)
        given = {name for option in options for name in option.others}
        return [name for name in recalled_by(self.utility) if name not in given]

    @property
    def has_scripts(self) -> bool:
        return any(mind.strategy for mind in self.minds.values())

    def script_for(self, name: str, group: str) -> Script | None:
        """An agent's own entry comes before its group's."""
        minds = self.named.get(name), self.groups.get(group)
        return next((mind.strategy for mind in minds if mind and mind.strategy), None)

    @property
    def partners_see(self) -> bool:
        """Whether a partner ever witnesses what is done to it."""
        watching = self.witnesses
        when = bool(watching.watched or self.games)
        return {"always": True, "when_watched": when, "never": False}[watching.partner]

    @property
    def can_be_seen(self) -> bool:
        """Whether anyone is ever present."""
        return self.partners_see or bool(self.witnesses.watched and self.witnesses.count)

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
        for agent, count in self._sorts_of_agent():
            found[self.spread_for(quantity, *agent)] += count
        return found

    def left_out(self, quantity: Quantity) -> list[int]:
        """How many there are at first of each sort of agent with a mind but no spread for it."""
        return [
            count
            for agent, count in self._sorts_of_agent()
            if self.spread_for(quantity, *agent) is quantity.default and not self.script_for(*agent)
        ]

    def _sorts_of_agent(self) -> list[tuple[tuple[str, str], int]]:
        """A name and a group, of which either may be empty, and how many start so."""
        found = [(agent, 1) for agent in self.placed.items()]
        found += [(("", group), n) for group, n in self.group_sizes.items()]
        loose = self.n_agents - sum(count for _, count in found)
        return [*found, (("", ""), loose)] if loose else found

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
            slips=any(game.error for game in self.games.values()),
        )

    def _common(self, quantity: Quantity) -> float | None:
        """The value that everyone is given, if there is one."""
        values = {spread.exact for spread in self.spreads(quantity)}
        return values.pop() if len(values) == 1 else None

    @property
    def uses_weights(self) -> bool:
        """Whether any agent of an edge list has no spread of rho, and so takes it from the list."""
        rho = self.quantities["rho"]
        return bool(self.network.ties) and not rho.fixed and any(self.left_out(rho))

    @property
    def tie_scale(self) -> float:
        """Rho per unit of weight. By default the strongest tie is at 0.8 of the grid's reach."""
        strongest = max((abs(weight) for *_, weight in self.network.ties), default=0.0)
        reach = float(np.abs(rho_grid(self.grids.rho)).max())
        return self.network.scale or 0.8 * reach / (strongest or 1.0)
