"""The motion command, its files, its refusals, and clips as a study's scenarios."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import socialtom as st
from socialtom import clips
from socialtom.cli import main

GOALS = {"apart": ("a to ne", "b to sw"), "tug": ("box to ne", "box to sw")}


@pytest.fixture(scope="module")
def made():
    return [clips.simulate_clip(*goals, name=name, frames=40) for name, goals in GOALS.items()]


@pytest.fixture
def tables(made, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tracks, arena = clips.clip_tables(made)
    tracks.to_csv("tracks.csv", index=False)
    arena.to_csv("arena.csv", index=False)
    return tracks, arena


def command(line, monkeypatch):
    monkeypatch.setattr(sys, "argv", line.split())
    with pytest.raises(SystemExit) as exit_:
        main()
    return exit_.value.code


def test_motion_is_the_function_whatever_was_imported_first():
    code = "import socialtom.clips, socialtom.jobs.motion, socialtom as st; print(st.motion)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).startswith("<function")


@pytest.mark.slow
def test_the_command_writes_what_the_function_returns(tables, monkeypatch):
    line = "socialtom motion tracks.csv --arena arena.csv --out out --animate tug"
    assert not command(line, monkeypatch)
    found = st.motion("tracks.csv", arena="arena.csv")
    assert list(found.relations) == ["clip", "friendly", "neutral", "adversarial"]
    for name in ("relations", "cue_relations", "goals", "frames"):
        written = pd.read_csv(f"out/{name}.csv")
        pd.testing.assert_frame_equal(written, getattr(found, name), check_dtype=False)
    assert list(found.relations.set_index("clip").idxmax(axis=1)) == ["neutral", "adversarial"]
    assert len(found.frames) == (tables[0].kind == "agent").sum()
    assert found.goals.groupby(["clip", "agent"]).probability.sum().tolist() == pytest.approx(
        [1] * 4
    )
    with Image.open("out/animations/02-tug.gif") as gif:
        assert gif.n_frames > 20
    assert command(line, monkeypatch) == 2
    assert not command(line.replace("--animate tug", "--overwrite --no-cues"), monkeypatch)
    assert not Path("out/animations").exists()
    assert not Path("out/cue_relations.csv").exists()


def test_no_row_of_the_arena_is_dropped_in_silence(tables):
    tracks, arena = tables
    row = arena.index[arena["clip"] == "tug"][-1]
    for slip in ("Tug", "tugg"):
        mistyped = arena.assign(clip=arena["clip"].mask(arena.index == row, slip))
        with pytest.raises(st.InputError, match=f'row {row + 1}, .*"{slip}". Did you mean "tug"'):
            clips.read_clips(tracks, mistyped)
    one = tracks[tracks["clip"] == "apart"]
    with pytest.warns(st.InferenceWarning, match='the tracks do not have: "tug"'):
        assert list(clips.read_clips(one, arena)) == ["apart"]
    with pytest.raises(st.InputError, match="has rows for 2 clips"):
        clips.read_clips(one.drop(columns="clip"), arena)


def test_files_as_people_save_them_give_the_same_answer(tables):
    tracks, arena = tables
    clean = st.motion(tracks, arena, cues=False).relations
    untidy = tracks.assign(kind=tracks.kind.str.title()).rename(columns={"frame": "Time", "x": "X"})
    text = untidy.to_csv(sep=";", decimal=",", index=False)
    Path("untidy.csv").write_text("Our tracks\n\n" + text, encoding="utf-16")
    arena.to_excel("arena.xlsx", index=False)
    found = st.motion("untidy.csv", "arena.xlsx", columns={"frame": "Time"}, cues=False)
    pd.testing.assert_frame_equal(found.relations, clean, atol=1e-6)


def test_one_clip_needs_no_name_radius_object_or_wall(tables):
    tracks, arena = (table[table["clip"] == "apart"] for table in tables)
    tracks = tracks[tracks.kind == "agent"].drop(columns=["clip", "radius"])
    arena = arena[arena.kind == "landmark"][["kind", "name", "x", "y"]]
    assert st.motion(tracks, arena, cues=False).relations.neutral[0] > 0.5


def test_short_gaps_are_filled_in(tables):
    tracks, arena = tables
    clean = st.motion(tracks, arena, cues=False).relations
    tracks.loc[(tracks.body == "a") & (tracks.frame == 5), ["x", "y"]] = np.nan
    holes = tracks[~((tracks.body == "b") & (tracks.frame % 9 == 3))]
    pd.testing.assert_frame_equal(st.motion(holes, arena, cues=False).relations, clean, atol=0.07)


def at(tracks, body, frames):
    return (tracks["clip"] == "tug") & (tracks.body == body) & tracks.frame.isin(frames)


def shaken(tracks):
    return tracks.assign(x=tracks.x + np.random.default_rng(0).normal(0, 1, len(tracks)))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda t: t[~at(t, "a", range(1, 16))], '"tug": "a" has no position after frame 0 and'),
        (lambda t: t[~at(t, "b", range(25, 99))], '"b" has no position after frame 24'),
        (lambda t: t.assign(x=t.x + 25 * at(t, "a", [7])), r'line \d+: "a" jumps .* 6 and 7'),
        (shaken, "jitters by about"),
        (lambda t: t.assign(x=t.x * 100, y=t.y * 100), "same unit"),
        (lambda t: t[t.body != "b"], "at least two agents, and has 1"),
        (lambda t: t[t.frame == 0], "one frame"),
        (lambda t: pd.concat([t, t[:1]]), "already has a row"),
        (lambda t: t.replace({"object": "thing"}), 'line 4, column "kind": "thing"'),
        (lambda t: t.assign(radius=-1), "above 0"),
        (lambda t: t.replace({"tug": "tugs"}), 'no clip "tug". Did you mean "tugs"'),
    ],
)
def test_bad_tracks_are_refused_by_place(tables, spoil, message):
    spoil(tables[0].query("clip == 'tug'").reset_index(drop=True)).to_csv("tracks.csv", index=False)
    with pytest.raises(st.InputError, match=message):
        st.motion("tracks.csv", "arena.csv", "out")
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda a: a.replace({"nw": "ne"}), 'another landmark is called "ne"'),
        (lambda a: a.assign(x2=np.nan), 'line 2, column "x2"'),
    ],
)
def test_a_bad_arena_is_refused_by_place(tables, spoil, message):
    spoil(tables[1]).to_csv("arena.csv", index=False)
    with pytest.raises(st.InputError, match=message):
        st.motion("tracks.csv", "arena.csv")


def test_agents_who_never_move_draw_a_warning(tables):
    tracks, arena = tables
    tracks[["x", "y"]] = tracks.groupby(["clip", "body"])[["x", "y"]].transform("first")
    with pytest.warns(st.InferenceWarning, match="hardly move"):
        found = st.motion(tracks, arena, cues=False)
    assert found.relations.set_index("clip").to_numpy().max() < 0.7


STUDY = """
ratings = "ratings.csv"
animate = true
scenarios = [{ name = "apart" }, { name = "tug", probes = [4, 40] }]
[clips]
tracks = "tracks.csv"
arena = "arena.csv"
[measures.hostile]
asks = "adversarial"
scale = [1, 7]
"""


@pytest.mark.slow
def test_clips_are_the_scenarios_of_a_study(tables, made):
    Path("study.toml").write_text(STUDY)
    Path("ratings.csv").write_text("scenario,probe,hostile\napart,,1\ntug,4,3\ntug,40,7\n")
    result = st.study("study.toml", "out")
    main = result.predictions.query("model == 'inverse_planning'").set_index("item").prediction
    (pace,) = clips.paces([shown := made[1].until(4)], among=made)
    early = clips.infer_minds(shown, pace=pace).relationship["adversarial"]
    assert main["tug@4"] == pytest.approx(1 + 6 * early)
    assert result.score("hostile").r > 0.9
    assert set(result.scores.model) == {"inverse_planning", "cues"}
    assert len(list(Path("out/stimuli").glob("*.gif"))) == 3


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[4, 40]", "[4, 41]", "can be stopped from 1 to 40"),
        ('"apart"', '"apar"', 'Did you mean "apart"'),
        ('"adversarial"', '"rho:c"', "measures.hostile"),
    ],
)
def test_a_bad_study_of_clips_is_refused(tables, old, new, message):
    Path("study.toml").write_text(STUDY.replace(old, new))
    with pytest.raises(st.InputError, match=message):
        st.study("study.toml")
