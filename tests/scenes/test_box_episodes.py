"""The rules can express both experiments of Wu, Sridhar and Gerstenberg (2023)."""

import json
from itertools import pairwise

import pytest

from socialtom.scenes import Scene, Trajectory

LETTERS = {(0, 0): ".", (0, -1): "U", (0, 1): "D", (-1, 0): "L", (1, 0): "R"}


def letter(start, end):
    return LETTERS[end[0] - start[0], end[1] - start[1]]


def scene_of(trial, experiment):
    start = trial["frames"][0]
    marks = {tuple(box): "x" for box in start["boxes"]}
    marks |= {tuple(start["blue"]): "a", tuple(start["red"]): "p", tuple(trial["goal"]): "S"}
    lines = []
    for y in range(5):
        bars = ["|" if [x, y] in trial["wall_right_of"] else " " for x in range(6)]
        lines.append("".join(marks.get((x, y), ".") + bars[x] for x in range(6)))
        lines.append("".join("- " if [x, y] in trial["wall_below"] else "  " for x in range(6)))
    return Scene(
        map="\n".join(lines),
        first="partner",
        time_limit=10,
        turns="simultaneous" if experiment == 1 else "alternating",
        grab="free" if experiment == 1 else "turn",
        actor={"strength": 1},
    )


def blue_move(before, after, experiment):
    move = letter(before["blue"], after["blue"])
    if before["held"] and not after["held"]:
        return "release"
    if experiment == 2 and after["held"] and not before["held"]:
        return f"grab:{letter(after['blue'], after['held'])}"
    return f"pull:{move}" if before["held"] and after["held"] == before["blue"] else move


def trajectory_of(trial, experiment):
    steps = list(pairwise(trial["frames"]))
    red, blue = (steps, steps) if experiment == 1 else (steps[::2], steps[1::2])
    return Trajectory.from_moves(
        scene_of(trial, experiment),
        actor=" ".join(blue_move(*step, experiment) for step in blue),
        partner=" ".join(letter(before["red"], after["red"]) for before, after in red),
    )


@pytest.mark.parametrize("experiment", [1, 2])
def test_every_episode_that_people_saw_is_legal_and_moves_the_boxes_as_shown(shared, experiment):
    path = shared / f"data/wu2023/model/experiments/experiment{experiment}/shown_frames.json"
    if not path.is_file():
        pytest.skip("the positions read from the published pictures are not here")
    trials = json.loads(path.read_text())
    assert len(trials) == 24
    for trial in trials:
        seen = trajectory_of(trial, experiment)
        for frame, shown in zip(seen.frames, trial["frames"], strict=True):
            assert [*frame.actor[::-1], *frame.partner[::-1]] == shown["blue"] + shown["red"]
            assert [[x, y] for y, x in frame.boxes] == shown["boxes"]
        assert Trajectory.from_moves(seen.scene, **seen.moves).states == seen.states
