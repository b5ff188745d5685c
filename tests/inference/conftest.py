import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def choosers():
    """A choice log from a plain logit simulator that shares no code with the package.

    `own` and `other` are `(actors, choices, options)`. `worth` is the linear utility by default.
    """

    def make(own, other, rho=0.0, beta=2.0, lapse=0.0, worth=None, seed=1000, **columns):
        rng, each = np.random.default_rng(seed), lambda value: np.reshape(value, (-1, 1, 1))
        own, other = np.broadcast_arrays(own, other)
        worth = own + each(rho) * other if worth is None else worth
        chosen = (each(beta) * worth + rng.gumbel(size=own.shape)).argmax(axis=2)
        slips = rng.random(chosen.shape) < lapse
        chosen[slips] = rng.integers(own.shape[2], size=slips.sum())
        actor, choice, option = np.indices(own.shape).reshape(3, -1)
        log = {"event": actor * own.shape[1] + choice, "actor": [f"a{i:03}" for i in actor]}
        log |= {"partner": "other", "actor_payoff": own.ravel(), "partner_payoff": other.ravel()}
        log |= {name: np.broadcast_to(cells, own.shape).ravel() for name, cells in columns.items()}
        return pd.DataFrame(log | {"chosen": 1 * (chosen[actor, choice] == option)})

    return make
