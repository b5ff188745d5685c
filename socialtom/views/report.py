"""The pictures, the GraphML file and the page that a job leaves in its folder."""

from __future__ import annotations

import re
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from socialtom import style
from socialtom.arrays import Floats, Ints
from socialtom.errors import InputError
from socialtom.files.output import whole_file, writing_to
from socialtom.inference.result import Inference
from socialtom.studies.network import Network
from socialtom.views import layout
from socialtom.views.explorer.page import is_crowded, render_page
from socialtom.views.matrix import draw_matrix
from socialtom.views.network import draw_network
from socialtom.views.recovery import recovery_figure
from socialtom.views.timeline import timeline_figure

if TYPE_CHECKING:
    import pandas as pd

    from socialtom.worlds.truth import Truth

_DENSE = 8  # ties to an agent
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def write_pictures(
    folder: Path,
    inferences: Mapping[str, Inference],
    truth: Truth | None = None,
    scores: pd.DataFrame | None = None,
    title: str = "",
) -> None:
    """Write network.png, network.graphml and report.html for the first of `inferences`.

    matrix.png is added for a network that is crowded or has factions, recovery.png for a truth,
    and timeline.png for an observer's history of a network that is not crowded.
    """
    laid_out = _lay_out(inferences, truth)
    pictures = _draw(inferences, truth, title, *laid_out)
    for name, picture in pictures.items():
        (folder / f"{name}.png").write_bytes(picture)
    _write_graphml(next(iter(inferences.values())), *laid_out[:2], folder / "network.graphml")
    page = render_page(inferences, truth, scores, title, laid_out, pictures)
    (folder / "report.html").write_text(page, encoding="utf-8")


def write_report(
    source: Any, path: str | Path, truth: Truth | None = None, title: str = ""
) -> Path:
    """Write the explorer for the result of `run`, an `Inference`, or several of one log by name."""
    inferences = getattr(source, "inferences", source)
    if isinstance(source, Inference):
        inferences = {source.observer: source}
    given = list(inferences.values()) if isinstance(inferences, Mapping) else []
    if not given or not all(isinstance(each, Inference) for each in given):
        raise InputError(f"expected an Inference, or several by name; got {source!r:.60}.")
    pairs = [each.edges[["actor", "partner", "n"]] for each in given]
    if not all(pairs[0].equals(other) for other in pairs):
        raise InputError("the inferences of one report must be of the same log.")
    path, truth = Path(path), truth or getattr(source, "truth", None)
    if path.suffix.lower() != ".html":
        raise InputError(f"{path}: a report's name must end in .html.")
    title, scores = title or Path(given[0].log.name).name, getattr(source, "scores", None)
    laid_out = _lay_out(inferences, truth)
    pictures = _draw(inferences, truth, title, *laid_out)
    page = render_page(inferences, truth, scores, title, laid_out, pictures)
    with writing_to(path), whole_file(path) as draft:
        draft.write_text(page, encoding="utf-8")
    return path


def _lay_out(
    inferences: Mapping[str, Inference], truth: Truth | None
) -> tuple[Network, Floats, Ints]:
    """The first observer's network, with a place for mere witnesses too."""
    main = next(iter(inferences.values()))
    network = Network.of(main).including(main.log.agents)
    if truth is not None:
        network = network.including(Network.of(truth).names)
    camp = layout.camps(network)
    return network, layout.arrange(network, camp), camp


def _draw(
    inferences: Mapping[str, Inference],
    truth: Truth | None,
    title: str,
    network: Network,
    places: Floats,
    camp: Ints,
) -> dict[str, bytes]:
    heading = (
        f"{title}: " * bool(title) + f"who cares for whom, to the {next(iter(inferences))} observer"
    )
    figures: dict[str, Any] = {"network": draw_network(network, places, camp, title=heading).figure}
    if is_crowded(network) or camp.any() or len(network.rho) > _DENSE * len(network):
        figures["matrix"] = draw_matrix(network, camp).figure
    tracked = [each for each in inferences.values() if each.history is not None]
    if tracked and not is_crowded(network):
        positions = dict(zip(network.names, places.tolist(), strict=True))
        figures["timeline"] = timeline_figure(tracked[0], truth, positions)
    if truth is not None:
        figures["recovery"] = recovery_figure(inferences, truth)
    # A letter that matplotlib's font lacks is drawn as a box, with no need of a warning for each.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        return {name: style.png(figure, dpi=150) for name, figure in figures.items()}


def _write_graphml(inference: Inference, network: Network, places: Floats, path: Path) -> None:
    """With the layout as `x` and `y`, which Gephi reads."""
    import networkx as nx

    graph = inference.graph()
    placed = zip(network.names, (50 * places).round(1).tolist(), strict=True)
    graph.add_nodes_from((name, {"x": x, "y": y}) for name, (x, y) in placed)
    escaped = {name: _NOT_IN_XML.sub(lambda c: ascii(c[0])[1:-1], name) for name in graph}
    nx.relabel_nodes(graph, {name: new for name, new in escaped.items() if new != name}, copy=False)
    nx.write_graphml(graph, path, named_key_ids=True)
