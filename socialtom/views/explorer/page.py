"""The page itself: its summary, its data, its scripts and Bokeh's, in one piece of HTML."""

from __future__ import annotations

import base64
import gzip
import json
from collections.abc import Mapping
from importlib.resources import files
from typing import Any

import numpy as np
import pandas as pd

from socialtom import style
from socialtom.arrays import Floats, Ints
from socialtom.inference.result import Inference
from socialtom.scenes import drawing as still
from socialtom.studies.conduct import conduct_gaps
from socialtom.studies.network import Network
from socialtom.studies.structure import network_structure
from socialtom.views import layout
from socialtom.views import network as drawing
from socialtom.views.explorer import summary
from socialtom.views.explorer.payload import Payload, thousandths

_SCRIPTS = ("shared", "figures", "network", "replay", "details", "main")
_COLOURS = {"help": style.HELP, "hinder": style.HINDER, "neutral": style.NEUTRAL}
_COLOURS |= {"ink": style.INK, "faint": style.FAINT, "image": style.IMAGE}
_COLOURS |= {"camp": style.CAMP, "highlight": style.HIGHLIGHT}
_BOKEH = ("bokeh.min.js", "bokeh-api.min.js")
_STRONGEST_DETAILED = 30  # ties, since the page opens on a list of the strongest
_TIES_DRAWN = 2_000_000  # over all the networks drawn from the posterior


def render_page(
    inferences: Mapping[str, Inference],
    truth: Any,
    scores: pd.DataFrame | None,
    title: str,
    laid_out: tuple[Network, Floats, Ints],
    pictures: Mapping[str, bytes],
) -> str:
    """`laid_out` is the first observer's network with every agent in it, their places and camps."""
    import jinja2
    from bokeh.util.paths import static_path

    (name, main), (network, places, camp) = next(iter(inferences.items())), laid_out
    draws = int(np.clip(_TIES_DRAWN // max(len(network.rho), 1), 40, 100))
    structures = {name: network_structure(main, draws=draws)}
    if truth is not None:
        structures["truth"] = network_structure(truth)
    factions = structures[name].factions.set_index("agent").reindex(network.names, fill_value=0)
    gaps = conduct_gaps(main.log)
    number = {agent: k for k, agent in enumerate(network.names)}

    scale = drawing.rho_scale(network.rho)
    payload = Payload(inferences, truth, network, scale)
    listed_first = network.actor[drawing.strongest(network, _STRONGEST_DETAILED)]
    data = payload.gather([*network.names[listed_first[::-1]], *gaps["agent"]])
    data |= _picture(network, places, camp)
    conduct = gaps[["public", "private"]].round(2).to_numpy().tolist()
    data |= {
        "scale": scale,
        "faction": factions["faction"].tolist(),
        "loyalty": thousandths(factions["certainty"]),
        "conduct": dict(zip(map(number.get, gaps["agent"]), conduct, strict=True)),
    }

    if is_crowded(network) and not camp.any():  # a hairball, and megabytes of it
        pictures = {key: picture for key, picture in pictures.items() if key != "network"}
    assets = files(__package__)
    loader = jinja2.FunctionLoader(lambda file: (assets / file).read_text("utf-8"))
    pages = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True)
    listed, more_factions = summary.faction_rows(structures[name].factions)
    return pages.get_template("page.html").render(
        title=title,
        observer=name,
        counts=summary.counts(main, network),
        opens="summary" if is_crowded(network) else "explorer",
        warnings=main.warnings,
        tiles=summary.tiles(main.edges, gaps),
        limits=payload.left_out,
        structure=summary.structure_table(structures),
        draws=draws,
        divided=camp.any(),
        factions=listed,
        more_factions=more_factions,
        conduct=summary.conduct_rows(gaps, main.agents, truth),
        scores="" if scores is None else scores.to_html(index=False, float_format="{:.3f}".format),
        pictures={key: style.data_url(picture) for key, picture in pictures.items()},
        number=number,
        colours=_COLOURS,
        style=(assets / "page.css").read_text("utf-8"),
        script="\n".join((assets / f"{part}.js").read_text("utf-8") for part in _SCRIPTS),
        bokeh=[(static_path() / "js" / file).read_text("utf-8") for file in _BOKEH],
        data=_packed(data),
    )


def is_crowded(network: Network) -> bool:
    """Whether a picture of the whole network has to leave out names or ties."""
    return len(network) > drawing.MAX_LABELS or len(network.rho) > drawing.MAX_ARROWS


def _picture(network: Network, places: Floats, camp: Ints) -> dict[str, Any]:
    """Where things go, and how the still pictures draw them."""
    from matplotlib.colors import to_hex

    camps = [
        {"x": x, "y": y, "radius": radius, "top": y + radius, "text": f"faction {k}"}
        for k, (x, y, radius) in enumerate(layout.camp_circles(places, camp), 1)
    ]
    look = {
        "radius": drawing.AGENT_RADIUS,
        "bend": layout.BEND,
        "widest": drawing.widest_arrow(len(network.rho), len(network), np.inf),
        "faintest": drawing.FAINTEST,
        "boldest": drawing.BOLDEST,
        "mostArrows": drawing.MAX_ARROWS,
        "palette": [to_hex(colour) for colour in style.regard_colours()(np.linspace(0, 1, 41))],
        "pieces": still.FILL,
        "sure": thousandths(summary.SURE),
    }
    x, y = places.round(2).T.tolist()
    return {
        "names": network.names.tolist(),
        "x": x,
        "y": y,
        "sides": drawing.name_sides(network, places).tolist(),
        "camps": camps,
        "look": look | _COLOURS,
    }


def _packed(data: dict[str, Any]) -> str:
    text = json.dumps(data, separators=(",", ":"), allow_nan=False)
    return base64.b64encode(gzip.compress(text.encode(), 4, mtime=0)).decode()
