"""DeepLabCut's and SLEAP's files, of animals whose true centres are known."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import socialtom as st
from socialtom import clips
from socialtom.cli import main

CORNERS = [(0, 0), (500, 0), (500, 500), (0, 500)]
FIELD = clips.Arena([(CORNERS[k - 1], CORNERS[k]) for k in range(4)])
SHAPE = {"nose": 30, "left.ear": 10j, "right.ear": -10j, "tail base": -30}
LEVELS = ["scorer", "individuals", "bodyparts", "coords"]
FRAMES = 120
# Three animals go round a circle, a third of it apart, and face the way that they go.
TURNS = np.exp(1j * (np.arange(FRAMES)[:, None] / 40 + 2 * np.pi * np.arange(3) / 3))
CENTRES = 250 + 250j + 150 * TURNS
REMARK = pd.DataFrame({("remark",) * 4: ["seen"] * FRAMES}).rename_axis(columns=LEVELS)
NAMES = ("ana", "ben", "cy")


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def poses():
    """`(frame, animal, part, 3)`: x, y and the confidence."""
    parts = CENTRES[..., None] + 1j * TURNS[..., None] * np.array(list(SHAPE.values()))
    return np.stack([parts.real, parts.imag, np.full(parts.shape, 0.9)], axis=-1)


def deeplabcut(values, names=NAMES, scorer="DLC_resnet50_miceJan4shuffle1_200"):
    columns = pd.MultiIndex.from_product(
        [[scorer], names, list(SHAPE), ["x", "y", "likelihood"]],
        names=LEVELS,
    )
    return pd.DataFrame(values.reshape(len(values), -1), columns=columns)


def sleap(values, names=NAMES):
    headers = [f"{part}.{each}" for part in SHAPE for each in ("x", "y", "score")]
    first = {"track": list(names) * len(values), "frame_idx": np.arange(FRAMES).repeat(len(names))}
    points = pd.DataFrame(values.reshape(-1, len(headers)), columns=headers)
    return pd.DataFrame(first | {"instance.score": 0.8}).join(points)


def sleap_points(values):
    frame, animal, part = np.indices(values.shape[:3]).reshape(3, -1)
    x, y, score = values.reshape(-1, 3).T
    rows = {"frame_idx": frame, "node": np.array(list(SHAPE))[part], "x": x, "y": y}
    return pd.DataFrame(rows | {"video_path": "a.mp4", "track": np.array(NAMES)[animal]}).assign(
        score=score
    )


def sleap_frames(values):
    """An instance's place in a row says nothing of its track."""
    rows = sleap(values).drop(columns="instance.score").set_index("frame_idx")
    slot = (np.arange(len(rows)) + rows.index) % 3
    return pd.concat([rows[slot == k].add_prefix(f"inst{k}.") for k in range(3)], axis=1)


def read(*given, **options):
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        found = clips.read_clips(*given, **options)
    assert {each.category for each in said} <= {st.InferenceWarning}
    return found, " ".join(str(each.message) for each in said)


def one(table, **options):
    found, notes = read(table, FIELD, **options)
    (clip,) = found.values()
    return clip, notes


def error_of(clip):
    true = CENTRES[clip.frames.astype(int)][:, [NAMES.index(name) for name in clip.agents]]
    return np.abs(clip.places - true).max()


def by_picture(values):
    return deeplabcut(values).rename(index="labeled-data/v/img{:04}.png".format)


@pytest.mark.parametrize(
    "save",
    [
        lambda v, path: deeplabcut(v).to_csv(path),
        lambda v, path: deeplabcut(v).to_csv(path, sep=";", decimal=",", encoding="utf-16"),
        lambda v, path: deeplabcut(v).join(REMARK).to_csv(path),
        lambda v, path: by_picture(v).to_csv(path),
        lambda v, path: sleap(v).to_csv(path, index=False),
        lambda v, path: sleap(v).sort_index(axis=1).to_csv(path, index=False),
        lambda v, path: sleap_points(v).to_csv(path, index=False),
        lambda v, path: sleap_frames(v).to_csv(path),
    ],
)
def test_every_layout_gives_the_true_centres(save):
    values = poses()
    values[50:55, 1, 0] = 0, 0, 0.1
    save(values, "monday.csv")
    clip, notes = one("monday.csv")
    assert (clip.name, set(clip.agents), len(clip.frames)) == ("monday", set(NAMES), FRAMES)
    assert error_of(clip) < 1e-6
    assert clip.radii == pytest.approx([20] * 3)
    assert notes.startswith('monday.csv: clip "monday": 5 of 1,440 points had a confidence below')


def test_each_tracker_has_its_own_least_confidence():
    values = poses()
    values[60, 0] += 0, 4, -0.5
    assert error_of(one(deeplabcut(values))[0]) < 0.1
    assert error_of(one(deeplabcut(values), confidence=0.3)[0]) == pytest.approx(4)
    assert error_of(one(sleap(values))[0]) == pytest.approx(4)
    assert error_of(one(sleap(values), confidence=0.5)[0]) < 0.1
    with pytest.raises(st.InputError, match=r"1,440 of 1,440 points .* Try a lower confidence"):
        one(sleap(values), confidence=0.95)
    with pytest.raises(st.InputError, match="from 0 to 1; got 60"):
        one(sleap(values), confidence=60)


def test_a_centre_stays_put_whichever_parts_are_lost():
    """The mean of the parts that are seen would be off by up to 30."""
    values = poses()
    lost = np.random.default_rng(0).random(values.shape[:3]) < 0.4
    lost[[0, -1]] = False
    values[lost] = np.nan
    assert error_of(one(deeplabcut(values))[0]) < 0.5


def test_confident_glitches_are_gaps():
    values = poses()
    values[20, 0, 0] = values[20, 1, 0]
    values[70:74, 2, :, 0] -= 200
    clip, notes = one(deeplabcut(values))
    assert clip.agents == NAMES
    assert error_of(clip) < 0.5
    assert "1 point far from the rest of the body, and 4 positions" in notes


def test_a_dash_by_an_animal_at_rest_is_no_glitch():
    values = poses()
    values[:, 0] = values[0, 0]
    way = 25 * np.clip(np.arange(FRAMES) - 60, 0, 4)
    values[:, 0, :, 0] -= way[:, None]
    clip, notes = one(deeplabcut(values))
    assert clip.places[:, 0] == pytest.approx(CENTRES[0, 0] - way)
    assert not notes


def test_swaps_are_undone_and_named():
    values = poses()
    values[30:] = values[30:, [1, 0, 2]]
    values[80:] = values[80:, [0, 2, 1]]
    clip, notes = one(sleap(values))
    assert clip.agents == NAMES
    assert error_of(clip) < 1e-6
    assert "2 swaps" in notes
    assert '"ana" and "ben" in frame 30' in notes


def test_what_is_no_animal_is_named_and_left_out():
    values = poses()
    values[:, 2] = -1  # as DeepLabCut pads an individual that it did not find
    values[:30, 1] = np.nan
    table = deeplabcut(values, scorer="net")
    for coord, value in {"x": 5, "y": 5, "likelihood": 1}.items():
        table["net", "single", "feeder", coord] = value
    clip, notes = one(table)
    assert (clip.bodies, clip.frames[0]) == (("ana", "ben"), 30)
    assert 'unique body parts were left out: "feeder"' in notes
    assert '"cy" was left out' in notes
    assert "Only frames 30 to 119 of 0 to 119" in notes


def test_a_correction_takes_the_place_of_a_prediction_and_no_track_is_guessed():
    table = sleap(poses())
    placed = table[30:31].assign(**{name: np.nan for name in table if name.endswith("score")})
    table.loc[30, table.columns.str.endswith(".x")] += 5
    clip, notes = one(pd.concat([table, placed, table[:1].assign(track=None)]))
    assert error_of(clip) < 1e-6
    assert "no track: 4 points" in notes


def test_each_video_is_a_clip_and_a_trackers_own_names_draw_a_warning():
    numbered = ("individual1", "individual2", "cy")
    for day in ("mon", "tue"):
        deeplabcut(poses(), numbered).to_csv(f"{day}DLC_resnet50_miceJan4shuffle1_200_el.csv")
    videos = [sleap(poses()).assign(video_path=rf"C:\videos\{each}.mp4") for each in ("am", "pm")]
    pd.concat(videos).to_csv("wed.analysis.csv", index=False)
    found, notes = read(".", FIELD)
    assert list(found) == ["mon", "tue", "wed/am", "wed/pm"]
    assert notes.startswith('The names "individual1", "individual2" are a tracker\'s own')
    deeplabcut(poses()).to_csv("monDLC_resnet50_miceJan4shuffle1_200_el_filtered.csv")
    with pytest.raises(st.InputError, match='both hold the clip "mon"'):
        clips.read_clips(".", FIELD)


def spoiled(table):
    table = table.astype(object)
    table.iloc[3, 1] = "oops"
    return table


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (deeplabcut(poses()[:, :1], ["a"]).droplevel(1, axis=1), "file for one animal"),
        (spoiled(deeplabcut(poses())), 'line 8, column "ana nose y": "oops"'),
        (deeplabcut(poses()).iloc[:, 1:], 'no column "ana nose x"'),
        (deeplabcut(poses()).rename_axis(columns={"individuals": "mice"}), "rows under"),
        (deeplabcut(poses())[:0], "no rows"),
        (by_picture(poses()).drop(columns="likelihood", level=3), "labelled for training"),
        (sleap(poses()).assign(track=""), "Run SLEAP's tracker"),
        (pd.concat([sleap(poses())] * 2), "line 362, .* two instances in frame"),
        (sleap(poses()).query("track == 'ana'"), 'at least two agents, and has 1 \\("ana"'),
    ],
)
def test_a_file_that_cannot_be_read_is_refused_with_its_cause(table, message):
    table.to_csv("video.csv")
    with pytest.raises(st.InputError, match=message):
        clips.read_clips("video.csv", FIELD)


def test_the_command_takes_files_and_a_confidence_and_needs_no_arena(monkeypatch):
    values = poses()[:, :2]
    values[9, 0, 0, 2] = 0.7
    for day in ("mon", "tue"):
        deeplabcut(values, NAMES[:2]).to_csv(f"{day}.csv")
    line = "socialtom motion mon.csv tue.csv --confidence 0.8 --no-cues --no-draw --out out"
    monkeypatch.setattr("sys.argv", line.split())
    with pytest.raises(SystemExit) as exit_, pytest.warns(st.InferenceWarning) as said:
        main()
    assert not exit_.value.code
    assert list(pd.read_csv(Path("out/relations.csv"))["clip"]) == ["mon", "tue"]
    assert "1 of 960 points had a confidence below 0.8" in str(said[0].message)


@pytest.mark.slow
def test_a_simulated_clip_is_read_through_a_trackers_mistakes(run_experiment):
    found = pd.read_csv(run_experiment("noisy_trackers", "--quick") / "trackers.csv")
    assert found.read.all()
    assert found.error.max() < 8
