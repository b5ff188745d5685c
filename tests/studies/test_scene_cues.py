import pytest

from socialtom import InputError
from socialtom.scenes import CueObserver, Scene, Trajectory, all_cues, motion_cues, route_cue

TWO = Scene(map="F # T\n. # .\n. a .\n. p .", objects={"F": "flower", "T": "tree"})


def seen(scene, actor="", partner=""):
    scene = Scene(map=scene) if isinstance(scene, str) else scene
    return Trajectory.from_moves(scene, actor=actor, partner=partner)


def test_the_ten_cues_are_those_worked_out_by_hand():
    assert motion_cues(seen(TWO, ". L", "R .")).iloc[2].to_dict() == {
        "actor moved": 1,
        "change in actor moved": 1,
        "actor to flower": 2,
        "change in actor to flower": -1,
        "actor to tree": 4,
        "change in actor to tree": 1,
        "between agents": 3,
        "change in between agents": 1,
        "partner to flower": 5,
        "partner to tree": 3,
    }


def test_no_cue_looks_ahead():
    whole = seen(TWO, "L R R U", "R . L L")
    for step in range(5):
        start = Trajectory(TWO, whole.states[: step + 1])
        assert list(all_cues(start).iloc[-1]) == pytest.approx(list(all_cues(whole).iloc[step]))


@pytest.mark.parametrize(
    ("drawn", "actor", "partner", "expected"),
    [
        ("# a #\n# o #\np . G", "D", "", -1),  # plugs the way
        ("# a #\np o G\n# . #", "D", "", 1),  # clears it
        ("a p . G", "R", "R", 1),  # pushes it on
        (". p a G", "L", "L", -1),  # pushes it back
        ("a p . G", ". R", "R", 0),  # follows it, and its own step is no help
    ],
)
def test_the_route_cue_is_the_sign_of_what_the_actor_did(drawn, actor, partner, expected):
    assert route_cue(seen(drawn, actor, partner)).route.iloc[-1] == expected


def test_the_route_cue_follows_the_object_that_the_partner_heads_for():
    drawn = "# # # # a # #\n# # # # o # #\nF . p . . . T"
    assert route_cue(seen(drawn, "D", "R")).route.iloc[-1] == -1
    assert route_cue(seen(drawn, "D", "L")).route.iloc[-1] == 0


def test_a_cue_observer_learns_to_tell_goals_apart_in_new_episodes():
    training = [seen(TWO, "L U U"), seen(TWO, "R U U")]
    observer = CueObserver.train(training * 5, ["flower", "tree"] * 5)
    chances = observer.goal(seen(TWO, ". R U"))
    assert chances.tree[0] == pytest.approx(0.5, abs=0.01)
    assert chances.tree[3] > 0.9
    with pytest.raises(InputError, match="2 trajectories and 1 goals"):
        CueObserver.train(training, ["flower"])
