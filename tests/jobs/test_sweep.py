import json
import re
import shutil

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import socialtom as st
from socialtom.jobs import sweep as job
from socialtom.jobs.sweep_file import read_plan
from socialtom.views import plot_sweep

pytestmark = pytest.mark.filterwarnings("ignore:There were doubts")

SMALL = {
    "world": "village",
    "seeds": 2,
    "observers": ["nested", "naive"],
    "set": {"steps": 8},
    "vary": {"agents": [6, 8]},
}


def sweep(spec, out=None, **options):
    return st.sweep(spec, out, **{"workers": 1, "draw": False} | options)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def worlds(spec):
    return [json.loads(one.world) for one in read_plan(spec).combinations]


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    out = tmp_path_factory.mktemp("sweep")
    return sweep(SMALL, out, draw=True), out


@pytest.fixture
def folder(first, tmp_path):
    return shutil.copytree(first[1], tmp_path / "out")


def test_each_row_is_what_a_single_run_with_its_seed_gives(first):
    result, out = first
    table = pd.read_csv(out / "results.csv")
    assert list(table) == ["agents", "seed", "observer", "r", "rmse", "coverage"]
    assert table["agents"].tolist() == [6] * 4 + [8] * 4
    assert table["seed"].nunique() == 4
    assert_frame_equal(table, result.results)
    assert (out / "sweep.png").read_bytes().startswith(b"\x89PNG")
    last = table.tail(2).reset_index(drop=True)
    alone = st.run(
        "village", agents=8, steps=8, seed=int(last["seed"][0]), observers=SMALL["observers"]
    )
    assert_frame_equal(last[list(alone.scores)], alone.scores, check_exact=True)
    assert result.means()["rmse"].iloc[-1] == pytest.approx(table["rmse"][[5, 7]].mean())


def test_a_run_kept_on_the_workers_disk_scores_the_same(first, monkeypatch):
    monkeypatch.setattr(job, "ON_DISK", 0)
    assert_frame_equal(sweep(SMALL).results, first[0].results, check_exact=True)


def test_more_seeds_and_values_cost_only_the_new_runs(folder, monkeypatch):
    grown = SMALL | {"seeds": 3, "vary": {"agents": [8, 7, 6.0]}}
    fresh, seeds = sweep(grown), []
    monkeypatch.setattr(
        job, "simulate", lambda *a, **k: seeds.append(k["seed"]) or st.simulate(*a, **k)
    )
    resumed = sweep(grown, folder)
    assert (len(seeds), resumed.n_reused) == (5, 4)
    assert_frame_equal(resumed.results, fresh.results, check_exact=True)
    assert not (folder / "sweep.png").exists()  # it showed the smaller sweep
    assert sweep(SMALL, folder).n_reused == 4
    assert len(seeds) == 5


def test_seeds_follow_the_values_and_the_base_seed_alone():
    def seeds(vary, **more):
        plan = read_plan({"world": "village", "vary": vary} | more)
        return {seed for one in plan.combinations for seed in one.seeds}

    both = seeds({"agents": [6, 8], "beta": [1, 2]}, seeds=3)
    assert len(both) == 12
    assert max(both) < 10**15
    assert seeds({"beta": [2.0], "agents": np.array([8, 6])}, seeds=2) < both
    assert not both & seeds({"agents": [6, 8], "beta": [1, 2]}, seeds=3, seed=1)
    assert seeds({"seed": range(3), "agents": [6, 8]}) == {0, 1, 2}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"set": {"steps": 9}}, "with agents = 6 .* steps was 8, and is now 9"),
        ({"set": {"steps": 8, "witnesses.notice": 0.5}}, "witnesses.notice was 1.0"),
        ({"seed": 5}, "seed was 0, and is now 5"),
        ({"observers": ["naive"]}, "observers was"),
        ({"world": "factions"}, "cannot be mixed"),
        ({"vary": {"beta": [1]}}, "holds another sweep"),
    ],
)
def test_a_changed_sweep_is_never_mixed_with_old_results(folder, change, message):
    before = contents(folder)
    with pytest.raises(st.InputError, match=message):
        sweep(SMALL | change, folder)
    assert contents(folder) == before


def test_another_version_starts_again_only_when_told_to(folder, monkeypatch):
    monkeypatch.setattr(st, "__version__", "99.0")
    next(folder.glob("sweep-runs/*/[0-9]*.json")).unlink()
    with pytest.raises(st.InputError, match=r"is now 99\.0"):
        sweep(SMALL, folder)
    (folder / "notes.txt").write_text("mine")
    assert sweep(SMALL | {"seeds": 1}, folder, overwrite=True).n_reused == 0
    assert len(list(folder.glob("sweep-runs/*/[0-9]*.json"))) == 2
    assert (folder / "notes.txt").read_text() == "mine"


def test_another_versions_default_observers_are_kept(tmp_path, monkeypatch):
    plan = {"world": "village", "set": {"agents": 6, "steps": 8}}
    with monkeypatch.context() as patch:
        patch.setattr("socialtom.jobs.sweep_file.observers_for", lambda world: ["naive"])
        stored = sweep(plan, tmp_path)
    monkeypatch.setattr(st, "__version__", "99.0")
    assert_frame_equal(sweep(plan, tmp_path).results, stored.results)


def test_other_results_are_left_alone(tmp_path):
    (tmp_path / "results.csv").write_text("mine")
    with pytest.raises(st.InputError, match=r"holds results\.csv"):
        sweep(SMALL, tmp_path)
    assert contents(tmp_path) == {tmp_path / "results.csv": b"mine"}


def test_a_cut_or_misplaced_run_is_done_again(first, folder, capsys):
    cut, replaced, _, other = sorted(folder.glob("sweep-runs/*/[0-9]*.json"))
    cut.write_bytes(cut.read_bytes()[:40])
    foreign = json.loads(other.read_text()) | {"seed": int(replaced.stem)}
    replaced.write_text(json.dumps(foreign))
    again = sweep(SMALL, folder, progress=True)
    assert again.n_reused == 2
    assert f"{cut}: is damaged" in capsys.readouterr().err
    assert_frame_equal(again.results, first[0].results, check_exact=True)


def test_a_failing_run_is_reported_stops_no_other_and_is_tried_again(first, tmp_path, monkeypatch):
    whole = first[0].results
    doomed = whole["seed"].iloc[-1]

    def failing(*given, seed, **options):
        if seed == doomed:
            raise MemoryError("no room")
        return st.simulate(*given, seed=seed, **options)

    with monkeypatch.context() as patch:
        patch.setattr(job, "simulate", failing)
        with pytest.warns(st.InferenceWarning, match="1 of 4 runs failed"):
            assert_frame_equal(sweep(SMALL, tmp_path).results, whole[:6])
    failures = pd.read_csv(tmp_path / "failures.csv").to_dict("records")
    assert failures == [{"agents": 8, "seed": doomed, "error": "MemoryError: no room"}]
    again = sweep(SMALL, tmp_path)
    assert again.n_reused == 3
    assert_frame_equal(again.results, whole)
    assert not (tmp_path / "failures.csv").exists()


def test_paths_start_from_the_sweep_file_and_an_edited_edge_list_is_noticed(tmp_path):
    (tmp_path / "worlds").mkdir()
    (tmp_path / "worlds" / "club.toml").write_text(
        "steps = 5\n[menus.gift]\noptions = [{}, { actor = -1, partner = 3 }]"
    )
    for name in "ab":
        (tmp_path / f"{name}.csv").write_text("source,target,weight\nana,ben,1\nben,ana,-1\n")
    path = tmp_path / "sweep.toml"
    path.write_text(
        'world = "worlds/club.toml"\nobservers = "naive"\nvary.network.edges = ["a.csv", "b.csv"]'
    )
    assert sweep(path, tmp_path / "out").results["network.edges"].tolist() == ["a.csv", "b.csv"]
    (tmp_path / "b.csv").write_text("source,target,weight\nana,ben,1\nben,ana,1\n")
    with pytest.raises(st.InputError, match=r'edges = "b\.csv" .* network\.ties '):
        sweep(path, tmp_path / "out")


def test_nested_tables_change_single_keys_but_a_distribution_is_replaced_whole():
    base = {
        "agents": 6,
        "groups": {name: {"rho": {"mean": 0.5, "sd": 0.1}, "theta": 3} for name in "ab"},
        "menus": {"gift": {"options": [{}, {"partner": 1}]}},
    }
    fixed = {"groups": {"a": {"rho": {"low": 0, "high": 1}}}, "network": {"degree": 4}}
    vary = {"groups": {"b": {"rho": {"mean": [0.2]}}}, "network": [{"kind": "erdos_renyi"}]}
    (world,) = worlds({"world": base, "set": fixed, "vary": vary})
    assert world["groups"]["a"]["rho"] == {"low": 0, "high": 1}
    assert world["groups"]["a"]["theta"] == 3
    assert world["groups"]["b"]["rho"] == {"mean": 0.2, "sd": 0.1}
    assert (world["network"]["kind"], world["network"]["degree"]) == ("erdos_renyi", 4)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[vary]\nagents = [20, 1]", "with agents = 1: village: agents"),
        ("[vary]\nagnets = [20]", 'Did you mean "agents"'),
        ("[vary]\nagents = 20", "vary.agents: give a list"),
        ("[vary]\nagents = []", "vary.agents: give a list"),
        ("[vary]\nbeta = [2, 2.0]", "2.0 is listed twice"),
        ("[vary]\nbeta = [nan]", "not a finite number"),
        ("[vary]\nbeta = [2020-01-01]", "cannot be used"),
        ('[vary]\nnetwork.degree = [2]\n"network.degree" = [4]', "given twice"),
        ("[set]\nagents = 9\n[vary]\nagents = [20]", "in both [set] and [vary]"),
        ("[vary]\nmenus.favour.weight = [1, 0]", "needs a menu"),
        ("seeds = 2\n[vary]\nseed = [1]", "leave out seeds"),
        ("seeds = 0", "seeds: input should be greater"),
        ("seeds = [1, 2]", "seeds: input should be a valid integer"),
        ("seeds = 1_000_000_000_000", "past the limit"),
        ('observers = ["nestd"]', 'Did you mean "nested"'),
        ('observers = ["full_knowledge"]', "needs errands"),
        ("steps = 5", 'unknown key "steps"'),
    ],
)
def test_a_bad_file_is_refused_before_anything_runs(tmp_path, text, message):
    path = tmp_path / "bad.toml"
    path.write_text(f'world = "village"\n{text}')
    with pytest.raises(st.InputError, match=f"bad.toml: .*{re.escape(message)}"):
        sweep(path, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_the_plot_joins_each_observers_means():
    rows = [(40, "a", 0.8), (20, "a", 0.2), (20, "a", 0.4), (20, "b", 0.1), (40, "b", 0.5)]
    results = pd.DataFrame(rows, columns=["agents", "observer", "r"])
    lines = {line.get_label(): line.get_xydata() for line in plot_sweep(results, "agents").lines}
    assert lines["a"] == pytest.approx(np.array([[20, 0.3], [40, 0.8]]))
    assert lines["b"] == pytest.approx(np.array([[20, 0.1], [40, 0.5]]))
    with pytest.raises(st.InputError, match='Did you mean "agents"'):
        plot_sweep(results, "agent")
