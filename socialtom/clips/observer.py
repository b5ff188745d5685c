"""Inverse planning on a clip: Bayes' rule (14.1) over pairs of minds, after every tick."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from socialtom._kernels.decorators import kernel
from socialtom.arrays import Floats, Ints
from socialtom.clips.clip import Clip, require_pair
from socialtom.clips.clock import has_moved
from socialtom.clips.likelihood import PlannedClip
from socialtom.clips.minds import CONDUCT, RELATIONSHIPS, SOCIAL_GOALS, MindPairs
from socialtom.clips.policy import Movers
from socialtom.errors import InputError
from socialtom.theory.posterior import Posterior, Quantities

_MOST_ODDS = 100.0  # by the pace alone
_MET = 0.2  # of a clip, for which agents must be near; by chance they are for about half as long
_DONE = 0.05  # the odds that a pair which gives up its goals takes up no others
_RESUMES = 3.0  # times `change`: friends and foes do not stay out of each other's way for long


@dataclass(frozen=True, eq=False, repr=False)
class ClipPosterior:
    """What an observer concludes from a clip. `infer_minds` makes it.

    Attributes
    ----------
    course
        By frame, the probability of `friendly`, `neutral` and `adversarial`.
    goals
        By frame, the probability of each agent's goals. The columns are `(agent, goal)`, and
        "help" and "hinder" are among the goals.
    posterior
        At the end, a `Posterior` over `rho(AGENT)` for each agent, and the three relationships as
        0 or 1.
    conduct
        For each agent, the probability that over the whole clip it `serves`, `ignores` or `thwarts`
        what the other wants, or has `no say`, as when it is helped, chased or still.
    evidence
        The likelihood of the tracks if it chose each of the first three. Its prior mean is 1.

    Example
    -------
    >>> from socialtom import clips
    >>> found = clips.infer_minds(clips.simulate_clip("a to ne", "b to sw"))
    >>> found.goals["a"].iloc[-1].idxmax(), list(found.rho.columns)
    ('a to ne', ['a', 'b'])
    """

    course: pd.DataFrame
    goals: pd.DataFrame
    posterior: Posterior
    conduct: pd.DataFrame
    evidence: pd.DataFrame

    @property
    def relationship(self) -> pd.Series:
        """The probability of each relationship, at the end."""
        return self.course.iloc[-1].rename("probability")

    @property
    def rho(self) -> pd.DataFrame:
        """By frame, the posterior mean of each agent's rho toward the other."""
        return self.goals.xs("help", axis=1, level=1) - self.goals.xs("hinder", axis=1, level=1)

    def __repr__(self) -> str:
        lines = [", ".join(f"{name} {p:.2f}" for name, p in self.relationship.items())]
        for agent, rho in self.rho.iloc[-1].items():
            goals = self.goals[agent].iloc[-1]
            lines.append(f"{agent}: {goals.idxmax()} ({goals.max():.2f}), rho {rho:+.2f}")
        return "\n".join(lines)


def infer_minds(clip: Clip, movers: Movers | None = None, *, pace: float = 1.0) -> ClipPosterior:
    """Infer each agent's goal and rho, and their relationship, frame by frame.

    Parameters
    ----------
    clip
        Of two agents: from `read_clips`, `Clip.pairs` or `simulate_clip`.
    movers
        What the observer assumes of how agents move. By default, `Movers()`.
    pace
        How many times as fast as usual its agents move. See `paces`.

    Returns
    -------
    ClipPosterior
        Its first frame holds the prior. Frames between ticks are interpolated.

    Example
    -------
    >>> from socialtom import clips
    >>> infer_minds(clips.simulate_clip("box to ne", "box to sw")).relationship.idxmax()
    'adversarial'
    """
    require_pair(clip)
    if not 0 < pace < np.inf:
        raise InputError(f"pace must be above 0; got {pace!r:.60}.")
    planned, movers = PlannedClip.of(clip), movers or Movers()
    pairs, odds = planned.pairs, np.clip(pace**movers.haste, 1 / _MOST_ODDS, _MOST_ODDS)
    shares = np.array([2 / (1 + odds), 1, 2 * odds / (1 + odds)])
    planned = replace(planned, log_prior=planned.log_prior + np.log(shares)[pairs.relationship])
    numbers = {f"rho({agent})": pairs.rho[:, k] for k, agent in enumerate(clip.agents)}
    numbers |= {name: pairs.relationship == k for k, name in enumerate(RELATIONSHIPS)}
    categories = {
        f"goal({agent})": np.array(pairs.labels(k)) for k, agent in enumerate(clip.agents)
    }
    categories["relationship"] = np.array(RELATIONSHIPS)[pairs.relationship]

    by_tick: dict[str, list[pd.DataFrame]] = {name: [] for name in categories}
    said = np.zeros((len(pairs.kind), 3))
    for posterior in _posteriors(planned, movers, numbers | categories, said):
        for name, tables in by_tick.items():
            tables.append(posterior.marginal(name))
    *goals, course = (_at_frames(pd.concat(tables), clip.frames) for tables in by_tick.values())
    goals = [each.assign(**{word: each.get(word, 0.0) for word in SOCIAL_GOALS}) for each in goals]
    now, at_first = np.exp(posterior.log_prob[-1]), np.exp(planned.log_prior)
    conduct = _as_shown(_conduct(pairs, now, said, clip.agents), clip, planned)
    # The pace is evidence too, so it is not divided out.
    prior = _conduct(pairs, at_first / shares[pairs.relationship], _say(pairs), clip.agents)
    evidence = conduct[list(CONDUCT)] / prior.div(prior.sum(axis=1), axis=0)
    return ClipPosterior(
        course[list(RELATIONSHIPS)],
        pd.concat(goals, axis=1, keys=clip.agents, names=["agent", "goal"]),
        replace(posterior.select(numbers), log_prior=planned.log_prior),
        conduct,
        evidence.add(conduct["no say"], axis=0),
    )


def _say(pairs: MindPairs) -> Floats:
    """`(n_pairs, 3)`: whether each agent has a say, and whether the pair is at its goals at all."""
    return np.c_[pairs.has_a_say, ~pairs.done].astype(float)


def _conduct(pairs: MindPairs, chance: Floats, said: Floats, agents: Sequence[str]) -> pd.DataFrame:
    """Each relationship's `chance`, times the share of its ticks in which an agent had a say."""
    members = chance * (pairs.relationship == np.arange(len(RELATIONSHIPS))[:, None])
    ticks = members @ said
    found = members.sum(axis=1) * ticks[:, :2].T / (ticks[:, 2] + 1e-300)
    return pd.DataFrame(found, pd.Index(agents, name="agent"), list(CONDUCT))


def _as_shown(conduct: pd.DataFrame, clip: Clip, planned: PlannedClip) -> pd.DataFrame:
    """An agent who hardly moved had no say. Nor did one serve or thwart another whom it never met.

    Such readings rest on the prior and the pace, which would count again in every clip.
    """
    touched = planned.touching.max(axis=0)[:, 2:].min(axis=0)  # each object, by both
    met = planned.closeness.near.mean() > _MET or (touched > 0.5).any()
    shown = conduct * np.outer(has_moved(clip), [met, True, met])
    return shown.assign(**{"no say": (1 - shown.sum(axis=1)).clip(0)})


def _posteriors(
    planned: PlannedClip, movers: Movers, values: Quantities, said: Floats
) -> Iterator[Posterior]:
    """The posterior by tick, in blocks of ticks, since a long clip's is too large to keep.

    For each pair of minds that the clip may end in, `said` gets the expected sums of `_say`.
    """
    pairs, prior = planned.pairs, np.exp(planned.log_prior)
    relationship, done, log_weight = pairs.relationship, 0, planned.log_prior.copy()
    # A pair that changes its goals keeps its relationship.
    after = np.where(pairs.done, _DONE, prior / np.bincount(relationship, prior)[relationship])
    after /= np.bincount(relationship, after)[relationship]
    change = np.where(pairs.done, _RESUMES * movers.change, movers.change)
    for block in planned.log_likelihoods(movers):
        ticks = done + np.arange(len(block))
        success = planned.log_success(ticks, movers)
        steps = movers.evidence * block
        state = log_weight, said
        joint = _changing(state, _say(pairs), steps, success, relationship, change, after, not done)
        yield Posterior.from_log_joint(values, joint, pd.Index(planned.ticks.times[ticks]))
        done += len(block)


@kernel
def _changing(
    state: tuple[Floats, Floats],
    counted: Floats,
    steps: Floats,
    success: Floats,
    group: Ints,
    change: Floats,
    after: Floats,
    start: bool,
) -> Floats:
    """The forward filter over pairs of minds. It leaves `state` ready to go on.

    That is each pair's log weight, and the sums of `counted` to be expected of the paths to it.
    A pair that gives up a goal keeps what it has lost by its lack of `success`.
    """
    (log_weight, sums), joint = state, np.empty_like(steps)
    for tick in range(len(steps)):
        if tick or not start:
            top, leaving = np.full(group.max() + 1, -np.inf), np.zeros(group.max() + 1)
            for pair, own in enumerate(group):
                top[own] = max(top[own], log_weight[pair])
            weight = np.exp(log_weight - top[group])
            carried = np.zeros((len(top), sums.shape[1]))
            for pair, own in enumerate(group):
                leaves = change[pair] * weight[pair] * np.exp(success[tick, pair])
                leaving[own] += leaves
                for k in range(sums.shape[1]):
                    carried[own, k] += leaves * sums[pair, k]
            for pair, own in enumerate(group):
                stays = (1 - change[pair]) * weight[pair]
                total = stays + after[pair] * leaving[own] + 1e-300
                log_weight[pair] = top[own] + np.log(total)
                for k in range(sums.shape[1]):
                    sums[pair, k] = (stays * sums[pair, k] + after[pair] * carried[own, k]) / total
        sums += counted
        log_weight += steps[tick]
        joint[tick] = log_weight + success[tick]
    return joint


def _at_frames(by_tick: pd.DataFrame, frames: Floats) -> pd.DataFrame:
    times = by_tick.index.to_numpy()
    chances = np.column_stack([np.interp(frames, times, each) for each in by_tick.to_numpy().T])
    return pd.DataFrame(chances.clip(0, 1), pd.Index(frames, name="frame"), by_tick.columns)
