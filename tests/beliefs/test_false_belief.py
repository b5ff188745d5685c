"""The world `false_belief`: who still sees goodwill when it ends in harm."""

import pytest

import socialtom as st

pytestmark = pytest.mark.slow


def readings(result, observer):
    """What an observer makes of the ties that truly are well meant."""
    return result.inferences[observer].edges.merge(result.truth.edges.query("rho > 0"))


def test_only_an_observer_who_models_what_was_seen_keeps_rho_positive():
    result = st.run("false_belief", observers=["nested", "full_knowledge", "cues"])
    takes = result.log.table().to_pandas().query("chosen == 5")
    outcomes = takes.merge(result.truth.edges.query("rho > 0"))["partner_payoff"].str[5]
    assert 0.4 < (outcomes < 0).sum() / (outcomes != 0).sum() < 0.6
    seeing = readings(result, "nested")
    assert (seeing.p_help > 0.95).mean() > 0.95
    assert seeing.rho_mean.mean() == pytest.approx(seeing.rho.mean(), abs=0.1)
    # The first reads luck as intent, and so is sure of about 4 of the 50 ties, with an sd of 2.
    for observer, most_sure in ("full_knowledge", 0.22), ("cues", 0.1):
        blind = readings(result, observer)
        assert abs(blind.rho_mean.mean()) < 0.1
        assert (blind.p_help > 0.95).mean() < most_sure


def test_frequent_swaps_turn_helpers_into_enemies_for_an_observer_who_assumes_knowledge():
    often = {"errands.medicine.change": 0.9}
    result = st.run("false_belief", set=often, observers=["nested", "full_knowledge"])
    assert (readings(result, "nested").rho_mean > 0).mean() > 0.95
    assert (readings(result, "full_knowledge").rho_mean < 0).mean() > 0.95
