"""Who can meet whom: a random graph from networkx, or a signed edge list."""

from __future__ import annotations

import math
import random
from itertools import combinations
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, StringConstraints, field_validator, model_validator

from socialtom.arrays import Ints
from socialtom.files.bounds import Amount, Positive, Share
from socialtom.files.settings import Settings, require_among

if TYPE_CHECKING:
    import networkx as nx

MAX_TIES = 4_000_000

Name = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, pattern=r"^[^\x00-\x1f]*$")
]
Kind = Literal[
    "complete",
    "cycle",
    "watts_strogatz",
    "erdos_renyi",
    "barabasi_albert",
    "random_regular",
    "random_geometric",
    "stochastic_block",
]
_USES = {
    "complete": set(),
    "cycle": set(),
    "watts_strogatz": {"degree", "rewire"},
    "stochastic_block": {"degree", "between"},
    "ties": {"scale"},
}


class NetworkSettings(Settings):
    """A `kind` of graph, sized by its mean `degree` so that it suits any number of agents.

    Or else `ties`: source, target and weight, where rho is the weight times `scale` unless the
    actor is given a spread.
    """

    kind: Kind | None = None
    degree: int = Field(default=6, ge=1)
    rewire: Share = 0.1
    between: Share = 0.3  # the share of an agent's ties that leave its group
    ties: tuple[tuple[Name, Name, Amount], ...] = ()
    scale: Positive | None = None
    groups: dict[Name, Name] = Field(default_factory=dict)  # of some agents of the edge list

    @field_validator("ties", mode="before")
    @classmethod
    def _weigh_bare_ties(cls, given: Any) -> Any:
        def bare(tie: Any) -> bool:
            return isinstance(tie, list | tuple) and len(tie) == 2

        listed = isinstance(given, list | tuple)
        return [(*tie, 1) for tie in given] if listed and all(map(bare, given)) else given

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        if self.kind and self.ties:
            raise ValueError("give a kind of graph or a list of edges, not both.")
        kind = "ties" if self.ties else self.kind or "complete"
        for key in {"degree", "rewire", "between", "scale"} - _USES.get(kind, {"degree"}):
            if getattr(self, key) != type(self).model_fields[key].default:
                raise ValueError(f'{key} has no effect on a network of the kind "{kind}".')
        if kind in ("watts_strogatz", "barabasi_albert") and self.degree % 2:
            raise ValueError(f'degree must be even for "{kind}".')
        seen = set()
        for source, target, _ in self.ties:
            if source == target or (source, target) in seen:
                raise ValueError(f'the tie from "{source}" to "{target}" is a loop or a repeat.')
            seen.add((source, target))
        names = dict.fromkeys(self.names)
        for name in self.groups:
            require_among(name, names, f'groups: agent "{name}" is not in the edge list.')
        return self

    @property
    def is_complete(self) -> bool:
        """Whether everyone is tied to everyone, however many there are."""
        return not self.ties and self.kind in (None, "complete")

    @property
    def names(self) -> list[str]:
        """The agents of the edge list, in order of appearance."""
        return list(dict.fromkeys(name for tie in self.ties for name in tie[:2]))

    def mean_degree(self, n_agents: int) -> float:
        degree = {"complete": n_agents - 1, "cycle": 2}.get(self.kind or "complete", self.degree)
        return len(self.ties) / n_agents or min(degree, n_agents - 1)

    def check_size(self, n_agents: int) -> None:
        n_ties = round(n_agents * self.mean_degree(n_agents))
        if n_ties > MAX_TIES:
            raise ValueError(
                f"network: {n_agents:,} agents would have about {n_ties:,} ties, past the limit "
                f'of {MAX_TIES:,}. Use fewer agents, or a kind such as "watts_strogatz" with a '
                "small degree."
            )
        if self.kind == "random_regular" and n_ties % 2:
            raise ValueError('network: "random_regular" needs an even degree or number of agents.')

    def draw(self, group: Ints, rng: np.random.Generator) -> list[tuple[int, int]]:
        """The undirected ties among agents who belong to `group[agent]`. None is left alone."""
        import networkx as nx

        n, source = len(group), random.Random(int(rng.integers(2**63)))
        graph = self._graph(group, source)
        lonely = list(nx.isolates(graph))
        return [*graph.edges, *((i, (i + source.randrange(1, n)) % n) for i in lonely)]

    def _graph(self, group: Ints, seed: random.Random) -> nx.Graph:
        import networkx as nx

        n, degree = len(group), self.degree
        match self.kind:
            case "cycle":
                return nx.cycle_graph(n)
            case _ if self.kind in (None, "complete") or degree >= n - 1:
                return nx.complete_graph(n)
            case "watts_strogatz":
                return nx.watts_strogatz_graph(n, degree, self.rewire, seed)
            case "erdos_renyi":
                return nx.fast_gnp_random_graph(n, degree / (n - 1), seed)
            case "barabasi_albert":
                return nx.barabasi_albert_graph(n, degree // 2, seed)
            case "random_regular":
                return nx.random_regular_graph(degree, n, seed)
            case "random_geometric":
                return nx.random_geometric_graph(n, math.sqrt(degree / math.pi / n), seed=seed)
        return self._blocks(group, seed)

    def _blocks(self, group: Ints, seed: random.Random) -> nx.Graph:
        """Block by block, since `nx.stochastic_block_model` visits every pair of agents."""
        import networkx as nx

        n = len(group)
        blocks = [np.flatnonzero(group == g).tolist() for g in np.unique(group)]
        across = n * n - sum(len(block) ** 2 for block in blocks)
        between = self.between if across else 0.0
        graph = nx.empty_graph(n)
        for block in blocks:
            chance = self.degree * (1 - between) / max(len(block) - 1, 1)
            inside = nx.fast_gnp_random_graph(len(block), min(chance, 1), seed)
            graph.add_edges_from((block[i], block[j]) for i, j in inside.edges)
        for first, second in combinations(blocks, 2):
            chance, both = min(self.degree * between * n / across, 1), first + second
            joining = nx.bipartite.random_graph(len(first), len(second), chance, seed)
            graph.add_edges_from((both[i], both[j]) for i, j in joining.edges)
        return graph
