import itertools

import numpy as np
import pytest
from scipy.special import expit, softmax

import socialtom as st
from socialtom import InputError
from socialtom.files.settings import check
from socialtom.preferences import Speech, Utterance, infer_speaker, predict_speech
from socialtom.preferences.encounter import SpeechEpisode

RHO = np.linspace(-1, 1, 21)
# By hand, for the default speech: a claim is believed to 0.9, and followed with expit(4 * 0.8).
BENEFIT = 4 * (expit(3.2) - 0.5)


def worth(truth, rho):
    """Of silence, "left" and "right"."""
    sign = 1 if truth == 0 else -1
    return np.array([0, sign * rho * BENEFIT - 0.5, -sign * rho * BENEFIT - 0.5])


def test_values_match_the_hand_calculation():
    values = SpeechEpisode(Speech()).values([(1,), (0,)], RHO)
    expected = [[worth(truth, rho) for rho in RHO] for truth in (1, 0)]
    assert values == pytest.approx(np.transpose(expected, (0, 2, 1)))


@pytest.mark.parametrize(("rho", "says"), [(1, "say left"), (0, "stay silent"), (-1, "say right")])
def test_a_friend_tells_a_stranger_is_silent_and_an_enemy_lies(rho, says):
    assert predict_speech(Speech(), rho).loc["left"].idxmax() == says


def test_a_wish_about_the_listeners_belief_moves_an_indifferent_speaker():
    def says(**wish):
        return predict_speech(Speech(**wish), rho=0).idxmax(axis=1).tolist()

    assert says(wish=5) == ["say left", "say right"]
    assert says(wish=-5) == ["say right", "say left"]
    assert says(wish=5, wished="left") == ["say left", "say left"]
    assert says(wish=-5, lying_cost=10) == ["stay silent", "stay silent"]


def test_an_enemy_who_minds_its_name_is_honest_only_when_watched():
    watched = predict_speech(Speech(), rho=-0.8, theta=6, witnesses=["cy"])
    alone = predict_speech(Speech(), rho=-0.8, theta=6)
    assert watched.loc["left", "say left"] > 0.9
    assert alone.loc["left", "say right"] > 0.85


def test_the_joint_posterior_over_places_rho_and_theta_matches_brute_force():
    speech, thetas = Speech(odds=(3, 1)), [0, 3]
    episode = SpeechEpisode(speech)
    q = episode.values([(0,), (1,)], RHO)
    naive = softmax(2 * q, axis=1)
    # Cy hears "right", which is never checked, then "left", which proves true; then silence.
    beliefs = [np.ones(21), speech.prior @ naive[:, 2]]
    beliefs.append(beliefs[1] * naive[0, 1])
    weights = np.zeros((2, 2, 21, 2))
    for first, last, r, t in itertools.product(range(2), range(2), range(21), range(2)):
        weight = speech.prior[first] * speech.prior[last]
        for truth, said, belief in zip((first, 0, last), (2, 1, 0), beliefs, strict=True):
            gain = (naive[truth] * belief) @ RHO / (naive[truth] @ belief)
            weight *= softmax(2 * (q[truth, :, r] + thetas[t] * gain))[said]
        weights[first, last, r, t] = weight
    weights /= weights.sum()

    heard = [("right", None), ("left", "left"), (None, None)]
    posterior = infer_speaker(speech, [Utterance(*u, ["cy"]) for u in heard], theta=thetas)
    assert np.exp(posterior.log_prob) == pytest.approx(weights.sum(axis=(0, 1)).ravel())
    expected = [weights.sum(axis=(1, 2, 3)), [1, 0], weights.sum(axis=(0, 2, 3))]
    assert posterior.places.to_numpy() == pytest.approx(np.array(expected))


def test_a_listener_follows_a_proven_friend_and_does_the_opposite_of_a_proven_liar():
    def believes_left(truth):
        heard = [Utterance("left", truth)] * 2 + [Utterance("left")]
        return infer_speaker(Speech(), heard).places.loc[3, "left"]

    assert believes_left("left") > 0.9
    assert believes_left("right") < 0.1


def test_an_unlikely_claim_lowers_rho_before_anyone_checks_it():
    speech = Speech(odds=(4, 1))
    assert infer_speaker(speech, Utterance("right")).mean["rho"] < -0.1
    assert infer_speaker(speech, Utterance("left")).mean["rho"] > 0.1


def test_only_a_listener_who_allows_for_reputation_sees_through_honesty_in_public():
    public = [Utterance("left", "left", [f"witness {n}"]) for n in range(8)]
    heard = public + [Utterance("left", "right")] * 2
    assert infer_speaker(Speech(), heard, theta=0).mean["rho"] > 0.2
    assert infer_speaker(Speech(), heard).mean["rho"] < -0.4


def test_an_episode_hides_the_reward_by_the_odds_and_lasts_one_decision():
    speech = Speech(places=("a", "b", "c"), odds=(6, 3, 1))
    episode, rng = (
        SpeechEpisode(Speech.model_validate_json(speech.model_dump_json())),
        np.random.default_rng(0),
    )
    places = [episode.start(rng)[0] for _ in range(2000)]
    assert np.bincount(places) / 2000 == pytest.approx([0.6, 0.3, 0.1], abs=0.03)
    assert episode.advance((0,), 1, rng) is None
    assert np.sign(episode.payoffs((1,))[1]).tolist() == [0, -1, 1, -1]


@pytest.mark.slow
def test_in_the_bundled_world_two_faced_speakers_fool_only_the_naive_observer():
    result = st.run("honesty", steps=150, observers=["nested", "naive"])
    two_faced = result.truth.agents.query("theta > 0").agent
    hostile = result.truth.edges.query("rho < 0").merge(two_faced.rename("actor"))
    nested, naive = (found.edges.merge(hostile) for found in result.inferences.values())
    assert nested.rho_mean.mean() == pytest.approx(hostile.rho.mean(), abs=0.1)
    assert naive.rho_mean.mean() > 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: check(Speech, {"places": ["a", "a"]}, "file"), "name of its own"),
        (lambda: check(Speech, {"odds": [1]}, "file"), "each of the 2 places"),
        (lambda: check(Speech, {"wished": "lef"}, "file"), 'Did you mean "left"'),
        (lambda: infer_speaker(Speech(), [Utterance("up")]), 'utterance 1: "up" is not a place'),
        (lambda: Utterance("left", witnesses="cy"), "list of names"),
        (lambda: predict_speech(Speech(), 0, theta=-1), "at least 0"),
        (lambda: SpeechEpisode(Speech()).values([(-1,)], RHO), "not one place"),
    ],
)
def test_bad_input_is_refused_with_its_cause(call, message):
    with pytest.raises(InputError, match=message):
        call()
