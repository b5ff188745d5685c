"""Learning how fast minds change: the rates under which a log's choices are best predicted."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from socialtom.arrays import Floats
from socialtom.inference.decisions import Decisions
from socialtom.inference.grids.learning import learn_pooled
from socialtom.inference.grids.prior import PopulationPrior
from socialtom.inference.likelihood import Likelihood
from socialtom.inference.model import Rates
from socialtom.inference.tracking.dynamics import Motion
from socialtom.inference.tracking.filtering import Batch, Filter, batches
from socialtom.inference.tracking.tracks import Tracker, Tracks

# Half a change of each kind is imagined in this many choices. So a short log is taken to be fairly
# steady, and no log, however steady, makes a change seem impossible.
_IMAGINED_CHANGES, _IMAGINED_CHOICES = 0.5, 50.0
_FEWEST = 1e-7  # changes per choice
_SETTLED = 0.05  # a gain in log probability that is not worth another step


class RateSearch:
    """Rates as the log of changes per choice of a pair, which suits any unit of time.

    For the drift, one change is a move whose variance is that of the whole grid.
    """

    def __init__(self, sample: Decisions, rho: Floats, given: Mapping[str, float]) -> None:
        order = np.argsort(sample.pair, kind="stable")
        gaps = np.diff(sample.step[order])[np.diff(sample.pair[order]) == 0]
        self._gap = float(gaps[gaps > 0].mean()) if gaps.any() else 1.0
        self._sample, self._variance, self._given = sample, float(rho.var()), given
        self.free = [name for name in Rates.model_fields if name not in given]
        self._point = np.full(len(self.free), np.log(_IMAGINED_CHANGES / _IMAGINED_CHOICES))

    def at(self, motion: Motion, point: Floats | None = None) -> Motion:
        """`motion` with the rates at `point`, or with the best so far."""
        per_step = np.exp(self._point if point is None else point) / self._gap
        rates = dict(zip(self.free, per_step.tolist(), strict=True))
        if "drift" in rates:
            rates["drift"] = (rates["drift"] * self._variance) ** 0.5
        return replace(motion, rates=Rates(**rates, **self._given))

    def best(self, motion: Motion, known: Sequence[Batch], first: Floats | None = None) -> Motion:
        """Climb to the most probable rates, given the likelihoods of the sample. See `Filter`."""
        from scipy.optimize import minimize

        longest = int(np.ptp(self._sample.step))

        def surprise(point: Floats) -> float:
            tried = self.at(motion, point)
            one = Filter(self._sample, tried, tried.powers(longest), first)
            log_prior = _IMAGINED_CHANGES * point.sum() - _IMAGINED_CHOICES * np.exp(point).sum()
            return -log_prior - sum(one.read(batch)[0].sum() for batch in known)

        if self.free:
            bounds = [(np.log(_FEWEST), 0.0)] * len(self.free)
            options = {"ftol": _SETTLED, "eps": 1e-4}
            found = minimize(surprise, self._point, method="SLSQP", bounds=bounds, options=options)
            self._point = found.x
        return self.at(motion)


def learn(
    tracker: Tracker, sample: Decisions, given: Mapping[str, float], learns_prior: bool
) -> Tracker:
    """`tracker` with the rates that are not `given`, and perhaps a prior, learned from `sample`.

    Rates come first, then the prior and the betas under those rates, and then the rates again.
    """
    search = RateSearch(sample, tracker.motion.rho, given)
    tracker = replace(tracker, motion=search.at(tracker.motion))
    if search.free:
        tracks = None if tracker.candidates.beta else tracker.follow(sample)
        tracker = _improved(tracker, search, sample, tracks)
    if not learns_prior and (tracker.candidates.beta or not search.free):
        return tracker
    tracks = tracker.follow(sample)
    if learns_prior:
        learned = learn_pooled([tracks], PopulationPrior.expected(tracker.candidates))
        prior = learned.on_grids(tracker.motion.rho, tracker.candidates.theta.grid)
        tracker = replace(tracker, motion=replace(tracker.motion, prior=prior))
    return _improved(tracker, search, sample, tracks) if search.free else tracker


def _improved(
    tracker: Tracker, search: RateSearch, sample: Decisions, tracks: Tracks | None
) -> Tracker:
    """With the best rates. An unknown beta is held at its estimate in `tracks`."""
    rows, beta = np.arange(len(sample)), np.full(len(sample), tracker.candidates.beta or 1.0)
    if tracks is not None:
        weight = tracks.posterior(tracker.prior)[1].sum(axis=2)
        beta = np.exp((weight * np.log(tracks.beta)).sum(axis=1))[sample.owner[sample.pair]]
    likelihood = Likelihood(sample, tracker.candidates)
    known = list(batches(likelihood, beta, likelihood.gains(beta, rows), rows))
    return replace(tracker, motion=search.best(tracker.motion, known))
