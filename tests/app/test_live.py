"""The live page's model and refusals, without a browser."""

import socket
import threading

import pytest
from pandas.testing import assert_frame_equal

import socialtom as st
from socialtom.app import live
from socialtom.app.controls import sliders
from socialtom.app.live import LiveSociety, without_options
from socialtom.app.pictures import network_picture
from socialtom.app.places import CELL


def test_watching_does_not_alter_a_run_and_it_stops_at_its_last_step():
    world = st.load_world("village", agents=10, steps=5)
    society = LiveSociety(world)
    for _ in range(7):
        society.step()
        frame = society.frame()
    assert frame.scores["step"].unique().tolist() == [1, 2, 3, 4, 5]
    assert_frame_equal(frame.inferences["nested"].edges, st.infer(st.simulate(world)).edges)


@pytest.mark.slow
def test_a_world_that_is_sampled_is_read_as_run_reads_it():
    world = st.load_world("cliques", agents=4, steps=1, set={"network": {"kind": "complete"}})
    society = LiveSociety(world)
    society.observers = ["nested"]
    society.step()
    found, run = society.frame().inferences["nested"], st.run(world, observers="nested")
    assert_frame_equal(found.edges, run.edges)
    assert found.warnings == run.inference.warnings


def test_play_goes_on_while_a_slow_observer_works(monkeypatch):
    may_finish, observe = threading.Event(), live.observe_run
    monkeypatch.setattr(live, "PATIENCE", 0.01)
    monkeypatch.setattr(live, "observe_run", lambda *given: may_finish.wait() and observe(*given))
    world = st.load_world("village", agents=10, steps=3)
    society = LiveSociety(world)
    for _ in range(3):
        society.step()
        assert society.latest_frame().step == 0
    may_finish.set()
    assert_frame_equal(society.frame().inferences["nested"].edges, st.infer(society).edges)


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        (
            "R-hat is 1.55. Infer again with --effort 0.08. Trust none.",
            "R-hat is 1.55. Trust none.",
        ),
        ("Their rho may lie beyond it: try --rho=-1.5:1.5:41.", "Their rho may lie beyond it."),
        ("Too large: 9 pairs. Pass --agents.", "Too large: 9 pairs. Pass --agents."),
    ],
)
def test_the_page_gives_no_advice_that_only_another_command_takes(message, shown):
    assert without_options(message) == shown


@pytest.mark.parametrize("name", st.bundled_worlds()["world"])
def test_either_end_of_each_slider_makes_a_valid_world(name):
    world = st.load_world(name)
    for key, slider in sliders(world).items():
        for end in {"min", "max"} & set(slider):
            assert slider["min"] <= slider["value"] <= slider["max"]
            st.load_world(world, set={key: slider[end]})


@pytest.mark.parametrize(
    ("value", "shown", "step"),
    [
        (0.8, 0.8, 0.05),
        (0.02, 0.02, 0.01),
        (1 / 3, 0.333, 0.001),
        (4e-4, 4e-4, 1e-4),
        (1e-9, 0, 0.05),
    ],
)
def test_a_slider_that_is_not_moved_leaves_the_worlds_exact_value(value, shown, step):
    world = st.load_world("village", agents=10, set={"witnesses.watched": value})
    controls = sliders(world)
    assert (controls["witnesses.watched"]["value"], controls["witnesses.watched"]["step"]) == (
        shown,
        step,
    )
    values = {key: slider["value"] for key, slider in controls.items()}
    assert LiveSociety(world, **values).world == world
    after = LiveSociety(world, **values | {"steps": 7, "seed": world.seed}).world
    assert after == st.load_world(world, steps=7)


def test_a_society_does_no_more_once_the_server_is_stopping():
    stopping = threading.Event()
    society = LiveSociety(st.load_world("village", agents=10), stopping)
    society.step()
    stopping.set()
    society.step()
    assert (society.clock, society.running, society.frame().step) == (1, False, 0)


def test_too_many_agents_and_a_busy_port_are_refused():
    pytest.importorskip("solara")
    with pytest.raises(st.InputError, match="limit of 500"):
        st.serve_app("village", agents=501, browser=False)
    with (
        socket.create_server(("127.0.0.1", 0)) as taken,
        pytest.raises(st.InputError, match="Choose another with --port"),
    ):
        st.serve_app("village", port=taken.getsockname()[1], browser=False)


def test_a_world_with_a_space_is_drawn_on_its_map():
    society = LiveSociety(st.load_world("market", set={"space.move": 1}))
    for _ in range(2):
        society.step()
        frame = society.frame()
        cells = {name: (round(x / CELL), round(y / CELL)) for name, (x, y) in frame.places.items()}
        assert cells == {one.name: one.cell.coordinate for one in society.agents}
    assert len(set(frame.places.values())) == 24
    assert network_picture(society.world, frame, frame.inferences["nested"]).startswith("data:")


@pytest.mark.parametrize("turnover", [{"leave": 0.2, "refill": True}, {"birth": 0.3}, {"leave": 1}])
def test_those_who_are_present_are_drawn(turnover):
    society = LiveSociety(st.load_world("village", agents=10, set={"turnover": turnover}))
    for _ in range(3):
        society.step()
        frame = society.frame()
        assert frame.places.keys() == {one.name for one in society.agents}
    assert network_picture(society.world, frame, frame.truth).startswith("data:")
