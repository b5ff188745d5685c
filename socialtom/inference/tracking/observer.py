"""The tracking observer: the nested one, for minds that drift, flip or are replaced."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa

from socialtom.errors import InputError
from socialtom.inference.blocks import BLOCK_CELLS, Map, Survey
from socialtom.inference.decisions import Decisions, starts
from socialtom.inference.evidence import Evidence
from socialtom.inference.exact import ExactObserver, Found, conclude, joint_of
from socialtom.inference.excerpt import rows_of
from socialtom.inference.findings import describe_rho, named
from socialtom.inference.prior import PopulationPrior
from socialtom.inference.result import Inference
from socialtom.inference.tracking.dynamics import Motion, Rates
from socialtom.inference.tracking.rates import learn
from socialtom.inference.tracking.tracks import Tracker

SAMPLE_ROWS = 20_000  # rates and priors are learned from this many choices, or from all if fewer
HISTORY_ROWS = 1_000_000
MAX_RHO_POINTS = 201
_ROOM = 1.25  # a default grid reaches this many times as far as nearly all rho would, if fixed
_TOO_DEEP = (
    "Regard in this world is deeper than the one level that the tracking observer reads. Its rho "
    "includes what an actor feels for a partner on others' account."
)


@dataclass(frozen=True)
class TrackingObserver(ExactObserver):
    """Its `edges` are as of each actor's last choice. Rates that are not in `rates` are learned."""

    rates: Mapping[str, float] = field(default_factory=dict)

    def admit(self, survey: Survey) -> int:
        """Refuse a log or a grid that is past a limit; otherwise, how many blocks it takes."""
        if (n_rho := len(self.candidates.rho.grid)) > MAX_RHO_POINTS:
            raise InputError(
                f"The tracking observer takes a rho grid of at most {MAX_RHO_POINTS} points; this "
                f"one has {n_rho}."
            )
        self.candidates.reputation.check_plans(survey.most_options)
        return survey.n_blocks(self.cells)

    def tracker(self, sample: Decisions | None) -> Tracker:
        """With the rates and the prior that a `sample` leads to, on a grid that is wide enough."""
        candidates = self.candidates.shared()
        if sample is not None and self.candidates.rho.n_warped:
            found = conclude(
                self.first_prior, Evidence.of(self.candidates, self.first_prior, sample)
            )
            means, grid = found[0].ties["rho_mean"], candidates.rho.grid
            wider = max(_ROOM * np.quantile(np.abs(means), 0.98) / grid[-1], 1)
            candidates = replace(candidates, rho=candidates.rho.fixed(grid * np.ceil(wider)))
        first = replace(self, candidates=candidates).first_prior
        prior = first.on_grids(candidates.rho.grid, candidates.theta.grid)
        tracker = Tracker(candidates, Motion(candidates.rho.grid, Rates(**self.rates), prior))
        return tracker if sample is None else learn(tracker, sample, self.rates, self.learns_prior)

    def read(self, survey: Survey, map: Map = map) -> Inference:
        log, n_blocks, grids = survey.log, self.admit(survey), self.candidates.grids
        tracker = self.tracker(
            Decisions.of(self.sample(survey), log.agents, log.episodes, grids) if n_blocks else None
        )
        read = partial(_read_block, tracker, _window(survey))
        blocks = list(map(read, survey.blocks(n_blocks, grids)))
        found = Found.joined([found for found, _ in blocks], tracker.candidates)
        inference = replace(self, candidates=tracker.candidates).inference(
            survey, tracker.motion.prior, found, tracker.motion.rho, tracker.trace
        )
        history = [named(rows, log.agents) for _, rows in blocks] or [
            inference.edges.assign(step=0)
        ]
        columns = ["step", *inference.edges]
        learned = [name for name in Rates.model_fields if name not in self.rates]
        rates = {"rates": tracker.motion.rates.model_dump(), "learned_rates": learned}
        deep = [_TOO_DEEP] if log.rules and log.rules.depth != 1 else []
        return replace(
            inference,
            warnings=(*inference.warnings, *deep),
            settings={**inference.settings, **rates},
            again=self.observe,
            history=pd.concat(history)[columns].sort_values(columns[:3], ignore_index=True),
            posterior_of=partial(joint_of, log, tracker.candidates, tracker.follow, tracker.prior),
        )

    @property
    def room(self) -> tuple[int, float]:
        """How many choices, and how many pairs, there is time and memory to learn from."""
        points = len(self.candidates.rho) * len(self.candidates.theta)
        return min(SAMPLE_ROWS, 2 * BLOCK_CELLS // points), 2 * BLOCK_CELLS / self.cells

    def sample(self, survey: Survey) -> pa.Table:
        """The choices of some actors. Having no time, they are taken in the order of the rows."""
        return rows_of(replace(survey, log=replace(survey.log, timed=True)), (), *self.room)

    def fit(self, decisions: Decisions) -> tuple[Evidence, PopulationPrior]:
        tracker = self.tracker(decisions)
        return tracker.follow(decisions), tracker.prior


def _window(survey: Survey) -> int:
    """The history keeps each pair's last choice in every so many, to stay near `HISTORY_ROWS`."""
    return max(-(-survey.n_decisions // HISTORY_ROWS), 1)


def _read_block(tracker: Tracker, window: int, decisions: Decisions) -> tuple[Found, pd.DataFrame]:
    tracks = tracker.follow(decisions)
    order = np.argsort(decisions.pair, kind="stable")
    pair, step = decisions.pair[order], decisions.step[order]
    counts = np.bincount(pair)
    n = np.arange(1, len(pair) + 1) - starts(counts)[pair]
    # The moves of one step make one row, and so do those of one window.
    ends = np.flatnonzero((n == counts[pair]) | (step != np.roll(step, -1)))
    part = (n[ends] - 1) // window
    ends = ends[(n[ends] == counts[pair[ends]]) | (part != np.roll(part, -1))]
    found, indifference = conclude(tracker.prior, tracks)
    then = describe_rho(tracks.after[order[ends]], tracker.motion.rho)
    interval = then["rho_low"], then["rho_high"]
    then |= indifference.verdicts(pair[ends], n[ends], *interval, tracks.course)
    history = pd.DataFrame(decisions.pairs[pair[ends]], columns=["actor", "partner"])
    return found, history.assign(step=step[ends], n=n[ends], **then)
