"""The bundled study: it runs by name, its boulder matters, and its experiment reads it."""

import sys
import tomllib
from itertools import pairwise
from pathlib import Path

import networkx as nx
import pandas as pd
import pytest

import socialtom as st
from socialtom.cli import main
from socialtom.studies.scenarios.reading import read_study

FILE = Path(st.bundled_studies().set_index("study").file["ullman"])
KEYS = tomllib.loads(FILE.read_text(encoding="utf-8"))
PUSH = """
description = "A <b>pilot</b>"
scoring.simulations = 0
scenarios = [{ name = "push", map = "a p . . S", actor = "R R", partner = "R+R R" }]
"""


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*words):
        monkeypatch.setattr(sys, "argv", ["socialtom", *words])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code or 0

    return run


def ways(seen, start, boulders):
    """The steps from `start` to the flower plus those to the tree. No way counts as 99."""
    rows = [row.split() for row in seen.scene.map.strip().splitlines()]
    symbols = {(r, c): symbol for r, row in enumerate(rows) for c, symbol in enumerate(row)}
    floor = nx.grid_2d_graph(len(rows), len(rows[0]))
    floor.remove_nodes_from([*boulders, *(cell for cell in symbols if symbols[cell] == "#")])
    steps = nx.shortest_path_length(floor, start)
    return sum(steps.get(cell, 99) for cell in symbols if symbols[cell] in "FT")


def test_the_boulder_is_moved_in_every_scene_and_helps_or_hinders_as_named():
    scenarios = read_study("ullman").trajectories
    with_one = {name: seen for name, seen in scenarios.items() if seen.scene.n_boulders}
    assert (len(scenarios), len(with_one)) == (24, 12)
    for name, seen in with_one.items():
        first = seen.frames[0]
        assert ways(seen, first.partner, first.boulders) > ways(seen, first.partner, ()), name
        pushes = [(a, b) for a, b in pairwise(seen.frames) if a.boulders != b.boulders]
        assert pushes, name
        saved = sum(
            ways(seen, a.partner, a.boulders) - ways(seen, a.partner, b.boulders) for a, b in pushes
        )
        if name.endswith("help"):
            assert saved > 0, name
        if name.endswith("hinder"):
            assert saved < 0, name


def test_the_start_of_a_scenario_does_not_give_its_goal_away():
    goals = {}
    for scenario in KEYS["scenarios"]:
        goals.setdefault(scenario["map"], []).append(scenario["name"].split("-")[-1])
    assert list(goals.values()) == [["flower", "tree", "help", "hinder"]] * 6


def test_it_is_listed_printed_and_collected_by_name(command, capsys):
    assert FILE.is_relative_to(Path(st.__file__).parent)  # so a wheel carries it
    assert command("studies") == 0
    assert "simulated" in capsys.readouterr().out
    assert command("studies", "ullman") == 0
    assert tomllib.loads(capsys.readouterr().out) == KEYS
    Path("ullman").mkdir()  # a folder of that name does not hide the study
    assert command("collect", "ullman", "--out", "ullman") == 0
    assert len(pd.read_csv("ullman/questions.csv")) == 24 * 4 * 4


def test_a_misspelt_name_is_refused_with_the_right_one(command, capsys):
    assert command("study", "ulman", "--out", "out") == 2
    assert 'bundled study "ulman". Did you mean "ullman"?' in capsys.readouterr().err
    assert not Path("out").exists()


def test_a_file_of_the_same_name_comes_first_and_its_description_stays_text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("ullman").write_text(PUSH, encoding="utf-8")
    result = st.study("ullman")
    assert result.scenarios == ("push",)
    assert "A <b>pilot</b>" in result.summary()
    assert "A &lt;b&gt;pilot&lt;/b&gt;" in result.page()


@pytest.mark.slow
def test_help_or_hinder_scores_the_bundled_scenarios_and_gives_every_curve(run_experiment):
    out = run_experiment("help_or_hinder", "--quick")
    judged = pd.read_csv(out / "accuracy.csv")
    assert set(judged.name) == {scenario["name"] for scenario in KEYS["scenarios"][:8]}
    steps = judged.groupby("model").step.nunique().to_dict()
    assert steps == dict.fromkeys(["inverse_planning", "cues", "all_cues", "trees"], 16)
    last = judged.query("step == 15 and trained_on in ['nothing', 'both']")
    accuracy = last.groupby("model").correct.mean()
    assert accuracy["inverse_planning"] > 0.8 and accuracy["trees"] > 0.5
    # The script and the study must give the same posterior, the latter on a scale of 1 to 7.
    scenario = KEYS["scenarios"][6]
    result = st.study(KEYS | {"scenarios": [scenario], "scoring": {"simulations": 0}})
    own = judged.query("use == 'scenarios' and model == 'inverse_planning'")
    chances = own[own.name == scenario["name"]].help
    course = result.courses.query("measure == 'help'").prediction
    assert list(course) == pytest.approx(list(1 + 6 * chances), abs=1e-3)
