"""Effects of conditions on rho, told from those of noise, stakes, partners and rooms."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_ind

import socialtom as st

QUICK = {"by": "arm", "utility": "linear", "effort": 0.1}
SECOND_HALF = (np.arange(60) >= 30)[:, None]


def menus(*shape):
    rng = np.random.default_rng(0)
    own, other = rng.uniform(0.1, 1.5, (*shape, 3)), rng.uniform(1, 4, (*shape, 3))
    return own * [0, -1, -1], other * [0, 1, -1]


def effect(found, parameter="rho"):
    return found.effects.query("parameter == @parameter").iloc[1]


def excludes_zero(row):
    return row.difference_low > 0 or row.difference_high < 0


def width_over_t_test(row, values, arm):
    """Against the interval of one who knew the true value of each partner or room."""
    low, high = ttest_ind(values[arm == 1], values[arm == 0]).confidence_interval(0.9)
    return (row.difference_high - row.difference_low) / (high - low)


def each(values):
    return np.asarray(values)[:, None, None]


@pytest.fixture(scope="module")
def noisier(choosers):
    """Everyone can only give, has a rho of 0, and is a third as rational in the second half."""
    own, other = (payoffs[..., :2] for payoffs in menus(16, 60))
    beta = np.where(SECOND_HALF, 4 / 3, 4)
    return choosers(own, other, beta=1, worth=beta * own, seed=2, arm=SECOND_HALF)


def test_more_noise_is_laid_to_beta_and_not_to_rho(noisier):
    found = st.infer(noisier, **QUICK)
    betas = found.effects.query("parameter == 'beta'")["mean"]
    assert not excludes_zero(effect(found)) and effect(found, "beta").difference_high < 0
    assert betas.tolist() == pytest.approx([4, 4 / 3], rel=0.35)


def test_with_the_same_beta_the_noise_passes_for_regard(noisier):
    found = st.infer(noisier, **QUICK, same="beta")
    assert set(found.effects["parameter"]) == set(found.conditions["parameter"]) == {"rho"}
    assert effect(found).difference_low > 0


@pytest.mark.parametrize(
    ("same", "message"), [("betta", 'Did you mean "beta"'), ("rho", "no free parameter")]
)
def test_what_cannot_be_kept_the_same_is_refused(noisier, same, message):
    with pytest.raises(st.InputError, match=message):
        st.infer(noisier, **QUICK, same=same)


def test_same_without_conditions_is_said_to_be_idle(noisier):
    with pytest.warns(st.InferenceWarning, match="conditions of --by"):
        st.infer(noisier, utility="linear", same="beta")


def test_the_same_choices_at_a_hundred_times_the_stakes_differ_in_nothing(choosers):
    small = choosers(*menus(12, 15), rho=np.linspace(-0.2, 0.7, 12), arm="a")
    large = small.assign(event=small["event"] + 1000, arm="b")
    large[["actor_payoff", "partner_payoff"]] *= 100
    found = st.infer(pd.concat([small, large]), **QUICK)
    assert effect(found).difference == pytest.approx(0, abs=0.02)
    assert effect(found, "beta").difference == pytest.approx(
        0, abs=0.05 * effect(found, "beta")["mean"]
    )


@pytest.mark.slow
@pytest.mark.parametrize("planted", [0, 0.7])
def test_a_condition_of_partners_is_judged_against_their_spread(choosers, planted):
    liked, arm = np.array([-0.3, -0.15, -0.2, 0.1, 0.15, 0.4, 0.1, 0.3]) - 0.2, np.arange(8) % 2
    liked, (actor, partner) = liked + planted * arm, np.indices((16, 8)).reshape(2, -1)
    who = {"actor": each(actor), "partner": each(100 + partner), "arm": each(arm[partner])}
    found = st.infer(choosers(*menus(128, 6), liked[partner], **who), **QUICK)
    row = effect(found)
    assert effect(found, "beta").among == ""  # no partner has a beta of their own
    assert row.among == "8 partners" and excludes_zero(row) == bool(planted)
    assert 0.8 < width_over_t_test(row, liked, arm) < 1.6


def in_rooms(choosers, rhos, named=False):
    """Rooms of four, every other one in the second arm. Only `named` ones have a column."""
    room, actor, partner = np.nonzero(np.tile(1 - np.eye(4), (len(rhos), 1, 1)))
    who = {"session": each(room)} if named else {"partner": each(4 * room + partner)}
    who |= {"actor": each(4 * room + actor), "arm": each(room % 2)}
    return choosers(*menus(len(room), 8), np.asarray(rhos)[room], **who)


@pytest.mark.slow
@pytest.mark.parametrize(("named", "among"), [(False, "8 rooms"), (True, "8 values of session")])
def test_a_condition_of_rooms_is_judged_against_their_spread(choosers, named, among):
    rhos = np.array([-0.4, -0.1, -0.2, 0.2, 0.1, 0.5, 0.3, 0.4])
    row = effect(st.infer(in_rooms(choosers, rhos, named), **QUICK))
    assert row.among == among and not excludes_zero(row)
    assert 0.8 < width_over_t_test(row, rhos, np.arange(8) % 2) < 1.4


def test_three_rooms_widen_the_interval_and_leave_the_estimate(choosers):
    found = st.infer(in_rooms(choosers, [-0.3, 0.6, 0.3]), **QUICK)
    assert effect(found).among == "3 rooms" and not excludes_zero(effect(found))
    for _, rows in found.effects.groupby("parameter"):
        assert rows["mean"].tolist() == pytest.approx(rows["median"].tolist(), rel=0.1, abs=0.02)


def test_one_room_for_each_level_is_said_to_show_nothing(choosers):
    found = st.infer(in_rooms(choosers, [0.0, 0.5]), **QUICK)
    assert "Each level of arm has only one room" in found.summary()
