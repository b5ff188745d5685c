from types import SimpleNamespace

import matplotlib
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex
from scipy.spatial.distance import cdist, pdist

from socialtom import InputError, style, views

NAMES = ["<script>", "$x_1$", "=1+1", r"$\nosuch$", "_under", "007"]


def table(*rows, columns=("actor", "partner", "rho")):
    return pd.DataFrame(rows, columns=list(columns))


def camps_of(n, degree, count=3):
    graph = nx.gnm_random_graph(n, n * degree // 2, seed=0).to_directed()
    return table(
        *[(str(a), str(b), 0.7 if a % count == b % count else -0.5) for a, b in graph.edges]
    )


def drawn(ax, gid):
    return next(collection for collection in ax.collections if collection.get_gid() == gid)


def thickness(outline, x):
    """Of a level arrow, at `x`."""
    ys = np.linspace(-3, 3, 60_001)
    inside = ys[outline.contains_points(np.c_[np.full(len(ys), x), ys])]
    return np.ptp(inside)


def test_sign_is_colour_strength_is_width_and_certainty_is_opacity():
    rows = ("a", "b", 1.0, 1.0), ("c", "d", -0.25, 0.0), ("e", "f", 1.0, 0.6)
    edges = table(*rows, columns=["actor", "partner", "rho_mean", "p_help"])
    positions = {name: (1.5 * (k % 2), k // 2) for k, name in enumerate("abcdef")}
    ties = drawn(views.plot_network(edges, positions=positions), "ties")
    upward = np.argsort([path.vertices[0, 1] for path in ties.get_paths()])
    strong, weak, doubtful = (ties.get_paths()[k] for k in upward)
    colours = ties.get_facecolors()[upward]
    assert [to_hex(c).upper() for c in colours] == [style.HELP, style.HINDER, style.HELP]
    assert colours[0, 3] == colours[1, 3] > 4 * colours[2, 3]
    assert thickness(strong, 0.6) == pytest.approx(thickness(doubtful, 0.6), abs=1e-3)
    assert thickness(strong, 0.6) > 2.5 * thickness(weak, 0.6)
    assert max(thickness(weak, x) for x in (1.06, 1.08, 1.1)) > 2 * thickness(weak, 0.4)  # its head


@pytest.mark.parametrize(("n", "degree"), [(45, 12), (900, 16)])
def test_factions_stand_apart_and_nobody_overlaps(n, degree):
    positions = views.network_layout(camps_of(n, degree))
    places = np.array([positions[str(k)] for k in range(n)])
    centres = np.array([places[k::3].mean(axis=0) for k in range(3)])
    assert (cdist(places, centres).argmin(axis=1) == np.arange(n) % 3).mean() > 0.98
    assert pdist(places).min() > 0.95


VERDICTS = pd.DataFrame(
    {"actor": [*"aceg"], "partner": [*"bdfh"], "rho_mean": [0.5, -0.5, -0.02, -1.9]}
).assign(p_help=[1, 0, 0.4, 0], verdict=["helps", "hinders", "indifferent", "unknown"])


def test_a_tie_without_a_verdict_is_not_drawn_as_hostile_whatever_its_mean():
    positions = {name: (1.5 * (k % 2), k // 2) for k, name in enumerate("abcdefgh")}
    ax = views.plot_network(VERDICTS, positions=positions)
    ties = drawn(ax, "ties")
    upward = np.argsort([path.vertices[0, 1] for path in ties.get_paths()])
    colours = ties.get_facecolors()[upward]
    assert [to_hex(c).upper() for c in colours[:2]] == [style.HELP, style.HINDER]
    assert np.ptp(colours[2:, :3], axis=1).tolist() == [0, 0]
    helps, _, _, unknown = (thickness(ties.get_paths()[k], 0.6) for k in upward)
    assert helps > 5 * unknown
    assert np.ptp(drawn(ax, "agents").get_facecolors()[6, :3]) < 0.01
    assert "|rho| = 0.6" in [text.get_text() for text in ax.get_legend().get_texts()]


def test_the_matrix_greys_the_unknown():
    ax = views.plot_matrix(VERDICTS)
    names = [label.get_text() for label in ax.get_yticklabels()]
    means, grey = (image.get_array() for image in ax.images)
    assert sorted(means.compressed()) == [-0.5, 0, 0.5]
    assert np.argwhere(grey[..., 3]).tolist() == [[names.index("g"), names.index("h")]]


def test_only_an_agent_shown_to_mind_witnesses_is_ringed():
    agents = pd.DataFrame({"agent": [*"ace"], "theta_mean": [3, 2, np.nan]})
    agents["theta_sd"] = [4, 1.2, np.nan]  # a's theta is surely high, and has no upper bound
    estimates = pd.DataFrame(
        {"parameter": "theta", "actor": [*"ac"], "mean": [3, 2], "low": [1.5, 0.2]}
    )
    found = SimpleNamespace(edges=VERDICTS, agents=agents, estimates=estimates)
    rings = drawn(views.plot_network(found), "rings")
    assert [to_hex(c).upper() == style.IMAGE for c in rings.get_facecolors()] == [1] + [0] * 7


def test_many_small_stars_keep_to_themselves():
    edges = table(*[(f"p{k}", f"p{k}-{j}", j / 2 - 0.8) for k in range(30) for j in range(4)])
    positions = views.network_layout(edges)
    hubs, leaves = (
        [positions[name] for name in edges[end].unique()] for end in ("actor", "partner")
    )
    assert cdist(leaves, hubs).argmin(axis=1).tolist() == np.repeat(range(30), 4).tolist()
    assert pdist(hubs + leaves).min() > 1
    width, height = np.ptp(leaves, axis=0)
    assert 0.6 < width / height < 1.8


@pytest.mark.parametrize("graph", [nx.path_graph(3), nx.balanced_tree(3, 3), nx.star_graph(40)])
def test_sparse_networks_do_not_overlap(graph):
    positions = views.network_layout(table(*[(a, b, 1.0) for a, b in graph.edges]))
    assert pdist(list(positions.values())).min() > 0.9


def test_a_crowded_picture_says_what_it_leaves_out():
    ax = views.plot_network(camps_of(500, 8))
    assert len(drawn(ax, "ties").get_paths()) == 2000
    assert any("2,000 strongest and surest of 4,000" in text.get_text() for text in ax.texts)


def test_fixed_positions_hold_agents_who_have_no_ties_yet():
    positions = views.network_layout(camps_of(12, 5))
    ax = views.plot_network(table(), positions=positions)
    assert drawn(ax, "agents").get_offsets().tolist() == list(map(list, positions.values()))
    with pytest.raises(InputError, match='"stranger" needs a place'):
        views.plot_network(table(("0", "stranger", 1)), positions=positions)


def test_the_matrix_has_actors_in_rows_from_the_kindest():
    ax = views.plot_matrix(table(("mean", "kind", -1.0), ("kind", "mean", 0.5), ("kind", "c", 0.1)))
    assert [label.get_text() for label in ax.get_yticklabels()] == ["kind", "mean", "c"]
    assert ax.images[0].get_array().tolist() == [[None, 0.5, 0.1], [-1, None, None], [None] * 3]


def test_a_large_matrix_shows_factions_as_blocks():
    cells = views.plot_matrix(camps_of(1000, 16, count=2)).images[0].get_array()
    half = len(cells) // 2 - 1
    assert cells[:half, :half].min() > 0 > cells[:half, -half:].max()


def test_recovery_matches_ties_by_name():
    truth = table(("a", "b", 1.0), ("b", "a", -1.0), ("a", "c", 0.0), ("c", "b", 0.3))
    ax = views.plot_recovery(table(("a", "c", 0.0), ("b", "a", -0.5), ("a", "b", 0.5)), truth)
    assert ax.collections[0].get_offsets().tolist() == [[0, 0], [-1, -0.5], [1, 0.5]]
    assert ax.get_title() == "r = 1.00, RMSE = 0.41"
    with pytest.raises(InputError, match="no tie in common"):
        views.plot_recovery(table(("x", "y", 1)), truth)


def test_a_timeline_shows_a_flip_with_everyone_in_place():
    rows = (1, "a", "b", 0.8), (4, "c", "a", 0.8), (7, "a", "b", -0.8), (9, "c", "a", 0.8)
    history = table(*rows, columns=["step", "actor", "partner", "rho"])
    panels = views.plot_timeline(history, 3).child_axes
    assert [panel.get_title() for panel in panels] == ["step 3", "step 6", "step 9"]
    colours = [sorted(to_hex(c).upper() for c in drawn(p, "ties").get_facecolors()) for p in panels]
    assert colours == [[style.HELP], [style.HELP] * 2, [style.HELP, style.HINDER]]
    places = {frozenset(map(tuple, drawn(p, "agents").get_offsets().tolist())) for p in panels}
    assert len(places) == 1
    with pytest.raises(InputError, match="1 to 24 panels"):
        views.plot_timeline(history, 10**9)


@pytest.mark.parametrize("plot", ["plot_network", "plot_matrix", "plot_timeline"])
def test_names_are_drawn_as_typed_on_the_users_own_axes(tmp_path, plot):
    edges = table(*[(a, b, 0.5) for a, b in zip(NAMES, np.roll(NAMES, 1), strict=True)])
    figure, (_, ax) = style.panels(2, size=(6, 6))
    source = SimpleNamespace(edges=edges) if plot != "plot_timeline" else {"$t$": edges}
    assert getattr(views, plot)(source, ax=ax) is ax
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        svg = views.save(figure, tmp_path / "a.svg").read_text()
    for name in NAMES:
        assert f">{name.replace('<', '&lt;').replace('>', '&gt;')}</text>" in svg
    assert views.save(ax, tmp_path / "a.pdf").read_bytes().startswith(b"%PDF")


def test_the_whole_legend_fits_under_a_small_network():
    ties = pd.DataFrame({"actor": ["a"], "partner": ["b"], "rho": [0.55], "p_help": [0.8]})
    agents = pd.DataFrame({"agent": ["a", "b"], "theta": [4.0, 0.0]})
    ax = views.plot_network(SimpleNamespace(edges=ties, agents=agents))
    ax.figure.draw_without_rendering()
    legend = ax.get_legend()
    assert len(legend.get_texts()) == 7
    assert 0 <= legend.get_window_extent().x0 < legend.get_window_extent().x1 <= ax.figure.bbox.x1
