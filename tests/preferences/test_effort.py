import math

import numpy as np
import pytest
from scipy import integrate, stats

from socialtom import InputError
from socialtom.files.settings import check
from socialtom.preferences import Attempt, Task, infer_motivation

LIFT = Task(cost=4, offset=0.5, partner_reward=10, success=(0.1, 0.9))
PUSH = Task(cost=6, partner_reward=12, success=(0.2, 0.9))  # a token try is cheap


def density(effort, rho):
    """Unnormalised, against a weight of 1 for not trying."""
    return math.exp(2 * (rho * 10 * (0.1 + 0.8 * effort) - 4 ** (0.5 + effort)))


def test_regard_and_unseen_effort_match_the_continuous_integrals():
    def joint(rho, power):
        failing = integrate.quad(lambda e: e**power * density(e, rho) * (0.9 - 0.8 * e), 0, 1)[0]
        return failing / (1 + integrate.quad(density, 0, 1, args=(rho,))[0])

    rhos = np.array([0.2, 0.6, 1.0])
    mass, moment = (np.array([joint(rho, power) for rho in rhos]) for power in (0, 1))
    posterior = infer_motivation(Attempt(LIFT, succeeded=False), rho=rhos)
    assert posterior.mean["rho"] == pytest.approx(mass @ rhos / mass.sum(), abs=1e-3)
    assert posterior.mean_effort[1, 1] == pytest.approx(moment.sum() / mass.sum(), abs=1e-3)


def test_a_half_hearted_helper_gets_a_lower_rho_for_the_same_outcome():
    def regard(efforts):
        return infer_motivation([Attempt(PUSH, efforts, succeeded=False)] * 3).mean["rho"]

    assert regard(0.9) > regard(0.1) + 0.25 > regard([]) + 0.5


def test_success_suggests_more_effort_and_more_regard_than_failure():
    won, lost = (infer_motivation([Attempt(PUSH, succeeded=s)] * 4) for s in (True, False))
    assert won.mean_effort.mean() > lost.mean_effort.mean() + 0.2
    assert won.mean["rho"] > lost.mean["rho"] + 0.1


def test_a_maximiser_tries_as_hard_as_calculus_says():
    # d/de (4 e - 4^e) = 0 where 4^e = 4 / ln 4.
    posterior = infer_motivation(Attempt(Task(cost=4)), rho=0, reward=4, beta=math.inf)
    assert posterior.mean_effort[1, 1] == pytest.approx(math.log(4 / math.log(4), 4), abs=0.0125)


def test_with_a_second_chance_the_first_try_is_lighter_by_backward_induction():
    efforts = np.linspace(0, 1, 41)
    last = 12 * efforts - 6**efforts
    first = last + (1 - efforts) * last.max()
    attempt = Attempt(Task(cost=6, tries=2), [None, None])
    posterior = infer_motivation(attempt, rho=0, reward=12, beta=math.inf)
    expected = [efforts[first.argmax()], efforts[last.argmax()]]
    assert expected[0] < expected[1]
    assert posterior.mean_effort.tolist() == pytest.approx(expected)


def test_giving_up_early_shows_less_motivation_than_persisting():
    def wanting(efforts):
        attempt = Attempt(Task(cost=3, tries=3, success=(0, 0.5)), efforts, succeeded=False)
        return infer_motivation(attempt, rho=0, reward=stats.uniform(0, 10)).mean["reward"]

    assert wanting([None] * 3) > wanting([None]) + 2


def test_refusing_an_easy_task_says_more_than_refusing_a_hard_one():
    def refusal(cost):
        return Attempt(Task(cost=cost, offset=1, partner_reward=10), efforts=[])

    easy, hard = (infer_motivation(refusal(cost)).mean["rho"] for cost in (1.1, 5))
    assert easy < hard - 0.3
    devoted = infer_motivation(refusal("lifting"), rho=1, costs=[1.1, 5])
    assert devoted.marginal("cost(lifting)")[5] > 0.99


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: check(Task, {"cost": 1}, "task"), "must be above 1"),
        (lambda: check(Task, {"success": [0.9, 0.1]}, "task"), "must not fall"),
        (lambda: infer_motivation(Attempt(Task(cost="c")), costs=[0.5, 2]), "must be above 1"),
        (lambda: Attempt(LIFT, 1.5), "from 0 to 1"),
        (lambda: Attempt(LIFT, [0.1, 0.2]), "allows 1"),
        (lambda: Attempt(LIFT, [], succeeded=True), "never tried"),
        (lambda: infer_motivation(Attempt(Task(success=(0, 0)), 1, True)), "attempt 1: no hyp"),
    ],
)
def test_bad_input_is_refused_with_its_cause(call, message):
    with pytest.raises(InputError, match=message):
        call()
