"""Where to put agents: friends near, enemies far, factions apart, and nobody on top of another.

Each connected part is laid out by stress majorisation (Gansner and colleagues, 2004) from a pivot
MDS start (Brandes and Pich, 2007), over path lengths in which hostile ties are long. Lengths are in
units of the least distance between two agents, so one size of mark fits every picture.
"""

from typing import Any

import numpy as np

from socialtom.arrays import Floats, Ints
from socialtom.studies.networks.network import Network
from socialtom.studies.networks.signed import connected_parts
from socialtom.studies.networks.structure import factions_of

BEND = 0.32
_MOST_CAMPS = 8
_SMALLEST_CAMP = 0.03  # of the agents
_MAX_EXACT = 300  # agents in a part whose every distance is used
_MAX_CLEARED = 30_000  # agents times pairs, in a part whose agents step aside from ties
_CLEARANCE = 0.36  # of an agent's centre from an arrow between two others
_WIDE = 1.3  # a picture's width to its height
_PIVOTS = 16
_ROOM = 1.35  # the radius of a disc of n agents is this times the root of n / pi


def network_layout(source: Any) -> dict[str, tuple[float, float]]:
    """A place for each agent, with friends near and enemies far.

    Parameters
    ----------
    source
        An `Inference`, a `Truth` or a DataFrame of ties.

    Returns
    -------
    dict
        `(x, y)` by name. Pass it as `positions` to draw several networks of the same agents alike.

    Example
    -------
    >>> import pandas as pd
    >>> network_layout(pd.DataFrame({"actor": ["ana"], "partner": ["ben"], "rho": [0.5]}))
    {'ana': (0.0, 0.0), 'ben': (1.5, 0.0)}
    """
    network = Network.of(source)
    return dict(zip(network.names, map(tuple, arrange(network).tolist()), strict=True))


def bend(length: Floats) -> Floats:
    """An arrow bows to its right by this times `t * (1 - t)` of its length, at t along it.

    So the two of a pair lie side by side. Long arrows bow less, for their length.
    """
    return BEND / np.maximum(length / 3, 1) ** 0.4


def camps(network: Network, faction: Ints | None = None) -> Ints:
    """Each agent's faction if a few large ones hold most agents, as a picture can show; else 0."""
    faction = factions_of(network) if faction is None else faction
    large = np.bincount(faction)[faction] >= _SMALLEST_CAMP * len(network)
    camp = np.where(large, faction, 0)
    few = camp.max(initial=0) <= _MOST_CAMPS and (camp > 0).sum() >= 0.8 * len(network)
    return camp * few


def camp_circles(places: Floats, camp: Ints) -> list[tuple[float, float, float]]:
    """The centre and radius of a circle round each faction, in their order."""
    circles = []
    for number in range(1, camp.max(initial=0) + 1):
        members = places[camp == number]
        x, y = members.mean(axis=0)
        circles.append((x, y, np.hypot(*(members - [x, y]).T).max() + 0.65))
    return circles


def arrange(network: Network, camp: Ints | None = None) -> Floats:
    """`(n_agents, 2)` places."""
    from scipy import sparse

    if not len(network):
        return np.empty((0, 2))
    camp = camps(network) if camp is None else camp
    mean = network.mutual(network.regard) / network.mutual(np.ones(len(network.rho)))
    lengths = 2.0 ** (-0.6 * mean / max(np.abs(mean).max(initial=0.0), 1e-300))
    first, second = network.pairs
    lengths[camp[first] != camp[second]] *= 2
    graph = sparse.csr_matrix((lengths, (first, second)), (len(network),) * 2)
    part = connected_parts(len(network), first, second)
    order = np.lexsort((network.names.to_numpy(), part))
    graph, ends = graph[order][:, order], np.bincount(part).cumsum()
    members = np.split(order, ends[:-1])
    shapes = []
    for agents, end in zip(members, ends, strict=True):
        block = slice(end - len(agents), end)
        few = len(agents) < 3
        shapes.append(_row(len(agents)) if few else _part(graph[block, block], camp[agents]))
    places = np.empty((len(network), 2))
    for agents, shape in zip(members, _packed(shapes), strict=True):
        places[agents] = shape
    return places


def _row(count: int) -> Floats:
    return np.c_[1.5 * np.arange(count), np.zeros(count)]


def _part(graph: Any, camp: Ints) -> Floats:
    n = len(camp)
    degree = np.bincount(np.r_[graph.nonzero()], minlength=n)
    if graph.nnz == n - 1 == degree.max() and n <= 25:
        return _star(degree.argmax(), n)
    places = _embedded(graph)
    if camp.any():
        return _by_faction(places, camp)
    if n > _MAX_EXACT or graph.nnz > 2 * n:
        places = _disc(places) * [_WIDE, 1.0]
    else:
        places = _spaced(places * 1.5)
    return _cleared(places, *graph.nonzero()) if n * graph.nnz <= _MAX_CLEARED else places


def _star(hub: Any, n: int) -> Floats:
    """The hub, and the others clockwise from the top in their order."""
    angle = np.pi / 2 - 2 * np.pi * (np.arange(n - 1) + 0.5) / (n - 1)
    ring = max(1.15, (n - 1) / 5) * np.c_[np.cos(angle), np.sin(angle)]
    return np.insert(ring, hub, 0.0, axis=0)


def _embedded(graph: Any) -> Floats:
    from scipy.sparse.csgraph import dijkstra

    n, rng = graph.shape[0], np.random.default_rng(0)
    pivots = np.arange(n) if n <= _MAX_EXACT else rng.choice(n, _PIVOTS, replace=False)
    apart = dijkstra(graph, directed=False, indices=pivots)
    centred = apart.T**2 - (apart**2).mean(axis=1)
    centred -= centred.mean(axis=1, keepdims=True)
    vectors, sizes, _ = np.linalg.svd(centred, full_matrices=False)
    places = vectors[:, :2] * np.sqrt(sizes[:2])
    places += rng.normal(0, 1e-3 * places.std(), places.shape)  # parts agents who are alike
    if n > _MAX_EXACT:
        return places
    weight = np.divide(1, apart**2, out=np.zeros_like(apart), where=apart > 0)
    inverse = np.linalg.pinv(np.diag(weight.sum(axis=1)) - weight)
    for _ in range(120):
        pull = weight * apart / np.maximum(_distances(places), 1e-9)
        places = inverse @ (pull.sum(axis=1, keepdims=True) * places - pull @ places)
    return _widest_across(places)


def _distances(places: Floats) -> Floats:
    from scipy.spatial.distance import cdist

    return cdist(places, places)


def _widest_across(places: Floats) -> Floats:
    places = places - places.mean(axis=0)
    return places @ np.linalg.svd(places, full_matrices=False)[2].T


def _spaced(places: Floats, least: Any = 1.0, rounds: int = 200) -> Floats:
    """Push apart any two that are nearer than `least`."""
    for _ in range(rounds):
        apart = np.maximum(_distances(places), 1e-9)
        push = np.maximum(least - apart, 0) / apart / 2
        np.fill_diagonal(push, 0)
        if push.max() < 1e-3:
            break
        places = places + push.sum(axis=1, keepdims=True) * places - push @ places
    return places


def _cleared(places: Floats, first: Ints, second: Ints) -> Floats:
    """Nudge agents off the lines between others, where a tie would seem to be their own."""
    for pace in np.linspace(0.5, 0.05, 80):
        spot = places @ [1, 1j]
        span = (spot[second] - spot[first])[:, None]
        seen = (spot - spot[first, None]) / span  # along each line from 0 to 1, and across it
        bulge = bend(np.abs(span)) * seen.real * (1 - seen.real)
        overlap = np.maximum(_CLEARANCE - (np.abs(seen.imag) - bulge) * np.abs(span), 0)
        overlap *= (seen.real > 0.01) & (seen.real < 0.99)
        push = overlap * np.where(seen.imag < 0, -1j, 1j) * span / np.abs(span)
        move = push.sum(axis=0)
        np.add.at(move, first, -(push * (1 - seen.real)).sum(axis=1))
        np.add.at(move, second, -(push * seen.real).sum(axis=1))
        move *= pace / np.maximum(np.abs(move) * 3, 1)
        places = _spaced(places + np.c_[move.real, move.imag], 1.15, 2)
    return _spaced(places)


def _disc(places: Floats) -> Floats:
    """The same agents spread evenly over a disc, each as near as can be to where it was."""
    from scipy.optimize import linear_sum_assignment

    n = len(places)
    places = places - places.mean(axis=0)
    if n <= 12:  # on a circle, no tie passes behind an agent
        radius = np.full(n, 0.6 / np.sin(np.pi / n) if n > 1 else 0.0)
        angle = 2 * np.pi * np.arange(n) / n
    else:
        radius = _ROOM * np.sqrt((np.arange(n) + 0.5) / np.pi)
        angle = np.pi * (3 - np.sqrt(5)) * np.arange(n)  # a sunflower's seeds
    seats = np.c_[radius * np.cos(angle), radius * np.sin(angle)]
    if n <= _MAX_EXACT:
        return seats[linear_sum_assignment(places @ seats.T, maximize=True)[1]]
    seated = np.empty_like(seats)
    seated[_in_strips(places)] = seats[_in_strips(seats)]
    return seated


def _in_strips(places: Floats) -> Ints:
    """The order of `places` up each of many upright strips that hold equal numbers."""
    strip = np.argsort(np.argsort(places[:, 0])) // int(np.sqrt(len(places)))
    return np.lexsort((places[:, 1], strip))


def _by_faction(places: Floats, camp: Ints) -> Floats:
    """A disc for each faction, and one for the agents of none, in a ring."""
    members = [np.flatnonzero(camp == number) for number in np.unique(camp)]
    discs = [_disc(places[agents]) for agents in members]
    radius = np.array([np.hypot(*disc.T).max() + 0.5 for disc in discs])
    reach = radius + 0.3 * radius.mean() + 0.3
    middles = _widest_across(np.array([places[agents].mean(axis=0) for agents in members] * 2))
    order = np.argsort(np.arctan2(*middles[: len(members)].T))
    angle = np.empty(len(members))
    angle[order] = 2 * np.pi * (reach[order].cumsum() - reach[order] / 2) / reach.sum()
    angle += (np.pi / 2 if len(members) > 2 else np.pi) - angle[order[0]]
    centres = np.c_[np.cos(angle), np.sin(angle)]
    centres *= ((reach[:, None] + reach) / (_distances(centres) + 1e9 * np.eye(len(reach)))).max()
    for agents, disc, centre in zip(members, discs, centres, strict=True):
        places[agents] = disc + centre
    return places


def _packed(shapes: list[Floats]) -> list[Floats]:
    """The parts in rows, largest first, on a page that is a little wider than it is tall."""
    sizes = np.array([np.ptp(shape, axis=0) + np.array([1.6, 1.3]) for shape in shapes])
    width = max(sizes[:, 0].max(), _WIDE * np.sqrt(sizes.prod(axis=1).sum()))
    placed = list(shapes)
    x = top = tallest = 0.0
    for k in np.argsort([-len(shape) for shape in shapes], kind="stable"):
        if x + sizes[k, 0] > width + 1e-9:
            x, top, tallest = 0.0, top - tallest, 0.0
        placed[k] = shapes[k] + [x - shapes[k][:, 0].min(), top - shapes[k][:, 1].max()]
        x, tallest = x + sizes[k, 0], max(tallest, sizes[k, 1])
    return placed
