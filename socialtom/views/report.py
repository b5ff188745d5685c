"""The pictures, the GraphML file and the page that a job leaves in its folder."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from socialtom.studies.network import Network
from socialtom.views import layout, style
from socialtom.views.matrix import draw_matrix
from socialtom.views.network import draw_network
from socialtom.views.recovery import recovery_figure

if TYPE_CHECKING:
    import pandas as pd


def write_pictures(
    folder: Path,
    inferences: Mapping[str, Any],
    truth: Any = None,
    scores: pd.DataFrame | None = None,
    title: str = "",
) -> None:
    """Write the pictures of the first of `inferences`."""
    network = Network.of(next(iter(inferences.values())))
    camp = layout.camps(network)
    places = layout.arrange(network, camp)
    style.save(draw_network(network, places, camp, title=title), folder / "network.png")
    style.save(draw_matrix(network, camp), folder / "matrix.png")
    if truth is not None:
        style.save(recovery_figure(inferences, truth), folder / "recovery.png")
