"""Planning over only the states near an episode, against the exact planner."""

import numpy as np
import pandas as pd
import pytest

from socialtom import InferenceWarning, InputError, progress
from socialtom.games.joint import ACTOR
from socialtom.games.minds import Motive
from socialtom.games.social import actor_plan, partner_log_policy
from socialtom.planning import solver
from socialtom.scenes import Scene, Trajectory, counterfactual, infer_goal, play, tabulate
from socialtom.scenes.envelope import tables_around
from socialtom.scenes.scene import ABSENT
from socialtom.scenes.tables import search, starts, with_rewards
from socialtom.scenes.trials import Trial, posterior_of, unrest

DOOR = Scene(map="p . # . . F\n. . o . . .\n. . . . . .\na . # . . T", partner={"fails": 0.3})
MOVES = {"actor": "U U R R", "partner": ". . . D"}
SMALL = 260_000  # the part has three quarters of these transitions, and the whole has 350,000


def test_the_posterior_is_within_two_hundredths_of_the_exact_one():
    scene = DOOR
    exact = infer_goal(Trajectory.from_moves(scene, **MOVES))
    rough = infer_goal(Trajectory.from_moves(scene.replace(max_transitions=SMALL), **MOVES))
    assert exact.approximation is None
    assert rough.approximation.change <= 0.02
    assert rough.approximation.n_states < 0.7 * tabulate(scene).transitions.n_states
    for part in "goal", "rho", "partner_goal":
        np.testing.assert_allclose(getattr(rough, part), getattr(exact, part), atol=0.02)


def test_a_long_plan_to_bar_the_partner_is_found_in_a_small_part_of_the_map():
    # To enjoy T, the actor must first push the boulder round a corner onto F, or the scene ends.
    rows = ["p . . . . . F", "# # # # # . .", ". . . . . . .", "a o . . . . .", ". . . . . . ."]
    scene = Scene(map="\n".join([*rows, "T . . . . . ."]), partner={"fails": 0.6, "goals": ["F"]})
    start, wanting = Trajectory.from_moves(scene).states, [Motive(goal="T", reward=1.5, reach=2.5)]
    whole, part = tabulate(scene), tables_around(scene.replace(max_transitions=400_000), start)
    exact, rough = (
        actor_plan(tables, 0, wanting).q_values(tables.transitions.index(start))
        for tables in (whole, part)
    )
    assert exact.max() > 50 and part.transitions.n_states < whole.transitions.n_states / 4
    np.testing.assert_allclose(rough, exact, rtol=0.005)


def test_a_narrow_envelope_does_not_make_a_random_actor_seem_bent_on_what_lies_along_it():
    # Four moves right would bury F. Held to that row, the actor would soon make them, and the
    # partner would hurry: its two good moves would have a chance of 0.83.
    rows = ["a . o . . F", ". . . . . .", ". . . . . .", "p . . . . ."]
    scene = Scene(map="\n".join(rows), partner={"fails": 0.5, "beta": 0.5})
    row = np.array([(cell, ABSENT, 0, 0, max(cell + 1, 2)) for cell in range(5)], np.int32)
    part = with_rewards(scene, search(scene, starts(scene), 999, 999, envelope=row))
    exact, rough = (np.exp(partner_log_policy(each, 0)[0]) for each in (tabulate(scene), part))
    np.testing.assert_allclose(rough, exact, atol=0.03)
    assert part.transitions.allowed[ACTOR][0].tolist() == [True, True, False, True, True]


def test_an_actor_never_steps_out_of_the_part_that_it_plays_in():
    part = tables_around(DOOR.replace(max_transitions=10_000), Trajectory.from_moves(DOOR).states)
    assert (part.transitions.states[:, ACTOR] == ABSENT).any()
    for seed, minds in enumerate([{}, {"theta": 1}, {"knows_goal": False}, {"partner_level": 2}]):
        seen = play(part, rho=-0.5, beta=0.01, partner_goal="T", steps=30, seed=seed, **minds)
        assert len({state[ACTOR] for state in seen.states} - {ABSENT}) > 2
        assert ABSENT not in [state[ACTOR] for state in seen.states]


def test_planning_has_not_settled_while_values_rise_under_a_steady_posterior():
    def trial(best):
        return Trial(np.array([[[best, 0.0, -np.inf]]]), np.zeros((2, 1, 1)), {})

    before, latest = [trial(20.0), trial(20.0)], [trial(20.0), trial(23.0)]
    np.testing.assert_array_equal(posterior_of(before), posterior_of(latest))
    assert (unrest(before, latest) > 1).tolist() == [False, True]


def test_every_plan_of_the_stated_length_is_held_and_not_every_longer_one():
    seen, whole = Trajectory.from_moves(DOOR, **MOVES), tabulate(DOOR).transitions
    part = tables_around(DOOR.replace(max_transitions=SMALL // 2), seen.states)
    held = {(state[0], state[4]) for state in part.transitions.states.tolist()}
    near = whole.index(seen.states)
    for moves in range(1, part.approximation.moves + 2):
        near = np.unique(np.concatenate([whole.successor[whole.entries(k)] for k in near]))
        needed = {(state[0], state[4]) for state in whole.states[near].tolist()}
        assert (needed <= held) == (moves <= part.approximation.moves)


def test_where_an_actor_stands_never_decides_whether_a_strong_partner_may_push():
    scene = DOOR.replace(partner={"strength": 2}, max_transitions=SMALL // 2)
    states = tables_around(scene, Trajectory.from_moves(scene, **MOVES).states).transitions.states
    cells = [set(states[states[:, 4] == boulder, 0]) for boulder in np.unique(states[:, 4])]
    assert 3 < len(cells) < 22 and min(map(len, cells)) >= 20  # of the 21 that are free


def test_too_small_a_part_brings_a_warning():
    with pytest.warns(InferenceWarning, match="raise the scene's max_transitions"):
        infer_goal(Trajectory.from_moves(DOOR.replace(max_transitions=10_000), **MOVES))


def test_rounds_with_no_room_to_try_anything_are_not_taken_to_have_settled():
    rows = ["F . . # . . . .", ". # . # . # # .", ". # . . . . # .", ". # # # o . . ."]
    rows += [". . . # . # . T", "# # . . . # . .", "p . . # a . . ."]
    maze = Scene(map="\n".join(rows), partner={"fails": 0.3}, max_transitions=140_000)
    with pytest.warns(InferenceWarning, match="too few to check"):
        infer_goal(Trajectory.from_moves(maze, actor=". U L L", partner=". . R R"))


def test_an_actor_plays_on_past_the_edge_of_its_first_plan():
    rows = ["a . . . . . . . . . . T", ". o . . . . . . . . . .", "# # # # # # # # # # # #"]
    scene = Scene(map="\n".join([*rows, "p # # # # # # # # # # F"]), max_transitions=10_000)
    seen = play(scene.replace(time_limit=14), goal="T", partner_goal="F", deliberate=True)
    assert seen.frames[-1].actor == (0, 11) and counterfactual(seen, partner_goal="F") == 0


def test_an_impossible_step_in_a_large_scene_is_named():
    scene = DOOR.replace(max_transitions=10_000)
    start = Trajectory.from_moves(scene).states[0]
    with pytest.raises(InputError, match="step 1"):
        infer_goal(Trajectory(scene, [start, (10**6, *start[1:])]))
    with pytest.raises(InputError, match="step 0"):
        infer_goal(Trajectory(scene, [(10**6, *start[1:])]))


@pytest.mark.slow
def test_blocks_of_hypotheses_give_the_values_of_one_at_a_time(monkeypatch):
    from socialtom.games.social import actor_side

    side = actor_side(tabulate(DOOR.replace(map="p . # F\n. x . .\na . . T")), 0)
    weights = np.column_stack([np.ones((11, 2)), np.linspace(-1, 1, 11)])
    one_by_one = side.best_response(weights, cache=False).values
    monkeypatch.setattr(solver, "_LARGE_COMPONENT", 1)
    monkeypatch.setattr(solver, "solve_components", None)
    np.testing.assert_allclose(
        side.best_response(weights, cache=False).values, one_by_one, atol=2e-6
    )


def test_progress_is_shown_only_when_planning_is_long(monkeypatch, capsys):
    seen = Trajectory.from_moves(Scene(map="A a p . B"), partner="R")
    for patience, shown in (1e9, False), (0.0, True):
        monkeypatch.setattr(progress, "PATIENCE", patience)
        infer_goal(seen)
        assert ("planning for each motive" in capsys.readouterr().err) == shown


@pytest.mark.slow
def test_the_benchmarks_and_the_climber_run(run_experiment):
    out = run_experiment("benchmarks/large_maps", "--quick")
    assert (pd.read_csv(out / "sizes.csv").moves >= 2).all()
    assert pd.read_csv(
        run_experiment("benchmarks/beliefs", "--quick") / "timings.csv"
    ).converged.all()
    assert len(pd.read_csv(run_experiment("climber", "--quick") / "accuracy.csv"))
