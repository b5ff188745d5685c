"""A partner's policy, learned from what partners were seen to do.

    policy[s, b] = (counts[s, b] + planned[s, b]) / (counts[s].sum() + 1)

This is the mean under a Dirichlet prior of weight 1 on the planned policy, whose rationality is
fitted to the same counts. So in a state that was never seen, the partner follows its plan.
"""

from dataclasses import replace

import numpy as np

from socialtom.arrays import Floats
from socialtom.errors import InputError
from socialtom.games.joint import Tables
from socialtom.games.social import partner_log_policy, policy_of

BAYES_FACTOR = 100
_MULTIPLES = 2.0 ** np.arange(-10, 8.5, 0.5)  # of `partner_beta`, among which the best is taken


def can_learn(tables: Tables) -> bool:
    """Whether the actor plans against a policy that depends on the state alone."""
    return tables.minds.level == 1 and not tables.minds.partner_level


def with_learned_partner(tables: Tables, counts: Floats) -> Tables:
    """`counts` is `(n_goals, n_states, n_partner_actions)`."""
    if not can_learn(tables):
        raise InputError("a learned partner needs the default minds: level 1 against level 0.")
    prior = _prior(tables, counts)
    with np.errstate(divide="ignore"):
        learned = np.log((counts + prior) / (counts.sum(axis=-1, keepdims=True) + 1))
    return replace(tables, partner_policy=learned)


def departs_from_plan(tables: Tables, counts: Floats) -> bool:
    """Whether the `counts` are `BAYES_FACTOR` times as likely under that prior as the plan."""
    from scipy.special import gammaln

    seen = counts > 0
    prior = _prior(tables, counts)[seen].clip(min=1e-300)
    evidence = (gammaln(prior + counts[seen]) - gammaln(prior)).sum()
    evidence -= gammaln(1 + counts.sum(axis=-1)).sum()
    return evidence - _log_likelihood(_planned(tables), counts) > np.log(BAYES_FACTOR)


def _prior(tables: Tables, counts: Floats) -> Floats:
    planned, met = _planned(tables), counts.any(axis=-1)
    fits = [_log_likelihood(policy_of(planned[met], each), counts[met]) for each in _MULTIPLES]
    return np.exp(policy_of(planned, _MULTIPLES[np.argmax(fits)]))


def _planned(tables: Tables) -> Floats:
    return np.array([partner_log_policy(tables, g, tables.minds) for g in range(len(tables.goals))])


def _log_likelihood(log_policy: Floats, counts: Floats) -> float:
    return float(log_policy[counts > 0] @ counts[counts > 0])
