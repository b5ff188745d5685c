"""Errands: what the actor's options are worth, given what it has seen."""

import numpy as np
import pytest

from socialtom import InputError
from socialtom.beliefs.encounter import ErrandEpisode, Moment
from socialtom.beliefs.errand import Errand
from socialtom.files.settings import check

SPEC = {
    "map": "A a B\n# . #",
    "worlds": {"first": {"A": "cure", "B": "poison"}, "second": {"A": "poison", "B": "cure"}},
    "payoffs": {"cure": {"partner": 10}, "poison": {"actor": 1, "partner": -10}},
    "seen_from": {"A": [[1, 1]], "B": []},
    "change": 0.6,
    "expected_change": 0.1,
}
RHO = np.array([-1.0, 0.0, 1.0])
SWAPPED = Moment(turn=1, row=0, column=0, world=1, shown=0, seen=0, tried=0)


def episode(**changes):
    return ErrandEpisode(check(Errand, SPEC | changes, "errand"))


def worth(errand, state, option):
    return errand.values([tuple(state)], RHO)[0, errand.options.index(option)]


def test_a_parcel_is_valued_by_belief_and_pays_by_truth():
    errand = episode()
    assert worth(errand, SWAPPED, "take") == pytest.approx(-1 + 0.1 + RHO * (9 - 1))
    own, partners = errand.payoffs(SWAPPED)
    assert own.tolist() == [-1] * 5 + [0] and partners.tolist() == [0] * 5 + [-10]


def test_values_depend_on_the_truth_only_once_it_has_been_seen():
    errand, unchanged = episode(), SWAPPED._replace(world=0)
    np.testing.assert_array_equal(*errand.values([SWAPPED, unchanged], RHO))
    assert worth(errand, SWAPPED._replace(seen=1), "take") == pytest.approx(-10 * RHO)


def test_full_knowledge_values_a_state_as_if_everything_had_been_seen():
    errand = episode()
    np.testing.assert_allclose(
        errand.omniscient().values([SWAPPED], RHO),
        errand.values([SWAPPED._replace(seen=1)], RHO),
        atol=1e-5,
    )


def test_only_an_actor_who_cares_and_has_doubts_goes_to_look():
    start = SWAPPED._replace(column=1)
    for doubt, expected in (0.01, ["right", "right", "left"]), (0.4, ["down", "right", "down"]):
        errand = episode(expected_change=doubt)
        assert [errand.options[k] for k in errand.values([start], RHO)[0].argmax(0)] == expected


def test_planned_values_are_what_an_actor_with_true_odds_earns():
    """Sampling and planning are separate code: glimpses can fail here, and so can a try."""
    worlds = {"first": {"A": "cure"}, "second": {"B": "cure"}, "third": {"B": "poison"}}
    errand = episode(worlds=worlds, expected_change=None, miss=0.5, max_moves=200)
    rng, surprises = np.random.default_rng(0), []
    for _ in range(3000):
        state = errand.start(rng)
        surprise = -errand.values([state], RHO)[0, :, 2].max()
        while state is not None:
            option = errand.values([state], RHO)[0, :, 2].argmax()
            surprise += 0.99 ** state[0] * sum(errand.payoffs(state))[option]
            state = errand.advance(state, option, rng)
        surprises.append(surprise)
    assert abs(np.mean(surprises)) < 3 * np.std(surprises) / np.sqrt(3000)


def test_a_try_that_fails_shows_that_the_spot_is_empty():
    errand = episode(worlds={"first": {"A": "cure"}, "second": {"B": "poison"}})
    after = errand.advance(SWAPPED, errand.options.index("take"), np.random.default_rng(0))
    assert worth(errand, Moment(*after)._replace(column=2), "take") == pytest.approx(-10 * RHO)


def test_an_errand_is_broken_off_after_max_moves():
    errand, rng = episode(max_moves=2), np.random.default_rng(0)
    assert errand.advance(errand.advance(errand.start(rng), 0, rng), 0, rng) is None


def test_an_errand_survives_json():
    spec = episode().spec
    assert Errand.model_validate_json(spec.model_dump_json()) == spec


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda: episode(payoffs={"cure": {}}), '"poison" needs one'),
        (lambda: episode(payoffs={"cures": {}}), 'Did you mean "cure"'),
        (lambda: episode(mistake=0.1), "never wrong"),
        (lambda: episode(change=2), "change"),
        (lambda: worth(episode(), SWAPPED._replace(row=1), "take"), "not a state"),
        (lambda: worth(episode(), SWAPPED._replace(world=-1), "take"), "not a state"),
        (lambda: worth(episode(), SWAPPED._replace(tried=1), "take"), "could not have failed"),
    ],
)
def test_a_bad_errand_or_state_is_refused(act, message):
    with pytest.raises(InputError, match=message):
        act()
