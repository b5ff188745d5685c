"""Reputation (14.27): an actor asking what its witnesses would conclude.

With `Q[a, rho]` the worth of option a to an actor whose regard for its partner is rho:

1. A witness is a naive observer, for whom `L[a, rho] = softmax_a(beta * Q[a, rho])`.
2. Its belief b over rho starts uniform, and is multiplied by `L[chosen]` at each choice it sees.
3. `gain[a]` sums, over the witnesses, the chance that each is looking times `E[score | b * L[a]]`.
4. The actor chooses by `softmax_a(beta * (Q[a, rho] + theta * gain[a]))`.

An actor who looks ahead imagines facing the same options and audience several times, and plays
the best continuation. Its plans form a tree in heap order: node 0 is now, option a leads from node
k to node `k * n_options + a + 1`, and `gains[k - 1]` is the gain at node k.

Actors call these kernels to choose, and the nested observer calls them to replay a log.
"""

from typing import NamedTuple

import numpy as np

from socialtom.arrays import Floats, Ints
from socialtom.compiled import exp_of_regret, inner_kernel, kernel
from socialtom.theory.rules import Reputation
from socialtom.theory.values import ValueTables, fill_values

# A sum of products of probabilities that falls below this is redone in log space.
_SMALLEST_SAFE = 1e-250


class Judgement(NamedTuple):
    """How witnesses judge, and how far actors plan for it, in the form that kernels take."""

    score: Floats  # (n_rho,) the meta-reward of a belief b is `b @ score`
    memory: float  # the share of its log belief that a witness keeps per step
    lookahead: int
    patience: float  # the weight of each imagined decision, against the one before

    @classmethod
    def of(cls, reputation: Reputation, rho: Floats) -> "Judgement":
        score = rho if reputation.meta_reward == "mean" else helpfulness(rho)
        return cls(score, reputation.memory, reputation.lookahead, reputation.patience)


class Beliefs(NamedTuple):
    """Witnesses' beliefs, a row each. Row 0 is the uniform belief of one who has seen nothing."""

    log_weight: Floats  # (n_beliefs, n_rho) the largest in each row is 0
    last_seen: Ints  # (n_beliefs,) the step of the last update

    @classmethod
    def blank(cls, n_beliefs: int, n_rho: int) -> "Beliefs":
        return cls(np.zeros((n_beliefs, n_rho)), np.zeros(n_beliefs, dtype=np.int64))


class Audiences(NamedTuple):
    """For each of many decisions, the rows of `Beliefs` that it plays to and that it changes."""

    step: Ints  # (n,)
    chosen: Ints  # (n,)
    expected_start: Ints  # (n + 1,) into `expected` and `chance`
    expected: Ints  # beliefs of those who, to the actor, might be looking
    chance: Floats
    informed_start: Ints  # (n + 1,) into `informed`
    informed: Ints  # beliefs of those who saw it or were told
    n_beliefs: int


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


@inner_kernel
def relative_odds(values: Floats, beta: float, log_odds: Floats, odds: Floats) -> None:
    """Write the odds of each option against the best, under each hypothesis: `(options, n)`."""
    n_options, n = values.shape
    best = odds[0]
    for r in range(n):
        best[r] = values[0, r]
    for a in range(1, n_options):
        for r in range(n):
            best[r] = max(best[r], values[a, r])
    for a in range(n_options):
        for r in range(n):
            log_odds[a, r] = beta * (values[a, r] - best[r])
    for a in range(n_options):
        for r in range(n):
            odds[a, r] = exp_of_regret(log_odds[a, r])


@inner_kernel
def softmax_policy(values: Floats, beta: float, log_policy: Floats, policy: Floats) -> None:
    """Write the softmax over the options of `values[option, hypothesis]`, and its log."""
    relative_odds(values, beta, log_policy, policy)
    n_options, n = values.shape
    for r in range(n):
        total = 0.0
        for a in range(n_options):
            total += policy[a, r]
        log_total, share = np.log(total), 1.0 / total
        for a in range(n_options):
            policy[a, r] *= share
            log_policy[a, r] -= log_total


@inner_kernel
def mean_score(log_weight: Floats, score: Floats) -> float:
    """The meta-reward of one belief, whose largest log weight is 0."""
    mass = scored = 0.0
    for r in range(len(score)):
        weight = exp_of_regret(log_weight[r])
        mass += weight
        scored += weight * score[r]
    return scored / mass


@inner_kernel
def remembered(beliefs: Beliefs, row: int, step: int, memory: float) -> float:
    """The share of a log belief that is left at `step`."""
    return 1.0 if memory == 1.0 else memory ** (step - beliefs.last_seen[row])


def mean_scores(beliefs: Beliefs, rows: Ints, step: int, memory: float, score: Floats) -> Floats:
    """The meta-reward, at `step`, of each of the beliefs in `rows`."""
    scores = np.empty(len(rows))
    _write_scores(beliefs, rows, step, memory, score, np.empty(len(score)), scores)
    return scores


@inner_kernel
def _write_scores(
    beliefs: Beliefs,
    rows: Ints,
    step: int,
    memory: float,
    score: Floats,
    faded: Floats,
    out: Floats,
) -> None:
    for k in range(len(rows)):
        kept = remembered(beliefs, rows[k], step, memory)
        for r in range(len(score)):
            faded[r] = kept * beliefs.log_weight[rows[k], r]
        out[k] = mean_score(faded, score)


@inner_kernel
def revise(log_weight: Floats, kept: float, log_likelihood: Floats, out: Floats) -> None:
    """Step 2: Bayes' rule on what is `kept` of a belief."""
    top = -np.inf
    for r in range(len(out)):
        out[r] = kept * log_weight[r] + log_likelihood[r]
        top = max(top, out[r])
    for r in range(len(out)):
        out[r] -= top


@inner_kernel
def write_gains(
    log_policy: Floats,
    policy: Floats,
    beliefs: Beliefs,
    rows: Ints,
    chances: Floats,
    step: int,
    judgement: Judgement,
    gains: Floats,
    imagined: Floats,
) -> None:
    """Add to `gains`. `imagined` has a row for each node with children, and two to work in."""
    n_options, n_rho = policy.shape
    n_parents, score = len(gains) // n_options, judgement.score
    weight, spare = imagined[n_parents], imagined[n_parents + 1]
    for w in range(len(rows)):
        for node in range(n_parents):
            if node == 0:
                belief = beliefs.log_weight[rows[w]]
                kept = remembered(beliefs, rows[w], step, judgement.memory)
            else:
                belief, kept = imagined[node], judgement.memory
            for r in range(n_rho):
                weight[r] = exp_of_regret(kept * belief[r])
            for a in range(n_options):
                if log_policy[a, 0] == -np.inf:  # not on offer
                    continue
                mass = scored = 0.0
                for r in range(n_rho):
                    mass += weight[r] * policy[a, r]
                    scored += weight[r] * policy[a, r] * score[r]
                if mass < _SMALLEST_SAFE:
                    revise(belief, kept, log_policy[a], spare)
                    scored, mass = mean_score(spare, score), 1.0
                child = node * n_options + a + 1
                gains[child - 1] += chances[w] * scored / mass
                if child < n_parents:
                    revise(belief, kept, log_policy[a], imagined[child])


@inner_kernel
def _update(log_likelihood: Floats, beliefs: Beliefs, rows: Ints, step: int, memory: float) -> None:
    for row in rows:
        belief = beliefs.log_weight[row]
        revise(belief, remembered(beliefs, row, step, memory), log_likelihood, belief)
        beliefs.last_seen[row] = step


@inner_kernel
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
    _add_gains(worth, start, gains, plan_start, np.ascontiguousarray(theta), patience, work)
    return worth


@inner_kernel
def _add_gains(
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
    microseconds to recognise a tuple and every actor calls this at every step.
    """
    n, gains = len(values), np.zeros(count_plans(len(values), lookahead))
    work = np.empty((2 * n + len(gains) // n + 2, len(score)))
    log_policy, policy, imagined = work[:n], work[n : 2 * n], work[2 * n :]
    softmax_policy(values, beta, log_policy, policy)
    beliefs, judgement = Beliefs(log_weight, last_seen), Judgement(score, memory, lookahead, 1.0)
    write_gains(log_policy, policy, beliefs, rows, chances, step, judgement, gains, imagined)
    return gains


@kernel
def witness_choice(
    values: Floats,
    beta: float,
    chosen: int,
    log_weight: Floats,
    last_seen: Ints,
    rows: Ints,
    step: int,
    memory: float,
) -> None:
    """Steps 1 and 2 for one decision: update the beliefs in `rows`."""
    log_policy, policy = np.empty_like(values), np.empty_like(values)
    softmax_policy(values, beta, log_policy, policy)
    _update(log_policy[chosen], Beliefs(log_weight, last_seen), rows, step, memory)


@inner_kernel
def draw_option(worth: Floats, beta: float, uniform: float, work: Floats) -> int:
    """Step 4: the option that a softmax chooser takes, given a uniform draw in [0, 1).

    `work` is `(3, n_options or more, 1)`.
    """
    values, policy, best = work[0, : len(worth)], work[2], 0
    for a in range(len(worth)):
        values[a, 0] = worth[a]
    softmax_policy(values, beta, work[1], policy)
    for a in range(len(worth)):
        uniform -= policy[a, 0]
        if uniform < 0.0:
            return a
        best = a if worth[a] > worth[best] else best
    return best  # rounding left the probabilities a hair short of 1


@kernel
def pick(worth: Floats, beta: float, uniform: float) -> int:
    """`draw_option` for one decision."""
    return draw_option(worth, beta, uniform, np.empty((3, len(worth), 1)))


def replay_gains(
    tables: ValueTables,
    beta: Floats,
    audiences: Audiences,
    judgement: Judgement,
    plan_start: Ints,
    rows: Ints,
    beliefs: Beliefs | None = None,
) -> Floats:
    """Steps 1 to 3 over the decisions in `rows`, in order, each with its actor's `beta[i]`.

    Decision i's gains start at `plan_start[i]`. Any `beliefs` given are updated in place.
    """
    n_rho, most = len(tables.rho), tables.most_options
    beliefs = beliefs or Beliefs.blank(audiences.n_beliefs, n_rho)
    gains = np.zeros(plan_start[-1])
    n_parents = sum(most**depth for depth in range(judgement.lookahead))
    work = np.empty((4, max(most, n_parents + 2), n_rho))
    _replay(tables, beta, audiences, judgement, plan_start, rows, beliefs, work, gains)
    return gains


@inner_kernel
def _replay(
    tables: ValueTables,
    beta: Floats,
    audiences: Audiences,
    judgement: Judgement,
    plan_start: Ints,
    rows: Ints,
    beliefs: Beliefs,
    work: Floats,
    gains: Floats,
) -> None:
    for i in rows:
        first, last = audiences.expected_start[i], audiences.expected_start[i + 1]
        informed = audiences.informed[audiences.informed_start[i] : audiences.informed_start[i + 1]]
        if first == last and len(informed) == 0:
            continue
        n = fill_values(tables, i, work[0])
        log_policy, policy = work[1, :n], work[2, :n]
        softmax_policy(work[0, :n], beta[i], log_policy, policy)
        write_gains(
            log_policy,
            policy,
            beliefs,
            audiences.expected[first:last],
            audiences.chance[first:last],
            audiences.step[i],
            judgement,
            gains[plan_start[i] : plan_start[i + 1]],
            work[3],
        )
        chosen = log_policy[audiences.chosen[i]]
        _update(chosen, beliefs, informed, audiences.step[i], judgement.memory)
