"""The network of regard: the verdict as colour, strength as width and certainty as opacity.

Marks are drawn in the units of the layout, so that a picture scales with its Axes.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from socialtom import style
from socialtom.arrays import Floats, Ints
from socialtom.errors import InputError
from socialtom.studies.networks.network import HELPS, HINDERS, INDIFFERENT, UNKNOWN, Network
from socialtom.style import Axes
from socialtom.views import layout

Positions = Mapping[str, Sequence[float]]

MAX_ARROWS = 2_000
MAX_LABELS = 250
AGENT_RADIUS = 0.25
FAINTEST, BOLDEST = 0.14, 0.85  # the opacity of a tie whose sign is a toss-up, and is certain
WIDEST_RING = 0.06
_FINEST = 0.3  # points: the thinnest line that shows
# By verdict. A tie that neither helps nor hinders is a thin line, whatever the mean of its rho.
COLOURS = (style.HINDER, "#444444", style.HELP, "#A6A6A6")
UNSIGNED_OPACITY = {INDIFFERENT: 0.75, UNKNOWN: 0.55}


def plot_network(
    source: Any,
    ax: Axes | None = None,
    *,
    positions: Positions | None = None,
    scale: float | None = None,
    labels: bool | None = None,
    legend: bool = True,
    title: str = "",
) -> Axes:
    """An arrow from each actor to each partner, coloured by the tie's verdict.

    An agent is filled by the mean regard that it gives, and ringed by its theta. Factions that
    divide the network are shaded. Past 2,000 ties only the strongest and surest are drawn, as a
    caption says.

    Parameters
    ----------
    source
        An `Inference`, a `Truth`, or a DataFrame with `actor`, `partner`, `rho` or `rho_mean`, and
        optionally `p_help` and `verdict`. Without a verdict, colour is the sign of rho.
    ax
        Where to draw; by default a new figure.
    positions
        Places by name, as `network_layout` gives. Agents in it who have no ties are drawn too, and
        no factions are shaded.
    scale
        The |rho| of the widest arrow; by default, one that at most one tie in twenty passes.
    labels
        Whether to name the agents; by default if there are 250 or fewer.
    legend
        Whether to draw the key below.
    title
        Shown as typed.

    Returns
    -------
    matplotlib.axes.Axes

    Example
    -------
    >>> import pandas as pd
    >>> ties = pd.DataFrame({"actor": [*"abc"], "partner": [*"bca"], "rho": [0.8, -0.4, 0.1]})
    >>> plot_network(ties, title="Three agents").get_title()
    'Three agents'
    """
    network = Network.of(source)
    if positions is None:
        camp = layout.camps(network)
        places = layout.arrange(network, camp)
    else:
        network = network.including(map(str, positions))
        camp, places = np.zeros(len(network), int), _read_places(positions, network)
    return draw_network(network, places, camp, ax, scale, labels, legend, title)


def draw_network(
    network: Network,
    places: Floats,
    camp: Ints,
    ax: Axes | None = None,
    scale: float | None = None,
    labels: bool | None = None,
    legend: bool = True,
    title: str = "",
    corners: Floats | None = None,
) -> Axes:
    """`plot_network`, once the layout is known. It spans the `corners`, or else the places."""
    if scale is not None and not 0 < scale < np.inf:
        raise InputError(f"scale must be a number above 0; got {scale}.")
    scale = scale or regard_scale(network)
    if corners is None:
        corners = places if len(places) else np.zeros((1, 2))
    margin = 0.55 + (0.3 + 0.025 * np.ptp(corners)) * camp.any()
    low, high = corners.min(axis=0) - margin, corners.max(axis=0) + margin
    inches = (high - low) * min(0.85, 12 / (high - low).max())
    width = max(inches[0], 7.4 if legend else 6.4)  # the legend is that wide
    ax = style.axes(ax, (width, inches[1] + 0.7 * legend + 0.4 * bool(title)))
    ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), aspect="equal")
    ax.set_axis_off()
    points = float((np.array(ax.bbox.size) * 72 / ax.figure.dpi / (high - low)).min())  # to a unit

    shown = strongest(network, MAX_ARROWS)
    widest = widest_arrow(len(shown), len(network), points)
    _draw_camps(ax, places, camp)
    shafts = np.maximum(widest * _breadth(np.abs(network.regard) / scale), _FINEST / points)
    _draw_ties(ax, network, shown, places, shafts)
    fill = _draw_agents(ax, network, places, scale, points)
    if len(network) <= MAX_LABELS if labels is None else labels:
        _draw_names(ax, network, places, fill, points)
    if title:
        ax.set_title(style.plain(title), color=style.INK, fontsize=13, pad=14)
    if len(shown) < len(network.rho):
        caption = f"the {len(shown):,} strongest and surest of {len(network.rho):,} ties"
        ax.text(0.5, 0, caption, transform=ax.transAxes, ha="center", va="top", fontsize=9)
    if legend:
        draw_legend(ax, [network], scale, widest * points)
    return ax


def rho_scale(rho: Floats) -> float:
    """The greatest |rho|, rounded up to a figure that suits a legend."""
    greatest = np.abs(rho).max(initial=0.0) or 1.0
    figures = np.array([1, 1.2, 1.6, 2, 3, 4, 6, 8, 10]) * 10.0 ** np.floor(np.log10(greatest))
    return float(figures[np.argmax(figures >= greatest * (1 - 1e-9))])


def regard_scale(network: Network) -> float:
    """The |rho| of the widest arrow. One tie in twenty may pass it, so outliers thin no others."""
    sizes = np.abs(network.regard[network.signed])
    return rho_scale(np.quantile(sizes, [0.95], method="higher") if len(sizes) else sizes)


def strongest(network: Network, count: int) -> Ints:
    """The `count` strongest and surest ties, the strongest last. Unknown ones count least."""
    strength = np.abs(network.regard) * (2 * network.certainty - 1)
    return np.lexsort((strength, network.verdict != UNKNOWN))[-count:]


def widest_arrow(n_ties: int, n_agents: int, points: float) -> float:
    """Thinner as ties crowd, but never too thin to see at this many `points` to a unit."""
    return max(0.13 / np.sqrt(max(n_ties / max(n_agents, 1), 1.5)), 0.5 / points)


def _read_places(positions: Positions, network: Network) -> Floats:
    """The user's places, scaled so that a typical agent's nearest neighbour is a unit away."""
    from scipy.spatial import KDTree

    by_name = {str(name): place for name, place in positions.items()}
    places = np.empty((len(network), 2))
    for k, name in enumerate(network.names):
        try:
            x, y = by_name[name]
            places[k] = x, y
        except (KeyError, TypeError, ValueError):
            places[k] = np.nan
    for name in network.names[~np.isfinite(places).all(axis=1)][:1]:
        raise InputError(f'positions: "{name}" needs a place, as two numbers (x, y).')
    distinct = np.unique(places, axis=0)
    if len(distinct) < 2:
        return places
    nearest = np.median(KDTree(distinct).query(distinct, 2)[0][:, 1])
    return places if 0.9 < nearest < 2 else places * 1.2 / nearest


def _draw_camps(ax: Axes, places: Floats, camp: Ints) -> None:
    from matplotlib.patches import Circle

    for number, (x, y, radius) in enumerate(layout.camp_circles(places, camp), 1):
        ax.add_artist(
            Circle((x, y), radius, color=style.CAMP, linewidth=0, zorder=0, clip_on=False)
        )
        above = y >= places[:, 1].mean() - 0.5
        ax.annotate(
            f"faction {number}: {(camp == number).sum():,} agents",
            (x, y + (radius if above else -radius)),
            (0, 3 if above else -3),
            textcoords="offset points",
            ha="center",
            va="bottom" if above else "top",
            color="#666666",
            fontsize=9,
            annotation_clip=False,
        )


def _arrows(tails: Floats, tips: Floats, width: Floats) -> Floats:
    """`(n, corners, 2)`: curved arrows between the rims of agents, each as a single outline."""
    start, span = tails @ [1, 1j], (tips - tails) @ [1, 1j]
    span = np.where(np.abs(span) > 1e-9, span, 1e-9)[:, None]
    length, width = np.abs(span), width[:, None]
    head = np.minimum(0.09 + 2.0 * width, length / 3)
    first = np.minimum(AGENT_RADIUS / length, 0.25)
    last = 1 - np.minimum((AGENT_RADIUS + WIDEST_RING) / length, 0.35)
    along = first + (last - head / length - first) * np.linspace(0, 1, 14)

    bend = 1j * layout.bend(length)

    def point(t: Floats) -> Any:
        return start[:, None] + span * (t - bend * t * (1 - t))

    heading = span * (1 - bend * (1 - 2 * along))
    side = 1j * heading / np.abs(heading)
    spine, half = point(along), side * width / 2 * np.linspace(0.45, 1, 14)
    barb = side[:, -1:] * (0.028 + 0.95 * width)
    neck = spine[:, -1:]
    outline = np.hstack(
        [spine + half, neck + barb, point(last), neck - barb, (spine - half)[:, ::-1]]
    )
    return np.stack([outline.real, outline.imag], axis=-1)


def _draw_ties(ax: Axes, network: Network, shown: Ints, places: Floats, width: Floats) -> None:
    from matplotlib.collections import PolyCollection
    from matplotlib.colors import to_rgba_array

    length = np.hypot(*(places[network.actor[shown]] - places[network.partner[shown]]).T)
    shown = shown[np.lexsort((-length, network.signed[shown]))]  # or long ties would bury short
    verdict = network.verdict[shown]
    colours = to_rgba_array(COLOURS)[verdict]
    colours[:, 3] = _opacity(network.certainty[shown])
    for unsigned, opacity in UNSIGNED_OPACITY.items():
        colours[verdict == unsigned, 3] = opacity
    outlines = _arrows(places[network.actor[shown]], places[network.partner[shown]], width[shown])
    arrows = PolyCollection(list(outlines), facecolors=colours, linewidths=0, zorder=1, gid="ties")
    ax.add_collection(arrows, autolim=False).set_clip_on(False)


def _opacity(certainty: Any) -> Any:
    return FAINTEST + (BOLDEST - FAINTEST) * (2 * certainty - 1) ** 2


def _breadth(strength: Any) -> Any:
    return 0.08 + 0.92 * np.minimum(strength, 1)


def ring_widths(theta: Floats) -> Floats:
    """From 0 to 1 with theta; all 0 where it is unknown, or the same for everyone."""
    known = theta[np.isfinite(theta)]
    if not len(known) or np.ptp(known) < 1e-9:
        return np.zeros(len(theta))
    return np.nan_to_num(theta) / max(known.max(), 1.0)


def _radii(network: Network) -> Floats:
    """Those who are only ever partners are smaller, unless the picture has no ties yet."""
    acts = np.isfinite(network.given())
    return AGENT_RADIUS * np.where(acts | ~acts.any(), 1.0, 0.6)


def _draw_agents(ax: Axes, network: Network, places: Floats, scale: float, points: float) -> Floats:
    """Returns their colours."""
    from matplotlib.collections import EllipseCollection

    given = network.given()
    fill = style.regard_colours()(0.5 + np.nan_to_num(given) / scale / 2)
    fill[np.isnan(given)] = 1.0
    radius = _radii(network) * np.clip(4 / points, 1, 1.6)  # or a crowd's would be too small to see
    ring = ring_widths(network.theta)
    rims = np.where(ring > 0.15, style.IMAGE, "#555555")
    for size, colour, gid in (
        (radius + 0.007 + WIDEST_RING * ring, rims, "rings"),
        (radius, fill, "agents"),
    ):
        discs = EllipseCollection(
            2 * size, 2 * size, 0, units="xy", offsets=places, offset_transform=ax.transData
        )
        discs.set(facecolor=colour, linewidth=0, zorder=2, gid=gid)
        ax.add_collection(discs, autolim=False)
    return fill


def name_sides(network: Network, places: Floats) -> Ints:
    """+1 for an agent whose name goes above it, away from its ties, and -1 for below."""
    drop = places[network.actor, 1] - places[network.partner, 1]
    lean = np.bincount(np.r_[network.actor, network.partner], np.r_[drop, -drop], len(network))
    return np.where(lean > 1e-9, 1, -1)


def _draw_names(ax: Axes, network: Network, places: Floats, fill: Floats, points: float) -> None:
    """Inside each agent whose name fits there, and otherwise on the side away from its ties."""
    from matplotlib.patheffects import withStroke

    radius, sides = _radii(network), name_sides(network, places)
    fitting = 2 * radius * points / (0.6 * np.array([len(name) for name in network.names]) + 0.5)
    inner_size = min(fitting[fitting >= 6].min(initial=11), 0.7 * AGENT_RADIUS * points)
    halo = [withStroke(linewidth=2.2, foreground="white", alpha=0.9)]
    for k, (x, y) in enumerate(places):
        text = ax.text(x, y, style.short(network.names[k]), ha="center", color=style.INK, zorder=3)
        if fitting[k] >= 6:
            text.set(va="center_baseline", size=inner_size, color=legible_on(fill[k]))
        else:
            side = sides[k]
            text.set(y=y + side * (radius[k] + WIDEST_RING), va="bottom" if side > 0 else "top")
            text.set(size=np.clip(0.19 * points, 5.5, 10), path_effects=halo)
        text.set_in_layout(False)


def legible_on(colour: Floats) -> str:
    """Black or white, whichever contrasts more with an RGB colour: always 4.5 to 1 or better."""
    luminance = ((colour[:3] + 0.055) / 1.055) ** 2.4 @ [0.2126, 0.7152, 0.0722]
    return "black" if luminance > 0.179 else "white"


def draw_legend(ax: Axes, networks: Sequence[Network], scale: float, widest: float) -> None:
    from matplotlib.legend_handler import HandlerPatch
    from matplotlib.lines import Line2D
    from matplotlib.patches import FancyArrow, Patch

    def arrow(colour: str, strength: float = 0.7, opacity: float = BOLDEST) -> Any:
        # A key's own line width carries the width of its shaft to `shape`.
        width = max(widest, 2.0) * _breadth(strength)
        look: dict[str, Any] = {"facecolor": colour, "edgecolor": "none", "alpha": opacity}
        return Patch(linewidth=width, **look)

    def shape(orig_handle: Patch, width: float, height: float, **_: Any) -> FancyArrow:
        shaft = orig_handle.get_linewidth()
        head: dict[str, Any] = {"head_width": 3 + 1.7 * shaft, "head_length": 4 + 1.5 * shaft}
        return FancyArrow(0, height / 2, width, 0, width=shaft, length_includes_head=True, **head)

    def agent(colour: str, rim: str, ring: float) -> Line2D:
        return Line2D([], [], linestyle="", marker="o", markersize=9, mfc=colour, mec=rim, mew=ring)

    verdicts = np.concatenate([network.verdict for network in networks])
    keys: dict[str, Any] = {
        label: arrow(COLOURS[verdict], strength, opacity)
        for verdict, label, strength, opacity in (
            (HELPS, "helps", 0.7, BOLDEST),
            (HINDERS, "hinders", 0.7, BOLDEST),
            (INDIFFERENT, "indifferent", 0.15, UNSIGNED_OPACITY[INDIFFERENT]),
            (UNKNOWN, "unknown", 0.15, UNSIGNED_OPACITY[UNKNOWN]),
        )
        if verdict in verdicts
    }
    if any(network.signed.any() for network in networks):
        beyond = any((np.abs(network.regard) > scale).any() for network in networks)
        keys[f"|rho| = {scale:g}" + (" or more" if beyond else "")] = arrow(style.INK, 1.0)
        keys[f"|rho| = {scale / 4:g}"] = arrow(style.INK, 0.25)
        if any((network.certainty[network.signed] < 0.9).any() for network in networks):
            keys["sign certain"] = arrow(style.INK)
            keys["sign 75% sure"] = arrow(style.INK, opacity=_opacity(0.75))
        keys["fill: mean regard given"] = agent("#7FB8D8", style.INK, 0.4)
    if any(ring_widths(network.theta).any() for network in networks):
        keys["ring: cares for its image (theta)"] = agent("white", style.IMAGE, 2.2)
    if not keys:
        return
    ax.legend(
        keys.values(),
        keys,
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        borderaxespad=1.6,
        ncols=-(-len(keys) // 2),
        handler_map={Patch: HandlerPatch(shape)},
        frameon=False,
        fontsize=9,
        columnspacing=1.4,
        labelcolor=style.INK,
    )
