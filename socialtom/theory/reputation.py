"""Reputation (14.27): an actor asking what its witnesses would conclude.

With `Q[a, rho]` the worth of option a to an actor whose regard for its partner is rho:

1. A witness is a naive observer, for whom `L[a, rho] = softmax_a(beta * Q[a, rho])`.
2. Its belief b over rho starts uniform, and is multiplied by `L[chosen]` at each choice it sees.
3. `gain[a]` sums, over the witnesses, the chance that each is looking times `E[score | b * L[a]]`.
4. The actor chooses by `softmax_a(beta * (Q[a, rho] + theta * gain[a]))`.

An actor who looks ahead imagines facing the same options and audience several times, and plays
the best continuation. Its plans form a tree in heap order: node 0 is now, option a leads from node
k to node `k * n_options + a + 1`, and `gains[k - 1]` is the gain at node k.

Actors call these kernels to choose, and the nested observer calls them to replay a log. Their rows
over hypotheses are padded to whole runs of `lanes`.
"""

from typing import NamedTuple

import numpy as np

from socialtom._kernels.decorators import inner_kernel, kernel, subroutine
from socialtom._kernels.elementary import exp_of_regret, log_of_positive
from socialtom._kernels.lanes import (
    LANES,
    add_product,
    larger,
    largest,
    load,
    runs_of,
    spread,
    store,
    total,
)
from socialtom.arrays import Floats, Ints
from socialtom.theory.rules import Reputation

# A sum of products of probabilities that falls below this is redone in log space.
SMALLEST_SAFE = 1e-250


class Judgement(NamedTuple):
    """How witnesses judge, and how far actors plan for it, in the form that kernels take."""

    score: Floats  # see `scoring`
    memory: float  # the share of its log belief that a witness keeps per step
    lookahead: int
    patience: float  # the weight of each imagined decision, against the one before

    @classmethod
    def of(cls, reputation: Reputation, rho: Floats) -> "Judgement":
        score = rho if reputation.meta_reward == "mean" else helpfulness(rho)
        return cls(scoring(score), reputation.memory, reputation.lookahead, reputation.patience)


class Beliefs(NamedTuple):
    """Witnesses' beliefs, a row each. Row 0 is the uniform belief of one who has seen nothing."""

    log_weight: Floats  # (n_beliefs, n_rho padded) the largest in each row is 0
    last_seen: Ints  # (n_beliefs,) the step of the last update

    @classmethod
    def blank(cls, n_beliefs: int, n_rho: int) -> "Beliefs":
        return cls(runs_of(n_beliefs, n_rho, make=np.zeros), np.zeros(n_beliefs, np.int64))


def scoring(score: Floats) -> Floats:
    """Two rows, of ones and of `score`, padded with 0. A belief's meta-reward is their ratio."""
    rows = runs_of(2, len(score), make=np.zeros)
    rows[0, : len(score)], rows[1, : len(score)] = 1.0, score
    return rows


def helpfulness(rho: Floats) -> Floats:
    """The score whose expectation is P(rho > 0). A grid point at 0 is half on each side."""
    return (np.sign(np.round(rho, 12)) + 1.0) / 2.0


@kernel
def count_plans(n_options: int, lookahead: int) -> int:
    """The number of nodes below the root of a tree of plans."""
    total = 0
    for _ in range(lookahead):
        total = (total + 1) * n_options
    return total


@subroutine
def relative_odds(values: Floats, n: int, beta: float, log_odds: Floats, odds: Floats) -> None:
    """Write the odds of each of `n` options against the best, from `values[option, hypothesis]`."""
    for run in range(values.shape[1] // LANES):
        best = load(values, run)
        for a in range(1, n):
            best = larger(load(values, (a, run)), best)
        for a in range(n):
            regret = beta * (load(values, (a, run)) - best)
            store(log_odds, (a, run), regret)
            store(odds, (a, run), exp_of_regret(regret))


@subroutine
def softmax_policy(values: Floats, n: int, beta: float, log_policy: Floats, policy: Floats) -> None:
    """The same for the softmax over those options."""
    relative_odds(values, n, beta, log_policy, policy)
    for run in range(values.shape[1] // LANES):
        mass = load(policy, run)
        for a in range(1, n):
            mass += load(policy, (a, run))
        log_mass, share = log_of_positive(mass), 1.0 / mass
        for a in range(n):
            store(policy, (a, run), load(policy, (a, run)) * share)
            store(log_policy, (a, run), load(log_policy, (a, run)) - log_mass)


@subroutine
def add_lapses(n: int, lapse: float, log_policy: Floats, policy: Floats) -> None:
    """Make a policy that of an actor who, by this chance, chooses evenly among what is on offer."""
    n_offered = 0
    for a in range(n):
        n_offered += log_policy[a, 0] > -np.inf
    for a in range(n):
        for run in range(policy.shape[1] // LANES if log_policy[a, 0] > -np.inf else 0):
            chance = add_product(lapse / n_offered, 1 - lapse, load(policy, (a, run)))
            store(policy, (a, run), chance)
            store(log_policy, (a, run), log_of_positive(chance))


@subroutine
def mean_score(log_weight: Floats, kept: float, score: Floats) -> float:
    """The meta-reward of what is `kept` of one belief."""
    mass = scored = spread(0.0)
    for run in range(score.shape[1] // LANES):
        weight = exp_of_regret(kept * load(log_weight, run))
        mass = add_product(mass, weight, load(score, (0, run)))
        scored = add_product(scored, weight, load(score, (1, run)))
    return total(scored) / total(mass)


@inner_kernel
def remembered(last_seen: Ints, row: int, step: int, memory: float) -> float:
    """The share of a log belief that is left at `step`: `memory` to the power of its age."""
    age = step - last_seen[row]  # below 0 only for a belief that is still blank
    if age == 0 or memory == 1:
        return 1.0
    return exp_of_regret(log_of_positive(memory) * abs(age))


def mean_scores(beliefs: Beliefs, rows: Ints, step: int, memory: float, score: Floats) -> Floats:
    """The meta-reward, at `step`, of each of the beliefs in `rows`."""
    scores = np.empty(len(rows))
    _write_scores(*beliefs, rows, step, memory, score, scores)
    return scores


@inner_kernel
def _write_scores(
    log_weight: Floats,
    last_seen: Ints,
    rows: Ints,
    step: int,
    memory: float,
    score: Floats,
    out: Floats,
) -> None:
    for k in range(len(rows)):
        kept = remembered(last_seen, rows[k], step, memory)
        out[k] = mean_score(log_weight[rows[k]], kept, score)


@subroutine
def revise(
    log_weight: Floats, kept: float, log_likelihood: Floats, credence: float, out: Floats
) -> None:
    """Step 2: Bayes' rule on what is `kept` of a belief, with the likelihood to some power."""
    top = spread(-np.inf)
    for run in range(len(out) // LANES):
        revised = add_product(credence * load(log_likelihood, run), kept, load(log_weight, run))
        store(out, run, revised)
        top = larger(revised, top)
    peak = largest(top)
    for run in range(len(out) // LANES):
        store(out, run, load(out, run) - peak)


@subroutine
def add_gains(
    log_policy: Floats,
    policy: Floats,
    n_options: int,
    belief: Floats,
    kept: float,
    chance: float,
    score: Floats,
    memory: float,
    gains: Floats,
    work: Floats,
) -> None:
    """Step 3 for one witness. `work` has two rows, and one for each node with children."""
    child, node, n_runs = 0, 0, score.shape[1] // LANES
    while child < len(gains):
        for run in range(n_runs):
            weight = exp_of_regret(kept * load(belief, run))
            store(work, (0, run), weight * load(score, (0, run)))
            store(work, (1, run), weight * load(score, (1, run)))
        for a in range(n_options):
            child += 1
            if log_policy[a, 0] == -np.inf:  # not on offer
                continue
            masses = scores = spread(0.0)
            for run in range(n_runs):
                masses = add_product(masses, load(work, (0, run)), load(policy, (a, run)))
                scores = add_product(scores, load(work, (1, run)), load(policy, (a, run)))
            mass, has_children = total(masses), child * n_options < len(gains)
            gain = total(scores) / mass
            if has_children or mass < SMALLEST_SAFE:
                imagined = work[2 + child * has_children]
                revise(belief, kept, log_policy[a], 1.0, imagined)
                gain = mean_score(imagined, 1.0, score) if mass < SMALLEST_SAFE else gain
            gains[child - 1] += chance * gain
        node += 1
        belief, kept = work[2 + node], memory


@subroutine
def update(
    log_likelihood: Floats,
    credence: float,
    log_weight: Floats,
    last_seen: Ints,
    row: int,
    step: int,
    memory: float,
) -> None:
    """Step 2 for one witness."""
    kept = remembered(last_seen, row, step, memory)
    revise(log_weight[row], kept, log_likelihood, credence, log_weight[row])
    last_seen[row] = step


@subroutine
def write_worth(
    utility: Floats, gains: Floats, theta: float, patience: float, worth: Floats
) -> None:
    """The worth of each plan: its utility, `theta` times its gain, and the best to follow."""
    n_options = len(utility)
    for k in range(len(gains) - 1, -1, -1):
        worth[k] = utility[k % n_options] + theta * gains[k]
        first_child = (k + 1) * n_options
        if first_child < len(gains):
            best = worth[first_child]
            for child in range(first_child + 1, first_child + n_options):
                best = max(best, worth[child])
            worth[k] += patience * best


@kernel
def with_reputation(utility: Floats, gains: Floats, theta: float, patience: float) -> Floats:
    """The worth of each option now, with the best plan that begins with it."""
    worth = np.empty(len(gains))
    write_worth(utility, gains, theta, patience, worth)
    return worth[: len(utility)]


def with_gains(
    utility: Floats, start: Ints, gains: Floats, plan_start: Ints, theta: Floats, patience: float
) -> Floats:
    """`with_reputation` for many decisions. Those without plans keep their `utility`."""
    worth, work = np.array(utility), np.empty(np.diff(plan_start).max(initial=0))
    _add_plans(worth, start, gains, plan_start, np.ascontiguousarray(theta), patience, work)
    return worth


@inner_kernel
def _add_plans(
    worth: Floats,
    start: Ints,
    gains: Floats,
    plan_start: Ints,
    theta: Floats,
    patience: float,
    work: Floats,
) -> None:
    for i in range(len(theta)):
        if plan_start[i + 1] > plan_start[i]:
            options = worth[start[i] : start[i + 1]]
            write_worth(options, gains[plan_start[i] : plan_start[i + 1]], theta[i], patience, work)
            for a in range(len(options)):
                options[a] = work[a]


@kernel
def _policies(values: Floats, beta: float, n_more: int) -> Floats:
    """The rows of the log policy, those of the policy, and some more. `values` may be unpadded."""
    n, n_rho = values.shape
    work = np.empty((2 * n + n_more, -(-n_rho // LANES) * LANES))
    for a in range(n):
        for r in range(work.shape[1]):
            work[a, r] = values[a, min(r, n_rho - 1)]
    softmax_policy(work, n, beta, work, work[n:])
    return work


@kernel
def option_gains(
    values: Floats,
    beta: float,
    log_weight: Floats,
    last_seen: Ints,
    rows: Ints,
    chances: Floats,
    step: int,
    score: Floats,
    memory: float,
    lookahead: int,
) -> Floats:
    """Steps 1 and 3 for one decision with `values[option, rho]`: the gain of each plan.

    The fields of `Beliefs` and `Judgement` come apart here, because numba takes several
    microseconds to recognise a tuple, and Python calls this for every decision.
    """
    n, gains = len(values), np.zeros(count_plans(len(values), lookahead))
    work = _policies(values, beta, len(gains) // n + 3)
    for w, row in enumerate(rows):
        belief, kept = log_weight[row], remembered(last_seen, row, step, memory)
        add_gains(work, work[n:], n, belief, kept, chances[w], score, memory, gains, work[2 * n :])
    return gains


@kernel
def witness_choice(
    values: Floats,
    beta: float,
    chosen: int,
    credence: float,
    log_weight: Floats,
    last_seen: Ints,
    rows: Ints,
    step: int,
    memory: float,
) -> None:
    """Steps 1 and 2 for one decision: update the beliefs in `rows`."""
    log_likelihood = _policies(values, beta, 0)[chosen]
    for row in rows:
        update(log_likelihood, credence, log_weight, last_seen, row, step, memory)


@subroutine
def draw_option(worth: Floats, beta: float, uniform: float) -> int:
    """Step 4: the option that a softmax chooser takes, given a uniform draw in [0, 1)."""
    best, mass = 0, 0.0
    for a in range(len(worth)):
        best = a if worth[a] > worth[best] else best
    for a in range(len(worth)):
        mass += exp_of_regret(beta * (worth[a] - worth[best]))
    for a in range(len(worth)):
        uniform -= exp_of_regret(beta * (worth[a] - worth[best])) / mass
        if uniform < 0.0:
            return a
    return best  # rounding left the probabilities a hair short of 1
