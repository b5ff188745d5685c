"""What agents are called must decide neither a sample of them nor any result."""

import numpy as np
import pandas as pd
import pytest

import socialtom as st
from socialtom.inference import blocks, excerpt
from socialtom.inference.grids import engine as exact
from socialtom.inference.tracking import engine as tracking
from socialtom.society import training


def alternating(n_actors, n_choices):
    """Odd actors always help and even ones never do, as when numbers assign conditions."""
    actor = np.tile(np.arange(n_actors), n_choices)
    return pd.DataFrame(
        {
            "actor": [f"s{number:03}" for number in actor],
            "partner": "other",
            "actor_payoff_keep": 0,
            "partner_payoff_keep": 0,
            "actor_payoff_give": 0,
            "partner_payoff_give": 1,
            "chosen": np.where(actor % 2, "give", "keep"),
        }
    )


@pytest.mark.filterwarnings("ignore::socialtom.errors.InferenceWarning")
def test_the_prior_of_a_large_log_is_not_learned_from_every_other_actor(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_ROWS", 800)
    monkeypatch.setattr(exact, "SAMPLE_PAIRS", 100)
    grids = st.infer(alternating(400, 4), beta=2, utility="linear").settings["grids"]
    assert np.dot(np.array(grids["rho"]) > 0, grids["p_rho"]) == pytest.approx(0.5, abs=0.1)


@pytest.mark.filterwarnings("ignore::socialtom.errors.InferenceWarning")
@pytest.mark.parametrize("observer", ["nested", "tracking", "cues"])
def test_renaming_the_agents_changes_nothing(monkeypatch, observer):
    monkeypatch.setattr(blocks, "BLOCK_ROWS", 100)
    monkeypatch.setattr(exact, "SAMPLE_PAIRS", 20)
    monkeypatch.setattr(tracking, "SAMPLE_ROWS", 100)
    monkeypatch.setattr(excerpt, "FEWEST_ACTORS", 4)
    monkeypatch.setattr(training, "PAIRS", 200)
    choices = st.simulate("village", agents=12, steps=30).log.to_choices()
    names = sorted(set(choices["actor"]))
    new = dict(zip(names, map(str, np.random.default_rng(0).permutation(12)), strict=True))
    plain, renamed = (
        st.infer(log, observer=observer, beta=2, utility="linear").edges
        for log in (choices, choices.replace(new, regex=True))
    )
    expected = plain.replace(new).sort_values(["actor", "partner"], ignore_index=True)
    pd.testing.assert_frame_equal(renamed, expected, atol=1e-6)
