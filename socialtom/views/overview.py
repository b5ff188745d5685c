"""What a report's pictures and its page share: the network, its statistics and its layout."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from socialtom.arrays import Floats, Ints
from socialtom.inference.result import Inference
from socialtom.inference.review.result import Review
from socialtom.studies.networks.network import Network
from socialtom.studies.networks.signed import connected_parts
from socialtom.studies.networks.structure import Structure, network_structure
from socialtom.views import layout
from socialtom.views.network import MAX_ARROWS, MAX_LABELS
from socialtom.worlds.truth import Truth

_FEW_ACTORS = 3  # so few make a legible picture, however they are tied
_DENSE = 8  # ties to an agent
_SPARSE = 0.1  # of a matrix's cells, below which it looks blank
_TIES_DRAWN = 2_000_000  # over all the networks drawn from the posterior


@dataclass(frozen=True, eq=False)
class Overview:
    """Inferences of one log by observer, of which the first is reported."""

    inferences: Mapping[str, Inference]
    truth: Truth | None = None
    title: str = ""
    scores: pd.DataFrame | None = None
    outcomes: pd.DataFrame | None = None
    review: Review | None = None  # of the reported inference

    @property
    def observer(self) -> str:
        return next(iter(self.inferences))

    @property
    def main(self) -> Inference:
        return self.inferences[self.observer]

    def has(self, name: str) -> bool:
        """Whether the reported inference has any rows in a table, such as "effects"."""
        table = getattr(self.main, name)
        return table is not None and len(table) > 0

    @property
    def needs_planner(self) -> bool:
        """Whether reading the log plans episodes, which only one thread may do at a time."""
        return bool(self.main.log.episodes)

    def read_tables(self) -> None:
        """Before threads share them: pandas builds a table's index at its first use, unlocked."""
        for source in *self.inferences.values(), self.truth:
            for name in "edges", "agents", "estimates":
                if (table := getattr(source, name, None)) is not None:
                    table.columns.get_indexer(["actor"])

    @cached_property
    def has_rho(self) -> bool:
        """A user's utility need not have one."""
        return bool(self.main.edges["rho_mean"].notna().any())

    @property
    def is_watched(self) -> bool:
        """Whether any actor ever had an audience."""
        return bool(self.main.settings["watched"])

    @cached_property
    def network(self) -> Network:
        """With a place for mere witnesses too."""
        ties = self.main if self.has_rho else self.main.edges[["actor", "partner"]].assign(rho=0.0)
        network = Network.of(ties).including(self.main.log.agents)
        return network if self.true_network is None else network.including(self.true_network.names)

    @cached_property
    def true_network(self) -> Network | None:
        return None if self.truth is None else Network.of(self.truth)

    @cached_property
    def is_mutual(self) -> bool:
        """Whether some partner also acts. If none does, there is no reciprocity or balance."""
        return bool(np.isin(self.network.partner, self.network.actor).any())

    @cached_property
    def is_panel(self) -> bool:
        """Whether the log is of several people who never face one another, as in many studies."""
        return not self.is_mutual and len(np.unique(self.network.actor)) > _FEW_ACTORS

    @property
    def has_network(self) -> bool:
        """A panel has none if each of its people faces just one partner."""
        return self.has_rho and (not self.is_panel or np.bincount(self.network.actor).max() > 1)

    @property
    def is_crowded(self) -> bool:
        """Whether a picture of the whole network has to leave out names or ties."""
        return len(self.network) > MAX_LABELS or len(self.network.rho) > MAX_ARROWS

    @property
    def needs_matrix(self) -> bool:
        """Whether a matrix shows more than arrows do. That of separate rooms is mostly blank."""
        network = self.network
        part_sizes = np.bincount(connected_parts(len(network), *network.pairs))
        filled = (part_sizes.astype(float) ** 2).sum() >= _SPARSE * len(network) ** 2
        tangled = self.is_crowded or len(network.rho) > _DENSE * len(network)
        return self.is_mutual and bool(self.camp.any() or (tangled and filled))

    @property
    def draws(self) -> int:
        """How many networks are drawn from the posterior."""
        return int(np.clip(_TIES_DRAWN // max(len(self.network.rho), 1), 40, 100))

    @cached_property
    def structure(self) -> Structure:
        return network_structure(self.main if self.has_rho else self.network, draws=self.draws)

    @cached_property
    def factions(self) -> tuple[Ints, Floats]:
        """Each agent's faction, and how certain that is."""
        table = self.structure.factions.set_index("agent").reindex(self.network.names, fill_value=0)
        return table["faction"].to_numpy(), table["certainty"].to_numpy()

    @cached_property
    def camp(self) -> Ints:
        """Each agent's faction, if the pictures shade them."""
        return layout.camps(self.network, self.factions[0])

    @cached_property
    def places(self) -> Floats:
        return layout.arrange(self.network, self.camp)
