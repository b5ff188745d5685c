"""Predicting choices that are held out. Whatever is fitted, is fitted to the others alone."""

from dataclasses import replace

import numpy as np

from socialtom.arrays import Bools, Floats
from socialtom.inference.decisions import Decisions, starts
from socialtom.inference.exact import ExactObserver
from socialtom.inference.excerpt import Excerpt
from socialtom.inference.general.choices import Chances
from socialtom.inference.general.observer import UtilityObserver
from socialtom.inference.tracking.dynamics import Motion, Rates
from socialtom.inference.tracking.observer import TrackingObserver
from socialtom.inference.tracking.tracks import Tracker
from socialtom.theory.choice import log_total
from socialtom.theory.parameter import Parameter
from socialtom.theory.utility import LINEAR

Planner = ExactObserver | UtilityObserver
DRAWS, BRIEF_DRAWS = 1000, 200
CONVINCING = np.log(1000.0)
WORTH_TELLING = 0.005  # a gain in log probability per choice


def improvement(gains: Floats, tries: int = 1) -> float:
    """The mean of some `gains` in the log probability of held-out choices; 0 unless it convinces.

    They must make the choices 1,000 times as likely, for each of the `tries` that were made. If the
    forecasts that they improve on are right, that happens at most once in 1,000 logs.
    """
    convincing = gains.sum() > CONVINCING + np.log(tries) and gains.mean() > WORTH_TELLING
    return float(gains.mean()) if convincing else 0.0


def last_choices(made: Decisions, share: float) -> Bools:
    """The last `share` of each actor's decisions, rounded to the nearest, but never its first."""
    actor = made.owner[made.pair]
    counts = np.bincount(actor)
    n_known = np.maximum(np.rint(counts * (1 - share)), 1).astype(np.int64)
    return np.arange(len(actor)) >= (starts(counts)[:-1] + n_known)[actor]


def drawn_minds(observer: Planner, excerpt: Excerpt, brief: bool = False) -> tuple[Chances, Floats]:
    """Minds from the posterior, given the decisions that are counted; and how they choose."""
    n = BRIEF_DRAWS if brief else DRAWS
    if isinstance(observer, UtilityObserver):
        fitted = observer.fit(excerpt, brief)
        return fitted.chances, fitted.minds(n)
    evidence, prior = observer.fit(excerpt.decisions)
    minds, names = evidence.draws(prior, n), ["beta", "theta", "rho"]
    spans = zip(names, minds.min(axis=(0, 2)), minds.max(axis=(0, 2)), strict=True)
    utility = LINEAR.with_parameters(
        *(
            Parameter(name, range=(low, high), per="pair" if name == "rho" else "actor")
            if low < high
            else Parameter(name, float(low))
            for name, low, high in spans
        )
    )
    chances = Chances(excerpt, utility, names, excerpt.decisions.pair, evidence.candidates)
    chances.assume({})
    return chances, minds


def in_turn(observer: ExactObserver, excerpt: Excerpt) -> Floats:
    """The log probability of each decision that is held out, given the actor's earlier ones.

    An observer of fixed minds is the tracking one with every rate of change at 0.
    """
    known = excerpt.decisions
    every = replace(known, counted=np.ones(len(known), bool))
    if isinstance(observer, TrackingObserver):
        return observer.tracker(known).forecast(known, every)
    candidates = observer.candidates.shared()
    grids = candidates.rho.grid, candidates.theta.grid
    motion = Motion(grids[0], Rates(), observer.fit(known)[1].on_grids(*grids))
    return Tracker(candidates, motion).forecast(known, every)


def reweighted(chances: Chances, minds: Floats) -> Floats:
    """As `in_turn`, from `drawn_minds`. Each choice reweights them for its pair's later ones."""
    made = chances.made
    later = np.flatnonzero(~made.counted)
    later = later[np.argsort(made.pair[later], kind="stable")]
    first, taken = np.searchsorted(made.pair[later], made.pair[later]), made.taken[later]
    through, before = np.full((2, len(later)), -np.inf)
    for some in chances.batches(minds):
        logs = np.log(chances.of_options(some)[:, taken].clip(min=1e-300))
        running = np.hstack([np.zeros((len(some), 1)), logs.cumsum(axis=1)])
        through = np.logaddexp(through, log_total(running[:, 1:] - running[:, first], 0)[0])
        before = np.logaddexp(before, log_total(running[:, :-1] - running[:, first], 0)[0])
    forecast = np.zeros(len(made))
    forecast[later] = through - before
    return forecast
