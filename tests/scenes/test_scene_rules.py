import re

import numpy as np
import pytest

from socialtom import InputError
from socialtom.files.settings import check
from socialtom.games.minds import Motive
from socialtom.games.social import actor_plan
from socialtom.scenes import Scene, Trajectory, play, tabulate
from socialtom.scenes import tables as scene_tables
from socialtom.scenes.tables import estimate_states


def outcomes(scene, actor, partner):
    """Each frame that can follow the start, with its chance and what it pays the two agents."""
    tables = tabulate(scene)
    transitions = tables.transitions
    wanted = [
        names.index(name)
        for names, name in zip(transitions.action_names, (actor, partner), strict=True)
    ]
    return [
        (
            scene.frame(transitions.states[transitions.successor[entry]]),
            transitions.probability[entry],
            (tables.actor_reward[0, entry], tables.partner_reward[0, entry]),
        )
        for entry in range(transitions.entry_start[1])
        if transitions.action[:, entry].tolist() == wanted
    ]


def last_frame(text, actor="", partner="", **settings):
    return Trajectory.from_moves(Scene(map=text, **settings), actor=actor, partner=partner).frames[
        -1
    ]


def test_walls_between_cells_lengthen_the_way_round():
    scene = Scene(map="a p|A\n  -\n. . .")
    assert scene.grid.distances((0, 2)).tolist() == [[4, 5, 0], [3, 2, 1]]


def test_a_route_weighs_terrain_and_counts_more_while_it_is_closed():
    def route(text):
        scene = Scene(map=text, terrain={"~": 2.5})
        return tabulate(scene).route[0, 0]

    assert route("p~A\n..a") == 3.5
    assert route("p~~A\n...a") == 5
    assert route("poA\n##a") == 2 + 10


def test_a_stronger_agent_pushes_and_a_weaker_one_does_not():
    ((frame, _, _),) = outcomes(Scene(map="ap.A"), "right", "left")
    assert (frame.actor, frame.partner) == ((0, 1), (0, 2))
    ((frame, _, _),) = outcomes(Scene(map="ao.\npoA"), "right", "right")
    assert (frame.boulders, frame.partner) == (((0, 2), (1, 1)), (1, 0))
    ((frame, _, _),) = outcomes(Scene(map="aop.A"), "right", "stay")
    assert frame.actor == (0, 0)


def test_whoever_moves_first_takes_a_contested_cell():
    for first, cells in ("actor", [(0, 1), (0, 2)]), ("partner", [(0, 0), (0, 1)]):
        scene = Scene(map="a.pA", first=first, actor={"strength": 1})
        ((frame, _, _),) = outcomes(scene, "right", "left")
        assert [frame.actor, frame.partner] == cells


def test_both_agents_fail_independently_and_pay_for_terrain_only_on_entering():
    scene = Scene(map="a~\npA", terrain={"~": 4}, actor={"fails": 0.1}, partner={"fails": 0.4})
    found = {
        (f.actor[1], f.partner[1]): (p, *pay) for f, p, pay in outcomes(scene, "right", "right")
    }
    assert found == {
        (1, 1): pytest.approx((0.54, -1, 9)),
        (1, 0): pytest.approx((0.36, -1, -1)),
        (0, 1): pytest.approx((0.06, -0.25, 9)),
        (0, 0): pytest.approx((0.04, -0.25, -1)),
    }


def test_lateness_pushing_and_nearness_are_priced_as_set():
    late = Scene(map="ao.#\np..A", time_limit=1, actor={"push_cost": 2}, partner={"late_cost": 3})
    assert outcomes(late, "right", "right")[0][2] == (-2, -1 - 3 * 2)
    near = Scene(map="ap.A", partner={"reward": 2, "reach": 2.5, "stay_cost": 0.1})
    assert outcomes(near, "stay", "stay")[0][2] == pytest.approx((0, 2 * (1 - 2 / 2.5) - 0.1))
    assert not tabulate(near).over.any()


def test_a_held_box_is_pushed_and_pulled_and_stays_when_released():
    assert last_frame(".ax.\np..A", "grab R").boxes == ((0, 3),)
    assert last_frame(".ax.\np..A", "grab L").held == (0, 1)
    frame = last_frame("..ax\np..A", "pull:L release L", grab="free")
    assert (frame.actor, frame.boxes, frame.held) == ((0, 0), ((0, 2),), None)
    assert last_frame("ax.p\n...A", "grab D", drag_sideways=True).boxes == ((1, 1),)


def test_alternating_turns_charge_and_discount_by_the_round():
    settings = {"map": "a#p..A", "discount": 0.9, "partner": {"beta": 50}}

    together, in_turn = (
        actor_plan(tabulate(Scene(**settings, turns=turns, first="partner")), 0, [Motive(rho=1)])
        for turns in ("simultaneous", "alternating")
    )
    assert together.values[0, 0] == pytest.approx(-1 - 0.9 + 0.81 * 9, abs=1e-5)
    assert in_turn.values[0, 0] == pytest.approx(together.values[0, 0], abs=1e-5)


@pytest.mark.parametrize("turns", ["simultaneous", "alternating"])
@pytest.mark.parametrize("grab", ["turn", "free"])
def test_any_played_trajectory_is_read_back_from_its_moves(turns, grab):
    scene = Scene(map=".x..\n.ap.\n.xoA", turns=turns, grab=grab, time_limit=6, partner={"beta": 0})
    for seed in range(25):
        seen = play(scene, beta=0, seed=seed)
        assert Trajectory.from_moves(scene, **seen.moves).states == seen.states


def test_moves_may_be_run_together_or_repeated():
    assert last_frame("a...\np..A", "R2.r", "RR").actor == (0, 3)


@pytest.mark.parametrize(
    ("actor", "partner", "message"),
    [
        ("U", "", 'step 1: the actor, at (0, 0), cannot make the move "U": a wall'),
        ("R", "", 'step 1: the actor, at (0, 0), cannot make the move "R": a box is in the way'),
        ("", "R U", 'step 2: the partner, at (1, 1), cannot make the move "U": a box'),
        ("", ". U", 'step 2: the partner, at (1, 0), cannot make the move "U": the actor'),
        ("grab D", "R", 'step 2: the actor, at (0, 0), cannot make the move "D": no box can'),
        ("release", "", "it holds nothing"),
        (
            "",
            "R R R L",
            "step 4: the partner has a move left, but the partner has reached its goal",
        ),
        (".6", "", "step 6: the actor has a move left, but the time limit has passed"),
        ("north", "", 'actor, move 1: cannot read "north"'),
        ("", "grab", "only an actor handles boxes"),
        (".99999", "", "more moves than the limit"),
    ],
)
def test_an_impossible_move_is_reported_with_its_step_and_agent(actor, partner, message):
    with pytest.raises(InputError, match=re.escape(message)):
        last_frame("ax..\np..A", actor, partner, time_limit=5)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"map": "ap.\n.A"}, "map: line 2 has 2 cells, and the first row has 3"),
        ({"map": "ap?A"}, 'unknown symbol "?" at (0, 2)'),
        ({"map": "a.A"}, "the partner has no start"),
        ({"map": "ap."}, "the partner needs a goal"),
        ({"map": " "}, "there are no cells"),
        ({"map": "a p A\n -"}, "is not under any cell"),
        ({"map": "apA" + "." * 2500}, "more cells than the limit"),
        ({"map": "apA", "boxes": [[0, 1]]}, "is already taken by the partner"),
        ({"map": "apA", "boulders": [[-1, 0]]}, "is off the map"),
        ({"map": "apA", "objects": {"A": "tree"}, "partner": {"goals": ["tre"]}}, 'mean "tree"'),
        ({"map": "apAB", "objects": {"A": "B"}}, "each needs its own name"),
        ({"map": "apA", "discount": 1}, "needs a time_limit"),
        ({"map": "apA", "partner": {"fails": 1}}, "partner.fails"),
    ],
)
def test_a_bad_scene_is_refused_with_its_place_and_cause(settings, message):
    with pytest.raises(InputError, match=re.escape(message)):
        check(Scene, settings, "scene.toml")


def test_a_scene_round_trips_through_json():
    scene = Scene(map="a~x\np.A", terrain={"~": 2}, boulders=[(1, 1)], partner={"goals": ["A"]})
    assert Scene.model_validate_json(scene.model_dump_json()) == scene


@pytest.mark.parametrize("settings", [{}, {"time_limit": 8}, {"turns": "alternating"}])
def test_the_estimate_of_size_is_within_a_factor_of_two(settings):
    scene = Scene(map="p...#\n.ox..\na...A", **settings)
    assert 0.5 < estimate_states(scene) / tabulate(scene).transitions.n_states < 2


@pytest.mark.parametrize("anywhere", [[], ["boulders"]])
def test_a_huge_scene_is_refused_before_its_joint_states_are_searched(monkeypatch, anywhere):
    searched, search = [], scene_tables.search
    monkeypatch.setattr(
        scene_tables, "search", lambda *given: searched.append(given[1]) or search(*given)
    )
    rows = ["ap" + "." * 17 + "A", *["." * 20] * 8, ".o.o.o.o" + "." * 12, "." * 20]
    with pytest.raises(InputError, match=r"the limit is 1,000,000 states.*take out a boulder"):
        tabulate(Scene(map="\n".join(rows), anywhere=anywhere))
    assert all(np.all(begun[:, 1] == -1) for begun in searched)


def test_agents_who_are_not_solid_share_a_cell_but_no_box_lands_on_either():
    with pytest.raises(InputError, match="in the way"):
        last_frame("p a . A", partner="R")
    assert last_frame("p a . A", partner="R R", solid=False).partner == (0, 2)
    walked = last_frame("a p . A", actor="R", solid=False)
    assert walked.actor == walked.partner == (0, 1)  # and the partner was not pushed

    scene = Scene(map="p a x .\n. . . A", solid=False, time_limit=5)
    frames = list(map(scene.frame, tabulate(scene).transitions.states))
    assert any(frame.actor == frame.partner and frame.held for frame in frames)
    assert not any({frame.actor, frame.partner} & {*frame.boxes} for frame in frames)
