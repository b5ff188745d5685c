import numpy as np
import pytest
from PIL import Image, ImageSequence

from socialtom import InputError, style
from socialtom.scenes import Scene, Trajectory, animate_scene, draw_scene, infer_goal, plot_goals
from socialtom.scenes.drawing import tracks
from socialtom.scenes.looks import looks_of

SCENE = Scene(map="p . . . G\na o . . .", objects={"G": r"$\nosuch$"})
SEEN = Trajectory.from_moves(SCENE, actor="R R .", partner="R R R")
YELLOW, BLUE = (0xF0, 0xD8, 0x42), (0x00, 0x72, 0xB2)


def where(image, colour):
    """The `(x, y)` of each pixel near `colour`."""
    near = np.abs(np.asarray(image)[..., :3].astype(int) - colour).max(axis=2) < 16
    return np.argwhere(near)[:, ::-1]


@pytest.mark.parametrize("step", [0, 2, None])
def test_a_still_shows_the_partner_on_its_cell(step):
    ax = draw_scene(SEEN, step)
    ax.figure.canvas.draw()
    image = np.asarray(ax.figure.canvas.buffer_rgba())
    x, y = where(image, YELLOW).mean(axis=0)
    found = ax.transData.inverted().transform((x, len(image) - y))
    assert found == pytest.approx((3 if step is None else step, 0), abs=0.1)


def test_a_boulder_keeps_its_identity_when_it_passes_another_in_reading_order():
    scene = Scene(map="a . G\no . .\n. o p\n. . .")
    moved = tracks(Trajectory.from_moves(scene, actor="D D").frames)
    assert [track.tolist() for _, track in moved[:2]] == [[[1, 0], [2, 0], [3, 0]], [[2, 1]] * 3]


def test_a_star_has_five_points_and_a_name_decides_a_look():
    looks = looks_of(["star", "Red star", "flower", *"ABCDEF"])
    points = looks["star"].outline(0, 0)
    radii = np.hypot(*(points - points.mean(axis=0)).T)
    assert len(radii) == 10 and (radii[::2] > 2 * radii[1::2]).all()
    assert looks["star"] == looks_of(["star"])["star"] != looks["Red star"]
    assert looks["Red star"].shape == "star"
    assert len({look.shape for look in looks.values()}) == 8


def test_a_partner_who_wants_nothing_is_not_drawn_as_the_agent():
    figure = draw_scene(Scene(map="p . a G", partner={"goals": ["nothing"]}), key=True).figure
    figure.canvas.draw()
    assert not len(where(figure.canvas.buffer_rgba(), YELLOW))


def test_a_stimulus_moves_on_time_stops_at_its_probe_and_shows_no_belief(tmp_path):
    path = animate_scene(SEEN, tmp_path / "a.gif", step=2, seconds_per_step=0.37, loop=False)
    with Image.open(path) as gif:
        assert "loop" not in gif.info
        frames = [(f.convert("RGB"), f.info["duration"]) for f in ImageSequence.Iterator(gif)]
    assert sum(duration for _, duration in frames) == (2 + 2 + 4) * 370
    xs = [where(image, YELLOW)[:, 0].mean() for image, _ in frames]
    assert (np.diff(xs) > 0).all()
    assert xs[-1] / frames[0][0].width == pytest.approx(0.5, abs=0.02)
    assert not len(where(frames[-1][0], BLUE))


def test_the_posterior_unfolds_beside_the_scene(tmp_path):
    posterior = infer_goal(SEEN, rho=[-1, 1])
    assert list(plot_goals(posterior).lines[1].get_ydata()) == list(posterior.goal.help)
    with Image.open(animate_scene(SEEN, tmp_path / "a.gif", posterior)) as gif:
        drawn = [len(where(f.convert("RGB"), BLUE)) for f in ImageSequence.Iterator(gif)]
    assert drawn[0] < drawn[len(drawn) // 2] < drawn[-1]


def test_a_scene_saves_as_vectors_with_its_names_as_text(tmp_path):
    assert style.save(draw_scene(SCENE), tmp_path / "a.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"path": "a.mp4"}, r"must end in \.gif"),
        ({"step": 4}, "from 0 to 3"),
        ({"path": "no/a.gif", "step": 0}, "cannot be written"),
    ],
)
def test_an_impossible_animation_is_refused(tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=message):
        animate_scene(SEEN, **{"path": "a.gif"} | options)
    assert not list(tmp_path.iterdir())
