"""Two actors and a partner: the rules, inference against brute force, and lasting characters."""

from itertools import product

import numpy as np
import pytest

from socialtom import InputError, scenes
from socialtom.scenes import Scene, Trajectory, infer_characters, infer_goal, play
from socialtom.scenes.steps import steps_of_three
from socialtom.scenes.tables import starts

HILL = Scene(map="# . . . . .\na p . . . S\n# . . b . .", partner={"fails": 0.5})
TWO = {"rho": [-1, 1]}


def cells(seen):
    last = seen.frames[-1]
    return last.actor[1], last.second[1], last.partner[1]


def test_the_second_actor_moves_after_the_first_and_pushes_like_it():
    row = Scene(map="a p . b . S")
    seen = Trajectory.from_moves(row, actor="R .", second=". .", partner="R .")
    assert cells(seen) == (1, 3, 2)
    undone = Trajectory.from_moves(Scene(map=". . p b . S\n. . a . . ."), second="L", partner="L")
    assert cells(undone) == (2, 2, 1)
    assert undone.moves == {"actor": ".", "second": "L", "partner": "L"}
    with pytest.raises(InputError, match=r"step 1: the second actor, at \(0, 3\), cannot"):
        Trajectory.from_moves(row, actor="R", second="L", partner="R")


def test_only_a_stronger_actor_pushes_the_other():
    moves = {"actor": "R", "second": "R"}
    strong = Scene(map="a b . p S", actor={"strength": 3}, second={"strength": 2})
    state = tuple(starts(strong)[0])
    for scene, pushes in (strong, True), (Scene(map="a b . p S"), False):
        ways = steps_of_three(scene, state)
        after = ways.states[(ways.actions == (4, 0, 0)).all(axis=1)]
        assert scene.frame(after[0]).second == (0, 1 + pushes)
    assert cells(Trajectory.from_moves(strong, **moves)) == (1, 2, 3)


def test_either_actor_moves_a_box_unless_both_hold_it():
    scene = Scene(map=". a x b .\np . . . S")
    pulled = Trajectory.from_moves(scene, second="grab R")
    assert pulled.frames[-1].boxes == ((0, 3),) == (pulled.frames[-1].second_held,)
    with pytest.raises(InputError, match="no box can follow"):
        Trajectory.from_moves(scene, actor="grab", second="grab R")


@pytest.mark.parametrize("changes", [{}, {"first": "partner"}, {"turns": "alternating"}])
def test_chances_sum_to_one_and_played_moves_read_back(changes):
    scene = HILL.replace(second={"fails": 0.3}, **changes)
    seen = play(scene, rho=1, second={"rho": -1}, steps=6, seed=2)
    assert Trajectory.from_moves(scene, **seen.moves).states == seen.states
    ways = steps_of_three(scene, seen.states[1])
    _, which = np.unique(ways.actions, axis=0, return_inverse=True)
    np.testing.assert_allclose(np.bincount(which.ravel(), ways.probability), 1)


def test_an_actor_who_is_walled_off_changes_nothing_and_stays_unknown():
    moves = {"actor": "R R", "partner": "R+R R"}
    three = infer_goal(Trajectory.from_moves(Scene(map="a p . . . S # b"), **moves), **TWO)
    two = infer_goal(Trajectory.from_moves(Scene(map="a p . . . S # ."), **moves), **TWO)
    np.testing.assert_allclose(three.goal, two.goal, atol=1e-5)
    np.testing.assert_allclose(three.second.goal, 0.5, atol=1e-5)
    np.testing.assert_allclose(three.preference, 0.25 + two.goal.help / 2, atol=1e-5)


def test_the_likelihood_is_how_often_play_makes_the_step():
    scene = Scene(map="a p . b S\n. . . . .", partner={"fails": 0.5}, second={"fails": 0.3})
    rng = np.random.default_rng(0)
    played = [play(scene, rho=0.2, second={"rho": -0.02}, steps=1, seed=rng) for _ in range(300)]
    states, counts = np.unique([seen.states for seen in played], axis=0, return_counts=True)
    for k in np.argsort(-counts)[:3]:
        posterior = infer_goal(Trajectory(scene, states[k]), rho=[-0.02, 0.2])
        row = posterior.motives.query("rho > 0 and second_rho < 0").index[0]
        chance = 4 * np.exp(posterior.log_prob[1, 0, row] + posterior.log_evidence)
        assert abs(counts[k] / 300 - chance) < 3 * np.sqrt(chance * (1 - chance) / 300)


def test_one_who_pushes_toward_the_goal_is_preferred_to_one_who_pushes_back():
    seen = Trajectory.from_moves(HILL, actor="R D", second="R U L", partner="R R L")
    posterior = infer_goal(seen)
    assert posterior.second.goal.iloc[-1].idxmax() == "hinder"
    assert posterior.preference.iloc[0] == pytest.approx(0.5)
    assert posterior.preference.iloc[-1] > 0.8


def test_characters_match_a_sum_over_every_assignment_of_minds():
    casts = [{"actor": "A", "second": "B"}, {"actor": "B", "second": "C"}, {"second": "A"}]
    rho = [-0.1, 0.02, 0.1]
    seen = [play(HILL, rho=0.1, second={"rho": -0.1}, steps=2, seed=seed) for seed in range(3)]
    alone = [infer_goal(each, rho=rho) for each in seen]
    fits = [np.exp(each.log_prob[-1, 0] - each.log_prob[0, 0]).reshape(3, 3) for each in alone]
    prior, joint = np.array([0.5, 0.25, 0.25]), np.zeros((3, 3, 3, 3))
    for a, b, c, stranger in product(range(3), repeat=4):
        chance = prior[[a, b, c, stranger]].prod()
        joint[a, b, c, stranger] = chance * fits[0][a, b] * fits[1][b, c] * fits[2][stranger, a]
    joint /= joint.sum()
    found = infer_characters(seen, casts, rho=rho)
    np.testing.assert_allclose(found.rho("C").iloc[-1], joint.sum(axis=(0, 1, 3)))
    np.testing.assert_allclose(found.episodes[2].second.rho.iloc[-1], joint.sum(axis=(1, 2, 3)))
    pair = joint.sum(axis=(1, 3))
    expected = np.tril(pair, -1).sum() + np.trace(pair) / 2
    assert found.preference("A", "C").iloc[-1] == pytest.approx(expected)
    np.testing.assert_allclose(found.episodes[0].log_prob, alone[0].log_prob)
    np.testing.assert_allclose(found.episodes[1].rho.iloc[0], alone[0].second.rho.iloc[-1])


def test_pushing_a_partner_who_wants_nothing_shows_no_regard():
    thing = HILL.replace(partner={"goals": ["nothing"], "beta": 10})
    posterior = infer_goal(Trajectory.from_moves(thing, actor="R R", partner="R R"))
    assert posterior.intention.iloc[-1] == pytest.approx(0.5, abs=1e-3)


def test_each_actor_has_its_own_cues():
    scene = Scene(map="a . # . .\np o . . S\n# b # . .\n# . # . .", boulders=[])
    seen = Trajectory.from_moves(scene, second="U")
    assert scenes.route_cue(seen).route.iloc[-1] == 0
    assert scenes.route_cue(seen.swapped()).route.iloc[-1] == 1


def test_b_is_still_free_for_terrain():
    assert not Scene(map="a b p S", terrain={"b": 2}).has_second


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda: Scene(map="a p S", second={"fails": 0.1}), "second has no start"),
        (lambda: Scene(map="a b b p S"), "exactly one start"),
        (lambda: Trajectory.from_moves(Scene(map="a p S"), second="R"), "no second actor"),
        (lambda: play(Scene(map="a p S"), second={"rho": 1}), "no second actor"),
        (lambda: play(HILL, second={"rh": 1}), 'Did you mean "rho"'),
        (lambda: play(HILL, level=3), "two actors cannot have level 3"),
        (lambda: infer_goal(play(HILL, steps=1), theta=1), "two actors cannot have theta"),
        (lambda: scenes.tabulate(HILL), "a scene with one actor"),
        (lambda: infer_goal(Trajectory(HILL, [(999,) * 6])), "step 0"),
        (lambda: infer_characters([play(HILL, steps=1)], [{"partner": "A"}]), "no role"),
        (lambda: infer_characters([play(HILL, steps=1)], [{"actor": "A"}]).rho("B"), "no char"),
    ],
)
def test_what_two_actors_cannot_do_is_refused_with_its_cause(act, message):
    with pytest.raises(InputError, match=message):
        act()
