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
from socialtom.inference.evidence import Prior
from socialtom.inference.exact import ExactObserver, Found, conclude
from socialtom.inference.result import Inference, Replay
from socialtom.inference.summaries import edge_table
from socialtom.inference.tracking.dynamics import Motion, Rates
from socialtom.inference.tracking.rates import learn
from socialtom.inference.tracking.tracks import Tracker

SAMPLE_ROWS = 20_000  # rates and priors are learned from this many choices, or from all if fewer
SAMPLE_ACTORS = 20  # and from this many actors at least, if need be from their first choices
HISTORY_ROWS = 1_000_000
MAX_RHO_POINTS = 201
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
        hypotheses = self.hypotheses
        if len(hypotheses.rho) > MAX_RHO_POINTS:
            raise InputError(
                f"The tracking observer takes a rho grid of at most {MAX_RHO_POINTS} points; this "
                f"one has {len(hypotheses.rho)}."
            )
        hypotheses.reputation.check_plans(survey.most_options)
        return survey.n_blocks(self.cells)

    def read(self, survey: Survey, map: Map = map) -> Inference:
        hypotheses, log, n_blocks = self.hypotheses, survey.log, self.admit(survey)
        motion = Motion(hypotheses.rho, Rates(**self.rates), Prior.uniform(hypotheses))
        tracker = Tracker(hypotheses, self.beta, self.stake, motion)
        if n_blocks:
            sample = Decisions.of(self.sample(survey), log.agents, log.episodes, hypotheses.grids)
            tracker = learn(tracker, sample, self.rates, self.learns_prior)
        read = partial(_read_block, tracker, log.agents, _window(survey))
        blocks = list(map(read, survey.blocks(n_blocks, hypotheses.grids)))
        found = self._join([found for found, _ in blocks])
        inference = self._inference(survey, tracker.motion.prior, found)
        history = [rows for _, rows in blocks] or [inference.edges.assign(step=0)]
        columns = ["step", *inference.edges]
        learned = [name for name in Rates.model_fields if name not in self.rates]
        rates = {"rates": tracker.motion.rates.model_dump(), "learned_rates": learned}
        deep = [_TOO_DEEP] if log.rules and log.rules.depth != 1 else []
        return replace(
            inference,
            warnings=(*inference.warnings, *deep),
            settings={**inference.settings, **rates},
            replay=Replay(tracker.trace, hypotheses.grids),
            history=pd.concat(history)[columns].sort_values(columns[:3], ignore_index=True),
        )

    def sample(self, survey: Survey) -> pa.Table:
        """The choices of some actors drawn at random: as many as there is time and memory for."""
        log, hypotheses, actors = survey.log, self.hypotheses, survey.actors
        most = min(SAMPLE_ROWS, 2 * BLOCK_CELLS // (len(hypotheses.rho) * len(hypotheses.theta)))
        enough = max(len(actors) * most // survey.n_decisions, SAMPLE_ACTORS)
        room = np.count_nonzero(survey.n_partners[actors].cumsum() * self.cells <= 2 * BLOCK_CELLS)
        names = [log.agents[actor] for actor in actors[: max(min(enough, room), 1)]]
        parts: list[pa.Table] = []
        for chunk in log.by_any(names).chunks():
            parts.append(chunk[: most - sum(len(part) for part in parts)])
            if len(parts[-1]) < len(chunk):
                break
        return pa.concat_tables(parts)


def _window(survey: Survey) -> int:
    """The history keeps each pair's last choice in every so many, to stay near `HISTORY_ROWS`."""
    return max(-(-survey.n_decisions // HISTORY_ROWS), 1)


def _read_block(
    tracker: Tracker, agents: tuple[str, ...], window: int, decisions: Decisions
) -> tuple[Found, pd.DataFrame]:
    tracks = tracker.follow(decisions)
    order = np.argsort(decisions.pair, kind="stable")
    pair, step = decisions.pair[order], decisions.step[order]
    n = np.arange(1, len(pair) + 1) - starts(tracks.n)[pair]
    # The moves of one step make one row, and so do those of one window.
    ends = np.flatnonzero((n == tracks.n[pair]) | (step != np.roll(step, -1)))
    part = (n[ends] - 1) // window
    ends = ends[(n[ends] == tracks.n[pair[ends]]) | (part != np.roll(part, -1))]
    after, rho = tracks.after[order[ends]], tracker.hypotheses.rho
    history = edge_table(agents, decisions.pairs[pair[ends]], n[ends], after, rho)
    return conclude(tracker.motion.prior, tracks), history.assign(step=step[ends])
