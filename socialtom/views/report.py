"""The pictures, the GraphML file and the page that a job leaves in its folder."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from socialtom import style
from socialtom.errors import InputError
from socialtom.files.output import write_text
from socialtom.garbage import seldom_collecting
from socialtom.inference.result import Inference
from socialtom.inference.review.result import Review, usual_review
from socialtom.style import Figure
from socialtom.threads import meanwhile
from socialtom.views.chains import plot_ranks, plot_trace
from socialtom.views.estimates import estimates_figure, estimates_of
from socialtom.views.explorer.page import FromLog, render_page, render_review
from socialtom.views.findings import effects_figure, plot_comparison, plot_fit
from socialtom.views.graphml import write_graphml
from socialtom.views.matrix import draw_matrix
from socialtom.views.network import draw_network
from socialtom.views.outcomes import outcomes_figure
from socialtom.views.overview import Overview
from socialtom.views.predictive import plot_predictive
from socialtom.views.recovery import recovery_figure
from socialtom.views.timeline import timeline_figure
from socialtom.views.types import types_figure
from socialtom.worlds.truth import Truth

_DPI = 150
_USUAL = {"rho", "theta", "beta"}  # a simulated network's picture shows enough of these
_PLOTS: dict[str, Any] = {"effects": effects_figure, "comparison": plot_comparison, "fit": plot_fit}


def write_pictures(folder: Path, overview: Overview) -> None:
    """Write report.html, network.graphml and the pictures that suit the reported inference."""
    pictures, page = _report(overview)
    for name, picture in pictures.items():
        (folder / f"{name}.png").write_bytes(picture)
    x, y = (50 * overview.places).round(1).T  # which Gephi reads
    placed = pd.DataFrame({"agent": overview.network.names, "x": x, "y": y})
    nodes = overview.main.agents.merge(placed, "right", "agent")
    write_graphml(nodes, overview.main.edges, overview.observer, folder / "network.graphml")
    (folder / "report.html").write_text(page, encoding="utf-8")


def write_review(folder: Path, review: Review) -> None:
    """Write review.html, which is the report's page of diagnostics alone, and its pictures."""
    pictures = _as_png(_review_figures(review))
    for name, picture in pictures.items():
        (folder / f"{name}.png").write_bytes(picture)
    (folder / "review.html").write_text(render_review(review, pictures), encoding="utf-8")


def write_report(
    source: Any, path: str | Path, truth: Truth | None = None, title: str = ""
) -> Path:
    """Write the report: one HTML file, with a summary and an explorer, that works offline.

    Parameters
    ----------
    source
        The result of `run`, an `Inference`, or several of one log by name. The first is reported,
        and the others can be shown beside it.
    path
        Ends in .html.
    truth
        To show beside the estimates; by default that of a run.
    title
        By default the log's name.

    Returns
    -------
    pathlib.Path
        The file.

    Example
    -------
    >>> import tempfile
    >>> import socialtom as st
    >>> found = st.infer(st.simulate("village", agents=8, steps=10), observer="naive")
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_report(found, Path(folder) / "village.html").name
    'village.html'
    """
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
    outcomes = source.outcomes if getattr(source, "has_outcomes", False) else None
    overview = Overview(inferences, truth, title, scores, outcomes, usual_review(given[0]))
    write_text(_report(overview)[1], path)
    return path


def _report(overview: Overview) -> tuple[dict[str, bytes], str]:
    """The pictures and the page. Kernels read the log while this thread draws."""
    with seldom_collecting():
        overview.read_tables()
        read = meanwhile(lambda: FromLog.of(overview), wait=overview.needs_planner)
        pictures = _draw(overview)
        return pictures, render_page(overview, pictures, read.result())


def _draw(overview: Overview) -> dict[str, bytes]:
    figures = _network_figures(overview) | _study_figures(overview)
    if overview.review is not None:
        figures |= _review_figures(overview.review)
    if overview.true_network is not None and overview.has_rho:
        inferred = {**overview.inferences, overview.observer: overview.network}
        figures["recovery"] = recovery_figure(inferred, overview.true_network)
    if overview.outcomes is not None:
        figures["outcomes"] = outcomes_figure(overview.outcomes)
    return _as_png(figures)


def _as_png(figures: Mapping[str, Figure]) -> dict[str, bytes]:
    # A letter that matplotlib's font lacks is drawn as a box, with no need of a warning for each.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        return {name: style.png(_laid_out(figure), _DPI) for name, figure in figures.items()}


def _laid_out(figure: Figure) -> Figure:
    """With its margins fixed. To fit them while saving, matplotlib would draw it twice."""
    if engine := figure.get_layout_engine():
        figure.set_dpi(_DPI)
        engine.execute(figure)
        figure.set_layout_engine(None)
    return figure


def _network_figures(overview: Overview) -> dict[str, Any]:
    if not overview.has_network:
        return {}
    network, places, camp = overview.network, overview.places, overview.camp
    lasting = overview.main.settings.get("allows_for_answers")
    subject = "lasting regard, apart from answers in kind" if lasting else "who cares for whom"
    heading = f"{subject}, to the {overview.observer} observer"
    if overview.title:
        heading = f"{overview.title}: {heading}"
    figures: dict[str, Any] = {"network": draw_network(network, places, camp, title=heading).figure}
    if overview.needs_matrix:
        figures["matrix"] = draw_matrix(network, camp).figure
    tracked = [each for each in overview.inferences.values() if each.history is not None]
    if tracked and not overview.is_crowded:
        positions = dict(zip(network.names, places.tolist(), strict=True))
        figures["timeline"] = timeline_figure(tracked[0], overview.truth, positions)
    return figures


def _study_figures(overview: Overview) -> dict[str, Figure]:
    inference, figures = overview.main, {}
    if overview.has("estimates"):
        is_study = inference.log.rules is None
        is_wanted = is_study or set(inference.estimates["parameter"].unique()) - _USUAL
        if is_wanted and (figure := estimates_figure(estimates_of(inference))):
            figures["estimates"] = figure
    if inference.types is not None and len(inference.types) > 1:
        figures["types"] = types_figure(inference)
    return figures | {k: plot(inference).figure for k, plot in _PLOTS.items() if overview.has(k)}


def _review_figures(review: Review) -> dict[str, Any]:
    figures = {}
    if review.inference.mixing is not None:
        figures["traces"] = plot_trace(review.inference).figure
        figures["ranks"] = plot_ranks(review.inference).figure
    if review.predictive is not None and len(review.predictive):
        figures["predictive"] = plot_predictive(review).figure
    return figures
