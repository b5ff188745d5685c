import inspect
import subprocess
import sys

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import socialtom as st
from socialtom import views
from socialtom.inference import blocks
from socialtom.inference.retrace import retrace, witness_views
from socialtom.views.explorer.encounters import Encounters

pytestmark = pytest.mark.filterwarnings("ignore::socialtom.InferenceWarning")
PAIR = ["actor", "partner"]


def choices(*pairs):
    rows = [(k, *pair, -kind, 3 * kind, kind) for k, pair in enumerate(pairs) for kind in (0, 1)]
    columns = ["event", *PAIR, "actor_payoff", "partner_payoff", "chosen"]
    return pd.DataFrame(rows, columns=columns)


@pytest.fixture(scope="module")
def inference():
    run = st.simulate("village", agents=10, steps=24, seed=1)
    return st.infer(run, prior="uniform", rho="-1:1:21", theta="0:12:7")


def test_snapshots_are_what_the_observer_would_have_concluded_by_then(inference):
    actors = list(inference.agents["agent"][2:7])
    snapshots = retrace(inference, actors, [0, 1, 9, 24]).snapshots
    assert 0 not in snapshots["step"].to_numpy()
    for step in 1, 9, 24:
        then = inference.until(step).edges.query("actor in @actors")
        found = snapshots[snapshots["step"] == step]
        assert (
            inference.edges[PAIR].iloc[found["edge"]].to_numpy().tolist()
            == then[PAIR].to_numpy().tolist()
        )
        columns = ["n", "rho_mean", "p_help"]
        assert found[columns].to_numpy() == pytest.approx(then[columns].to_numpy(), abs=1e-9)
        assert found["verdict"].tolist() == then["verdict"].tolist()


def test_the_moves_of_a_scene_are_one_encounter():
    run = st.simulate("boulders", agents=6, steps=4)
    inference = st.infer(run, observer="naive", prior="uniform")
    met = retrace(inference, inference.log.agents, []).encounters
    assert len(met) == inference.log.to_frame()["event"].nunique() < inference.edges["n"].sum()
    last = met.groupby("edge").last()
    assert last["n"].tolist() == inference.edges["n"].tolist()
    assert last["rho_mean"].to_numpy() == pytest.approx(inference.edges["rho_mean"], abs=1e-9)


def test_all_views_at_once_equal_each_on_its_own(inference):
    # Names that are numbers, as subjects' often are, must not be confused with the copies' own.
    log = inference.log.to_choices().replace("p", "", regex=True)
    inference = st.infer(log, beta=2, prior="uniform", theta="0:8:5")
    witnesses = inference.log.agents[::4]
    found = witness_views(inference, witnesses)
    assert set(found["witness"]) == set(witnesses)
    for witness, view in found.groupby("witness"):
        view = view.drop(columns="witness").sort_values(PAIR, ignore_index=True)
        pd.testing.assert_frame_equal(view, inference.seen_by(witness).edges, check_dtype=False)


def test_a_run_leaves_its_pictures_and_a_graph_that_reads_back(tmp_path):
    result = st.run("factions", tmp_path, agents=18, steps=30, observers=["naive"])
    for name in "network", "matrix", "recovery":
        assert (tmp_path / f"{name}.png").read_bytes().startswith(b"\x89PNG")
    graph = nx.read_graphml(tmp_path / "network.graphml")
    read = nx.to_pandas_edgelist(graph, "actor", "partner").sort_values(PAIR, ignore_index=True)
    pd.testing.assert_frame_equal(read[result.edges.columns], result.edges, check_dtype=False)
    assert len({(node["x"], node["y"]) for node in graph.nodes.values()}) == 18
    assert "<img" in result._repr_html_()


def test_results_and_plots_show_themselves_in_a_notebook_with_names_as_text():
    formatter = pytest.importorskip("IPython.core.formatters").DisplayFormatter()
    named = {"named": {"<b>x": {"rho": 1}, "y": {"rho": -1}}, "network.degree": 2}
    result = st.run("village", agents=4, steps=9, set=named, observers=["naive"])
    course = result.inference.course(*result.edges.query("partner == '<b>x'")[PAIR].iloc[0])
    for shown in result, result.inference, result.truth, result.log, course:
        html = formatter.format(shown)[0]["text/html"]
        assert "&lt;b&gt;x" in html
        assert "<b>x" not in html
    assert "image/png" in formatter.format(views.plot_tie(course))[0]


def test_a_changing_world_leaves_a_timeline_of_the_history(tmp_path):
    change = {"change.flip": 0.05}
    result = st.run("village", tmp_path, agents=8, steps=12, set=change, observers=["tracking"])
    assert (tmp_path / "timeline.png").read_bytes().startswith(b"\x89PNG")
    last = views.plot_timeline(result.truth, 2).child_axes[-1].collections[0].get_facecolors()
    assert (last[:, 2] > last[:, 0]).sum() == (result.truth.edges["rho"] > 0).sum()
    first = views.plot_timeline(result.inference, [1, 12]).child_axes[0]
    assert len(first.collections[0].get_paths()) == 8


def told(world, **size):
    run = st.simulate(world, **size)
    table, encounters = run.log.table(), Encounters(run.log, run.log.agents, (), {})
    rows = run.log.to_frame().groupby("event", sort=False).indices
    assert all(np.ptp(places) == len(places) - 1 for places in rows.values())
    encounters.add(table, list(rows), *np.array([(r[0], r[-1] + 1) for r in rows.values()]).T)
    return encounters.told


def test_an_errand_is_told_with_its_route_and_what_the_actor_believed():
    errands = told("false_belief", agents=6, steps=3)
    spots = {(0, 0), (0, 4)}
    assert all(each["tracks"][0][1][0] == (0, 2) for each in errands)
    assert all(each["tracks"][0][1][-1] in spots for each in errands if each["moves"][-1] == "take")
    assert {
        "The actor was shown cure at A, poison at B. By now there was poison at A, cure at B.",
        "The actor was shown cure at A, poison at B. That was still so.",
    } <= {each["setting"] for each in errands}


def test_a_speech_is_told_with_the_truth_as_the_best_thing_to_hear():
    for speech in told("honesty", agents=8, steps=1):
        best = speech["labels"][max(speech["menu"], key=lambda option: option[2])[0]]
        assert speech["setting"] == f'The reward is at "{best.removeprefix("say ")}".'


def test_any_name_survives_in_graphml_and_one_choice_is_enough(tmp_path):
    st.infer(choices(("<a>&\uffff", "日本 $x_1$")), tmp_path, beta=1)
    assert list(nx.read_graphml(tmp_path / "network.graphml").edges) == [
        (r"<a>&\uffff", "日本 $x_1$")
    ]
    assert "2 agents, 1 tie, 1 choice" in (tmp_path / "report.html").read_text("utf-8")


def test_the_same_inference_gives_the_same_page(tmp_path):
    inference = st.infer(choices(("a", "b"), ("b", "c"), ("c", "a")), beta=1)
    first, second = (views.write_report(inference, tmp_path / f"{k}.html") for k in "ab")
    assert first.read_bytes() == second.read_bytes()


def test_what_cannot_be_a_report_is_refused(tmp_path, inference):
    with pytest.raises(st.InputError, match="expected an Inference"):
        views.write_report(inference.edges, tmp_path / "a.html")
    with pytest.raises(st.InputError, match="same log"):
        views.write_report({"all": inference, "early": inference.until(2)}, tmp_path / "a.html")
    with pytest.raises(st.InputError, match=r"must end in \.html"):
        views.write_report(inference, tmp_path / "edges.csv")
    assert not list(tmp_path.iterdir())


def test_a_tie_and_a_timeline_end_on_the_whole_log(inference):
    edge = inference.edges.iloc[0]
    line = views.plot_tie(inference.course(edge["actor"], edge["partner"])).lines[0]
    assert line.get_xydata()[-1] == pytest.approx([24, edge["rho_mean"]])
    panels = views.plot_timeline(inference, [1, 24]).child_axes
    assert [len(panel.collections[0].get_paths()) for panel in panels] == [10, len(inference.edges)]
    assert np.array_equal(*(panel.get_xlim() for panel in panels))


@pytest.mark.parametrize("part", ["views", "scenes", "preferences", "beliefs"])
def test_every_public_plot_takes_an_axes(part):
    module = getattr(st, part)
    plots = [name for name in module.__all__ if name.startswith(("plot_", "draw_"))]
    assert plots
    assert [n for n in plots if "ax" not in inspect.signature(getattr(module, n)).parameters] == []


def test_importing_the_views_loads_no_plotting_library():
    code = "import sys, socialtom.views.report; print({'matplotlib', 'bokeh'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_a_log_too_large_to_hold_gives_the_same_page(inference, tmp_path, monkeypatch):
    held = st.views.write_report(inference, tmp_path / "held.html").read_text("utf-8")
    monkeypatch.setattr(blocks, "HELD_BYTES", 0)
    assert blocks.held(inference.log) is inference.log
    assert st.views.write_report(inference, tmp_path / "read.html").read_text("utf-8") == held
