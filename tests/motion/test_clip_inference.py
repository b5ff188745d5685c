"""The observer of clips, on tracks drawn by hand and on simulated ones."""

import itertools
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import i0

import socialtom as st
from socialtom import clips
from socialtom.clips import likelihood
from socialtom.clips.policy import log_choice, log_direction, switching
from socialtom.clips.routes import plan_routes, route

ROOM = [((0, 0), (20, 0)), ((20, 0), (20, 20)), ((20, 20), (0, 20)), ((0, 20), (0, 0))]
MARKS = {"nw": (2.5, 17.5), "ne": (17.5, 17.5), "se": (17.5, 2.5), "sw": (2.5, 2.5)}


def drawn(last, **bodies):
    """Each body goes in straight lines through its (frame, x, y), and then rests."""
    frames = np.arange(last + 1.0)
    xy = [[np.interp(frames, *np.array(b).T[[0, k]]) for k in (1, 2)] for b in bodies.values()]
    radii = np.full(len(bodies), 0.8)
    arena = clips.Arena(ROOM, MARKS)
    return clips.Clip("drawn", arena, tuple(bodies), radii, frames, np.transpose(xy, (2, 0, 1)))


def test_agents_who_go_their_own_ways_are_neutral():
    clip = drawn(
        25, a=[(0, 5, 8), (12, 17.5, 17.5)], b=[(0, 16, 8), (12, 2.5, 2.5)], o=[(0, 5, 14)]
    )
    found = clips.infer_minds(clip)
    assert found.relationship["neutral"] > 0.9
    assert [found.goals[k].iloc[-1].idxmax() for k in "ab"] == ["a to ne", "b to sw"]
    assert found.rho.iloc[-1].abs().max() < 0.1
    assert found.course.iloc[0].tolist() == pytest.approx([0.25, 0.5, 0.25])


def test_agents_who_carry_a_box_together_are_friendly():
    clip = drawn(
        35,
        a=[(0, 3, 16), (8, 5, 7.6), (24, 17, 4.1)],
        b=[(0, 15, 3), (8, 5, 4.4), (24, 17, 0.9)],
        box=[(8, 5, 6), (24, 17, 2.5)],
    )
    assert clips.infer_minds(clip).relationship["friendly"] > 0.8


def test_agents_who_drag_a_box_to_and_fro_are_adversarial():
    def swing(offset):
        return [(10 * k, 10 + offset + 5 * (-1) ** k, 2.5) for k in range(8)]

    clip = drawn(70, a=swing(-1.6), b=swing(1.6), box=swing(0))
    assert clips.infer_minds(clip).relationship["adversarial"] > 0.7


def test_still_frames_before_and_after_change_nothing(made):
    def padded(clip):
        xy = np.pad(clip.xy, ((40, 90), (0, 0), (0, 0)), "edge")
        return replace(clip, frames=np.arange(len(xy)), xy=xy)

    some = made[0][:10]
    assert relations(map(padded, some)) == pytest.approx(relations(some), abs=0.02)


@pytest.mark.slow
def test_walkers_are_neutral_and_a_groups_chasers_are_found(run_experiment):
    out = run_experiment("unplanned_tracks", "--quick")
    found = pd.read_csv(out / "wandering.csv")
    assert found.query("frames == 1000")["neutral"].min() == 1 and found["neutral"].mean() > 0.9
    told = pd.read_csv(out / "groups.csv").set_index("script")
    assert told.loc["chases", "hinders"] == 2 == told["hinders"].sum()


def test_goals_about_the_other_need_no_landmark():
    def read(*goals):
        staging = {"arena": clips.Arena(ROOM), "objects": ()}
        return relations(clips.simulate_clip(*goals, seed=k, **staging) for k in range(6)).mean(0)

    assert read("reach b", "await a").argmax() == 0 and read("wander", "wander").argmax() == 1
    assert read("catch b", "hinder").argmax() == 2


def test_a_goal_may_change_within_a_clip():
    clip = drawn(
        40, a=[(0, 5, 5), (18, 17.5, 17.5), (36, 17.5, 2.5)], b=[(0, 9, 9), (9, 2.5, 17.5)]
    )
    goals = clips.infer_minds(clip).goals["a"]
    assert goals.loc[[16, 40]].idxmax(axis=1).tolist() == ["a to ne", "a to se"]


def test_a_fast_pace_starts_with_the_odds_of_a_contest(made):
    slow = replace(made[0][0], frames=4 * made[0][0].frames)
    assert clips.paces([made[0][0], slow, slow]) == pytest.approx([4, 1, 1], rel=1e-3)
    prior = clips.infer_minds(made[0][0], pace=2).course.iloc[0]
    assert prior.tolist() == pytest.approx([1 / 18, 1 / 2, 8 / 18])


def test_a_clip_that_cannot_be_read_is_named_and_skipped(shared):
    folder = shared / "cases/motion"
    with pytest.warns(UserWarning, match='"gap" was skipped.*has no position'):
        found = st.motion(folder / "one_bad_clip.csv", folder / "open_field.csv", cues=False)
    assert found.relations["clip"].tolist() == ["side_by_side"]
    assert found.relations["friendly"].item() > 0.7


def test_the_one_who_blocks_has_the_negative_rho():
    found = [
        clips.infer_minds(clips.simulate_clip("a to ne", "hinder", seed=seed)) for seed in range(15)
    ]
    rho = pd.DataFrame([each.rho.iloc[-1] for each in found]).median()
    assert rho["b"] < -0.6 < -0.2 < rho["a"]
    assert found[0].posterior.mean["rho(b)"] == pytest.approx(found[0].rho["b"].iloc[-1])


def test_a_route_round_a_wall_has_the_length_that_geometry_gives():
    arena = clips.Arena([*ROOM, ((10, 0), (10, 12))], MARKS)
    length, way = route(plan_routes(arena, np.array([0.01])), 0, 5 + 0.5j, 15 + 0.5j)
    assert length == pytest.approx(2 * np.hypot(5, 11.5), abs=0.03)
    assert way == pytest.approx((5 + 11.5j) / np.hypot(5, 11.5), abs=0.01)


def test_a_large_body_takes_the_wide_door():
    routes = plan_routes(clips.Arena([*ROOM, ((10, 2), (10, 14))], MARKS), np.array([0.8, 1.6]))
    small, large = (route(routes, body, 5 + 4j, 15 + 4j)[1] for body in (0, 1))
    assert small.imag < 0 < large.imag


def test_the_policy_is_a_softmax_over_directions_and_staying():
    movers, aim, last = clips.Movers(), np.array([0.6j]), np.array([0.3 + 0j])
    stay, move, pull = log_choice(aim, np.array([0.4]), last, False, movers)
    ways = np.exp(2j * np.pi * np.arange(360) / 360)
    worth = movers.beta * 0.6 * ways.imag + movers.momentum * 0.3 * ways.real - movers.settle * 0.4
    total = movers.rest + np.exp(worth).mean()
    assert np.exp(stay) == pytest.approx(movers.rest / total)
    assert np.exp(move + log_direction(pull, ways)) == pytest.approx(np.exp(worth) / total)
    assert np.exp(log_direction(np.array([2.0 + 0j]), 1j * np.ones(1))) == pytest.approx(1 / i0(2))


def test_the_forward_algorithm_sums_over_every_sequence_of_states():
    chances, switch = np.random.default_rng(0).random((4, 1, 2, 4)), switching(clips.Movers(), True)
    total = likelihood._forward(np.full((1, 2, 4), 0.25), switch[None], chances).sum()
    sums = [
        sum(
            0.25 * chances[range(4), 0, agent, path].prod() * switch[path[:-1], path[1:]].prod()
            for path in itertools.product(range(4), repeat=4)
        )
        for agent in (0, 1)
    ]
    assert total == pytest.approx(np.log(sums).sum())


@pytest.fixture(scope="module")
def made():
    return clips.simulate_clips(60, seed=7)


def relations(some):
    return np.array([clips.infer_minds(clip).relationship for clip in some])


@pytest.mark.slow
def test_the_generating_relationship_is_found(made):
    found = pd.DataFrame([clips.infer_minds(clip).relationship for clip in made[0]])
    right = found.idxmax(axis=1).to_numpy() == made[1].relationship.to_numpy()
    assert right.mean() > 0.8
    assert abs(found.max(axis=1).mean() - right.mean()) < 0.1


def test_nothing_depends_on_units_axes_names_or_order(made):
    some = made[0][:6]
    tracks, arena = clips.clip_tables(some)
    for table, x, y in [(tracks, "x", "y"), (arena, "x", "y"), (arena, "x2", "y2")]:
        turned = (table[x] - 1j * table[y]) * 37 * np.exp(0.7j) + (900 - 400j)
        table[x], table[y] = turned.to_numpy().real, turned.to_numpy().imag
    tracks["radius"] *= 37
    arena["radius"] *= 37
    tracks["frame"] = 5 + tracks.frame / 30
    tracks["body"] = tracks.body.map({"a": "z", "b": "y", "box": "x", "ball": "w"})
    changed = clips.read_clips(tracks[::-1], arena[::-1])
    changed = [changed[clip.name] for clip in some]
    assert relations(changed) == pytest.approx(relations(some), abs=1e-3)
    for before, after in zip(some, changed, strict=True):
        assert clips.clip_cues(after).to_dict() == pytest.approx(
            clips.clip_cues(before).to_dict(), abs=1e-4
        )


def test_the_frame_rate_and_some_jitter_hardly_matter(made):
    rng, some, finer, shaken = np.random.default_rng(0), made[0][:12], [], []
    for clip in some:
        frames = np.arange(8 * clip.frames[-1] + 1)
        xy = np.apply_along_axis(lambda v, at=frames: np.interp(at, at[::8], v), 0, clip.xy)
        finer.append(replace(clip, frames=frames, xy=xy))
        shaken.append(replace(clip, frames=frames, xy=xy + rng.normal(0, 0.05, xy.shape)))
    assert np.abs(relations(finer) - relations(some)).mean() < 0.015
    assert np.abs(relations(shaken) - relations(some)).mean() < 0.03


def test_a_long_clip_is_scored_in_blocks_with_the_same_result(made, monkeypatch):
    whole = clips.infer_minds(made[0][0]).course
    monkeypatch.setattr(likelihood, "_BLOCK", 1500)
    pd.testing.assert_frame_equal(clips.infer_minds(made[0][0]).course, whole)


def test_simulated_bodies_stay_in_the_room_and_a_seed_repeats(made):
    assert all(clip.xy.min() > 0 and clip.xy.max() < 20 for clip in made[0])
    assert np.array_equal(clips.simulate_clips(2, seed=7)[0][1].xy, made[0][1].xy)


def test_the_stronger_agent_wins_a_tug_of_war():
    def box_ends(strengths):
        start, arena = {"a": (8, 3), "box": (10, 3), "b": (12, 3)}, clips.Arena(ROOM, MARKS)
        staging = {"arena": arena, "start": start, "strengths": strengths, "frames": 15}
        made = [clips.simulate_clip("box to sw", "box to se", seed=k, **staging) for k in range(5)]
        return np.median([clip.xy[-1, 2, 0] for clip in made])

    assert box_ends({"a": 2, "b": 0.5}) < 7 < 13 < box_ends({"a": 0.5, "b": 2})


@pytest.mark.parametrize(
    ("goals", "given", "message"),
    [
        (("box to nee", "help"), {}, 'Did you mean "box to ne"'),
        (("help", "help"), {}, "needs a goal of its own"),
        (("a to ne", "help"), {"start": {"c": (1, 1)}}, 'no body "c"'),
        (("a to ne", "help"), {"radii": {"a": 0}}, "radii.a"),
        (("a to ne", "help"), {"radii": {"a": 15}}, "no room"),
    ],
)
def test_a_clip_that_cannot_be_staged_is_refused(goals, given, message):
    with pytest.raises(st.InputError, match=message):
        clips.simulate_clip(*goals, **given)


@pytest.mark.slow
def test_inverse_planning_labels_phase_as_people_do(run_experiment, shared):
    out = run_experiment("phase", "--data", shared / "data/phase2021", "--quick")
    scores = pd.read_csv(out / "scores.csv").set_index(["data", "model"]).agreement["PHASE"]
    assert scores["SIMPLE (published)"] == pytest.approx(0.8)
    assert scores["inverse planning"] >= 0.8
