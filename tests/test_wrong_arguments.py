"""Slips in Python and in `--set` are read as they were meant, or refused by name."""

import pytest

import socialtom as st


@pytest.fixture(scope="module")
def run():
    return st.run("village", agents=4, steps=5, observers="naive")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (st.simulate, "world's name"),
        (lambda run: st.simulate("village", set=["beta=2"]), "set: give a dict"),
        (lambda run: st.simulate("village", set={"gossip": 0.5}), "gossip: give a table"),
        (lambda run: st.infer(run, observer=3), "no observer"),
        (lambda run: st.infer(run.inference.posterior), "got ndarray"),
        (lambda run: run.log.by("zed"), 'no agent "zed"'),
    ],
)
def test_a_wrong_argument_is_named(run, call, message):
    with pytest.raises(st.InputError, match=message):
        call(run)


def test_damping_without_depth_draws_a_warning(run):
    with pytest.warns(st.InferenceWarning, match="--damping has no effect"):
        st.infer(run, damping=0.9)


def test_an_edge_list_that_is_set_is_found_from_the_working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "ties.csv").write_text("source,target,weight\nana,ben,1\n")
    (tmp_path / "worlds").mkdir()
    (tmp_path / "worlds/club.toml").write_text("steps = 3")
    world = st.load_world("worlds/club.toml", set={"network.edges": "ties.csv"})
    assert world.network.names == ["ana", "ben"]
