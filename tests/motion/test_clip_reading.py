"""Clips of many agents, from several files, and without an arena."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import socialtom as st
from socialtom import clips

CORNERS = [(0, 0), (100, 0), (100, 100), (0, 100)]
ROOM = clips.Arena([(CORNERS[k - 1], CORNERS[k]) for k in range(4)])


def walkers(names="abc", frames=41, **columns):
    """Each goes from x = 10 to 90 in a lane of its own: y = 20, 30 and so on."""
    frame, lane = np.indices((frames, len(names))).reshape(2, -1)
    rows = {"frame": frame, "body": np.array(list(names))[lane], "kind": "agent"}
    return pd.DataFrame(
        rows | {"x": 10 + 80 * frame / (frames - 1), "y": 20.0 + 10 * lane} | columns
    )


def read(*given, **options):
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        found = clips.read_clips(*given, **options)
    assert {each.category for each in said} <= {st.InferenceWarning}
    return found, [str(each.message) for each in said]


def jump(table, body="b"):
    return table.assign(y=table.y + 900 * ((table.body == body) & (table.frame == 7)))


def gap(table, body="b"):
    return table[(table.body != body) | ~table.frame.between(5, 35)]


def never(table, body="b"):
    return table.assign(x=table.x.mask(table.body == body))


def once(table, body="b"):
    return table[(table.body != body) | (table.frame == 3)]


def test_agents_come_first_and_are_written_back():
    table = walkers("xabc").assign(kind=lambda t: np.where(t.body == "x", "object", "agent"))
    clip = clips.read_clips(table, ROOM)["clip"]
    assert (clip.agents, clip.bodies) == (("a", "b", "c"), ("a", "b", "c", "x"))
    assert clip.xy[0].tolist() == [[10, 30], [10, 40], [10, 50], [10, 20]]
    again = clips.read_clips(*clips.clip_tables([clip]))["clip"]
    assert again.agents == clip.agents
    assert np.array_equal(again.xy, clip.xy)


@pytest.mark.parametrize(
    ("spoil", "why"),
    [
        (jump, 'row 23: "b" jumps'),
        (gap, '"b" has no position after'),
        (never, "in any frame"),
        (once, "one frame only"),
    ],
)
def test_an_agent_that_cannot_be_followed_is_left_out_while_two_remain(spoil, why):
    found, (note,) = read(spoil(walkers()), ROOM)
    assert found["clip"].agents == ("a", "c")
    assert found["clip"].xy[7].tolist() == [[24, 20], [24, 40]]
    assert note.startswith('DataFrame: clip "clip": "b" was left out: ')
    assert why in note
    with pytest.raises(st.InputError, match=r'Nor could "[bc]" be followed'):
        clips.read_clips(spoil(spoil(walkers()), "c"), ROOM)


def test_an_object_that_cannot_be_followed_is_not_left_out():
    table = gap(walkers("abcd")).assign(kind=lambda t: np.where(t.body == "b", "object", "agent"))
    with pytest.raises(st.InputError, match='"b" has no position'):
        clips.read_clips(table, ROOM)


def test_too_many_agents_or_pairs_times_frames_are_refused():
    names = [f"m{k}" for k in range(51)]
    with pytest.raises(st.InputError, match="agents is 51; the limit is 50"):
        clips.read_clips(walkers(names, 3), ROOM)
    few = pd.concat([walkers(names[:50], 2), walkers(names[:1], 1633)[2:]])
    with pytest.raises(st.InputError, match="1,633 frames is 2,000,425; the limit is 2,000,000"):
        clips.read_clips(few, ROOM)


def test_a_skipped_clip_is_named_once_with_its_file(tmp_path):
    long = walkers("ab", 12000, clip="long", x=50 + 40 * np.sin(np.arange(24000) // 2 / 1.5))
    tables = [walkers("ab", clip="good"), jump(walkers("ab", clip="bad")), long]
    pd.concat(tables).to_csv(path := tmp_path / "tracks.csv", index=False)
    found, notes = read(path, ROOM)
    assert list(found) == ["good"]
    assert notes[0].startswith(f'{path}: clip "bad" was skipped: line 99: "b" jumps by 900')
    assert notes[1].startswith(f'{path}: clip "long" was skipped: lasts as long as 1000 crossings')
    assert [note.count("tracks.csv") for note in notes] == [1, 1]


def test_a_folder_is_a_clip_for_each_file_but_the_arena(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    walkers("ab").to_csv("monday.csv", index=False)
    walkers("bc").to_csv("tuesday.csv", index=False)
    Path("weights.csv").write_text("mouse,grams\na,21\n")
    clips.clip_tables(clips.read_clips(walkers(), ROOM).values())[1].drop(columns="clip").to_csv(
        "arena.csv", index=False
    )
    found, (note,) = read(".", "arena.csv")
    assert {name: clip.agents for name, clip in found.items()} == {
        "monday": ("a", "b"),
        "tuesday": ("b", "c"),
    }
    assert note.startswith('weights.csv: has no column "frame"')
    assert note.endswith("The file was skipped.")
    with pytest.raises(st.InputError, match='table 1 and table 2 both hold the clip "one"'):
        clips.read_clips([walkers(clip="one")] * 2, ROOM)


def test_the_default_arena_is_the_box_around_the_tracks_that_are_read():
    tables = [walkers("ab", clip="two"), jump(walkers("abc", clip="three"))]
    tables.append(jump(walkers("ab", clip="bad")))
    found, notes = read(pd.concat(tables).assign(radius=2))
    assert list(found) == ["two", "three"]
    for clip in found.values():
        assert set(clip.arena.points) == {8 + 18j, 92 + 18j, 92 + 42j, 8 + 42j}
    assert len(notes) == 3
    assert notes[-1].startswith("No arena was given")
    with pytest.raises(st.InputError, match="no two positions differ"):
        clips.read_clips(walkers(x=1, y=1))
