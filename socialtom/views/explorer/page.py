"""The page itself: its summary, its data, its scripts and Bokeh's, in one piece of HTML."""

import base64
import gzip
from collections.abc import Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pydantic import TypeAdapter

from socialtom import style
from socialtom.files.text import how_many
from socialtom.inference.blocks import held
from socialtom.inference.findings import have_mixed
from socialtom.inference.relations.luck import seem_to_answer
from socialtom.inference.review.result import Review
from socialtom.inference.verdicts import NEAR_ZERO
from socialtom.logs.log import Log
from socialtom.scenes import drawing as still
from socialtom.studies.networks.conduct import conduct_gaps
from socialtom.studies.networks.network import HINDERS, VERDICTS
from socialtom.studies.networks.structure import network_structure
from socialtom.views import layout
from socialtom.views import network as drawing
from socialtom.views.definitions import definitions
from socialtom.views.estimates import estimates_of
from socialtom.views.explorer import summary, tables
from socialtom.views.explorer.payload import Payload, thousandths, warnings_of
from socialtom.views.explorer.review import review_parts
from socialtom.views.methods import methods_text
from socialtom.views.overview import Overview
from socialtom.views.results import results_text

_SCRIPTS = ("shared", "figures", "network", "replay", "details", "roster", "main")
_COLOURS = {"help": style.HELP, "hinder": style.HINDER, "neutral": style.NEUTRAL}
_COLOURS |= {"ink": style.INK, "faint": style.FAINT, "image": style.IMAGE}
_COLOURS |= {"camp": style.CAMP, "highlight": style.HIGHLIGHT, "quiet": "#5E5E5E"}
_BOKEH = ("bokeh.min.js", "bokeh-api.min.js")
_STRONGEST_DETAILED = 30  # ties, since the page opens on a list of the strongest
# Each has the name of the inference's table that it tells of.
_FINDINGS = (tables.effects, tables.types, tables.comparison, tables.fit, tables.relations)


class FromLog(NamedTuple):
    """What the page needs the log for, which is most of its work."""

    gaps: pd.DataFrame  # see `conduct_gaps`
    data: dict[str, Any] | None = None  # of the explorer, if there is one
    left_out: Sequence[str] = ()

    @classmethod
    def of(cls, overview: Overview) -> "FromLog":
        log, network = held(overview.main.log), overview.network
        gaps = conduct_gaps(log if overview.is_watched else Log.of("", []))
        if not overview.has_rho:
            return cls(gaps)
        payload = Payload(overview, log)
        listed_first = network.actor[drawing.strongest(network, _STRONGEST_DETAILED)]
        first = [*network.names[listed_first[::-1]], *gaps["agent"].tolist()]
        return cls(gaps, payload.gather(first), payload.left_out)


def render_page(
    overview: Overview, pictures: Mapping[str, bytes], read: FromLog | None = None
) -> str:
    """The whole of report.html. `pictures` are PNG files by name."""
    main, network, scores = overview.main, overview.network, overview.scores
    gaps, data, left_out = read or FromLog.of(overview)
    if overview.is_crowded and not overview.camp.any():  # a hairball, and megabytes of it
        pictures = {key: picture for key, picture in pictures.items() if key != "network"}
    findings = {tell.__name__: tell(main) for tell in _FINDINGS if overview.has(tell.__name__)}
    if "estimates" in pictures:
        estimates = estimates_of(main)
        findings["spread"] = tables.spread(estimates, main.settings, main.mixing)
        findings["people"] = tables.people(estimates, main)
    is_study = (
        overview.is_panel or not overview.has_rho or "effects" in findings or "types" in findings
    )
    return _rendered(
        pictures,
        title=overview.title,
        overview=overview,
        counts=summary.counts(overview),
        opens="summary" if overview.is_crowded or is_study else "explorer",
        watched=overview.is_watched,
        warnings=warnings_of(main),
        definitions=definitions(main),
        near_zero=NEAR_ZERO,
        tiles=summary.tiles(network, gaps),
        findings=findings,
        review=overview.review and review_parts(overview.review),
        limits=left_out,
        **(_explorer(overview, gaps, data) if data else {}),
        **_structure(overview),
        conduct=summary.conduct_rows(gaps, main, overview.truth),
        scores="" if scores is None else scores.to_html(index=False, float_format="{:.3f}".format),
        methods=methods_text(main),
        notes=main.notes,
        results=overview.review and results_text(overview.review),
        number={agent: k for k, agent in enumerate(network.names)},
    )


def render_review(review: Review, pictures: Mapping[str, bytes]) -> str:
    """The whole of review.html."""
    found = review.inference
    return _rendered(
        pictures,
        title=Path(found.log.name).name,
        counts=f"Checks of a fit to {how_many(found.n_choices, 'choice')}",
        review=review_parts(review),
        methods=methods_text(found),
        results=results_text(review),
    )


def _rendered(pictures: Mapping[str, bytes], **parts: Any) -> str:
    import jinja2

    assets = files(__package__)
    loader = jinja2.FunctionLoader(lambda file: (assets / file).read_text("utf-8"))
    pages = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True)
    return pages.get_template("page.html").render(
        pictures={key: style.data_url(picture) for key, picture in pictures.items()},
        colours=_COLOURS,
        style=(assets / "page.css").read_text("utf-8"),
        **parts,
    )


def _explorer(overview: Overview, gaps: pd.DataFrame, gathered: dict[str, Any]) -> dict[str, Any]:
    """Its data and its scripts."""
    from bokeh.util.paths import static_path

    network, assets = overview.network, files(__package__)
    compared = network.names.get_indexer(gaps["agent"]).tolist()
    conduct = gaps[["public", "private"]].map("{:.2f}".format).to_numpy().tolist()
    data = (
        gathered
        | _picture(overview)
        | {
            "network": bool(overview.has_network),
            "timed": overview.main.log.timed,
            "watched": overview.is_watched,
            "lasting": bool(overview.main.settings.get("allows_for_answers")),
            "faction": overview.factions[0].tolist(),
            "loyalty": thousandths(overview.factions[1]),
            "conduct": dict(zip(compared, conduct, strict=True)),
        }
    )
    return {
        "script": "\n".join((assets / f"{part}.js").read_text("utf-8") for part in _SCRIPTS),
        "bokeh": [(static_path() / "js" / file).read_text("utf-8") for file in _BOKEH],
        "data": _packed(data),
    }


def _structure(overview: Overview) -> dict[str, Any]:
    if not (overview.is_mutual and overview.has_rho):
        return {"structure": None}
    structures = {overview.observer: overview.structure}
    if overview.true_network is not None:
        structures["truth"] = network_structure(overview.true_network)
    hostile = bool((overview.network.verdict == HINDERS).any())
    # The social relations model's reciprocity allows for noise, and for who gives to everyone.
    main = overview.main
    has_mixed = all(have_mixed(main, main.edges.assign(parameter="rho")))
    reciprocity = has_mixed and main.relations is None and not seem_to_answer(main)
    factions, more = summary.faction_rows(overview.structure.factions)
    return {
        "structure": summary.structure_table(structures, hostile, reciprocity),
        "reciprocity": reciprocity,
        "true_factions": summary.true_factions(structures.get("truth")),
        "hostile": hostile,
        "factions": factions,
        "more_factions": more,
    }


def _picture(overview: Overview) -> dict[str, Any]:
    """Where things go, and how the still pictures draw them."""
    from matplotlib.colors import to_hex

    network, places = overview.network, overview.places
    camps = [
        {"x": x, "y": y, "radius": radius, "top": y + radius, "text": f"faction {k}"}
        for k, (x, y, radius) in enumerate(layout.camp_circles(places, overview.camp), 1)
    ]
    fills = style.regard_colours()(np.linspace(0, 1, 41))
    look = {
        "radius": drawing.AGENT_RADIUS,
        "bend": layout.BEND,
        "widest": drawing.widest_arrow(len(network.rho), len(network), np.inf),
        "faintest": drawing.FAINTEST,
        "boldest": drawing.BOLDEST,
        "unsigned": {VERDICTS[k]: opacity for k, opacity in drawing.UNSIGNED_OPACITY.items()},
        "verdicts": dict(zip(VERDICTS, drawing.COLOURS, strict=True)),
        "mostArrows": drawing.MAX_ARROWS,
        "palette": [(to_hex(fill), drawing.legible_on(fill)) for fill in fills],
        "pieces": still.FILL,
    }
    x, y = places.round(3).T.tolist()
    return {
        "names": network.names.tolist(),
        "x": x,
        "y": y,
        "sides": drawing.name_sides(network, places).tolist(),
        "camps": camps,
        "look": look | _COLOURS,
    }


def _packed(data: dict[str, Any]) -> str:
    text = TypeAdapter(Any).dump_json(data)  # five times as fast as `json`
    return base64.b64encode(gzip.compress(text, 2, mtime=0)).decode()
