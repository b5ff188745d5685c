"""Clips of any number of agents, pooled into ties."""

import itertools
import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import socialtom as st
from socialtom import clips
from socialtom.clips import observer, ties

ROOM = clips.Arena([((0, 0), (20, 0)), ((20, 0), (20, 20)), ((20, 20), (0, 20)), ((0, 20), (0, 0))])


def pooled(*evidence):
    """The edges of clips in which a's conduct had this evidence, and b had no say."""
    clip = clips.simulate_clip("a to ne", "b to sw", frames=5)
    found, readings = clips.infer_minds(clip), []
    for each in evidence:
        conduct = pd.DataFrame([[*np.divide(each, sum(each)), 0], [0, 0, 0, 1]], ["a", "b"])
        conduct.columns = found.conduct.columns
        told = pd.DataFrame([each, [1, 1, 1]], ["a", "b"], found.evidence.columns)
        readings.append((clip, replace(found, conduct=conduct, evidence=told)))
    return ties.MotionObserver({}).observe(ties.log_of("clips", readings))


def test_a_ties_posterior_is_that_of_a_hand_calculation():
    found = pooled([4, 0.2, 0], [0, 1.5, 0.5])
    serves, thwarts = np.exp(6 * (found.rho - 0.4)), np.exp(6 * (-found.rho - 0.4))
    total = serves + 1 + thwarts
    mass = (0.1 + 0.9 * (4 * serves + 0.2) / total) * (0.1 + 0.9 * (1.5 + 0.5 * thwarts) / total)
    assert found.posterior == pytest.approx(np.array([mass / mass.sum(), np.full(81, 1 / 81)]))
    assert found.until(0).edges["n"].tolist() == [1, 1]


@pytest.mark.parametrize(
    ("evidence", "verdict"),
    [
        ([[5, 0, 0]], "unknown"),
        ([[5, 0, 0]] * 3, "helps"),
        ([[0, 0, 5]] * 3, "hinders"),
        ([[0, 1.5, 0]] * 20, "indifferent"),
        ([[5, 0, 0], [0, 1.5, 0], [0, 0, 5]] * 30, "unknown"),
        ([[2, 0, 2.6]] * 200, "unknown"),  # however often, a slight lean is no finding
    ],
)
def test_a_verdict_needs_clips_that_show_it(evidence, verdict):
    assert pooled(*evidence).edges["verdict"].tolist() == [verdict, "unknown"]


def test_the_filter_counts_what_each_path_of_goals_did():
    rng, group = np.random.default_rng(0), np.zeros(3, np.int64)
    prior, after = rng.dirichlet(np.ones(3), 2)
    steps, counted, change = rng.normal(size=(4, 3)), rng.random((3, 2)), rng.random(3)
    state = np.log(prior), np.zeros((3, 2))
    observer._changing(state, counted, steps, 0 * steps, group, change, after, True)
    move, weights, sums = (
        np.diag(1 - change) + np.outer(change, after),
        np.zeros(3),
        np.zeros((3, 2)),
    )
    for path in map(list, itertools.product(range(3), repeat=4)):
        weight = prior[path[0]] * move[path[:-1], path[1:]].prod()
        weight *= np.exp(steps[range(4), path].sum())
        weights[path[-1]] += weight
        sums[path[-1]] += weight * counted[path].sum(axis=0)
    assert np.exp(state[0]) == pytest.approx(weights)
    assert state[1] == pytest.approx(sums / weights[:, None])


def test_names_carry_ties_across_clips_into_a_report(tmp_path):
    def met(actor, goal, seed):
        named = {"agents": ("cy", actor), "name": f"{actor} {seed}", "seed": seed}
        return clips.simulate_clip("cy to ne" if goal == "hinder" else "box to ne", goal, **named)

    made = [met(*who, seed) for who in [("ana", "help"), ("bo", "hinder")] for seed in range(10)]
    found = st.motion(*clips.clip_tables(made), tmp_path, cues=False)
    edges = pd.read_csv(tmp_path / "edges.csv").set_index(["actor", "partner"])["verdict"]
    assert [edges["ana", "cy"], edges["bo", "cy"], edges["cy", "bo"]] == [
        "helps",
        "hinders",
        "unknown",
    ]
    assert "Coldest: bo toward cy" in str(found) and len(found.inference.graph().edges) == 4
    assert "serve, ignore or thwart" in (tmp_path / "report.html").read_text("utf-8")


def test_two_who_follow_a_third_are_not_taken_for_companions():
    time = np.arange(80.0)
    lead = 10 + 10j + 6 * np.exp(0.1j * time) + 2 * np.exp(-0.23j * time)
    places = np.stack([lead[8:], lead[5:-3] + 0.9, lead[5:-3] - 0.9], axis=1)
    xy = np.stack([places.real, places.imag], axis=-1)
    whole = clips.Clip("three", ROOM, ("c", "a", "b"), np.full(3, 0.4), time[8:], xy, n_agents=3)
    pair = whole.pairs()[-1]
    alone, in_company = (clips.infer_minds(each) for each in (replace(pair, whole=None), pair))
    assert alone.relationship["neutral"] < 0.3 < 0.9 < in_company.relationship["neutral"]
    with pytest.raises(st.InputError, match=r"has 3 agents. Give each of its pairs\(\)"):
        clips.infer_minds(whole)


def test_a_long_clip_of_a_group_has_pairs_and_stretches(tmp_path):
    rng = np.random.default_rng(0)
    xy = 10 + 9 * np.sin(0.05 * rng.normal(0, 0.1, (400, 3, 2)).cumsum(0).cumsum(0).clip(-1e3, 1e3))
    clip = clips.Clip("hour", ROOM, ("a", "b", "c"), np.full(3, 0.4), np.arange(400.0), xy, 3)
    with pytest.warns(st.InferenceWarning, match="No arena"):
        found = st.motion(clips.clip_tables([clip])[0], out=tmp_path, draw=False)
    assert found.relations.empty and len(found.pairs) == 3 and found.edges["n"].min() > 1
    assert len(found.frames.drop_duplicates(["frame", "agent", "partner"])) == 400 * 6
    assert "No arena" in json.loads((tmp_path / "motion.json").read_text())["warnings"][0]


def test_a_logs_network_is_not_replaced(tmp_path):
    st.infer(st.Log.example(), beta=1, out=tmp_path, draw=False)
    tables = clips.clip_tables([clips.simulate_clip("a to ne", "help", frames=5)])
    with pytest.raises(st.InputError, match="holds the network of a log"):
        st.motion(*tables, tmp_path, overwrite=True, cues=False)


def verdicts(tracks, arena):
    edges = st.motion(tracks, arena, cues=False).edges
    return edges.set_index(["actor", "partner"])["verdict"]


@pytest.mark.parametrize("speed", [0, 0.1])
def test_a_bystander_to_a_contest_gets_no_verdict(speed):
    made = [clips.simulate_clip("box to ne", "hinder", name=f"{k}", seed=k) for k in range(5)]
    tracks, arena = clips.clip_tables(made)
    phase = (
        np.c_[0.9, 1.3] * speed * tracks[["frame"]].to_numpy()
        + tracks[["clip"]].astype(int).to_numpy()
    )
    x, y = (10 + 8 * np.sin(phase)).T
    found = verdicts(
        pd.concat([tracks, tracks.assign(body="cy", x=x, y=y)[tracks.body == "a"]]), arena
    )
    assert found["b", "a"] == "hinders"
    assert not found.drop([("a", "b"), ("b", "a")]).isin(["helps", "hinders"]).any()


def test_retracing_anothers_path_at_the_usual_pace_is_not_hindering():
    def retraced(seed):
        corners = np.random.default_rng(seed).uniform(2, 18, (30, 2))
        far = np.r_[0, np.hypot(*np.diff(corners, axis=0).T).cumsum()]
        at = 0.25 * (np.arange(150.0)[:, None] + [12, 0])
        xy = np.stack([np.interp(at, far, each) for each in corners.T], axis=-1)
        return clips.Clip(f"{seed}", ROOM, ("a", "b"), np.ones(2), np.arange(150.0), xy)

    assert set(verdicts(*clips.clip_tables(map(retraced, range(8))))) == {"unknown"}
