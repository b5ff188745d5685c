"""The baseline without a theory of mind: regression from cues to rho, learned on other runs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from threadpoolctl import ThreadpoolController

from socialtom.arrays import Floats, Ints
from socialtom.baselines.conduct import Tally
from socialtom.errors import InputError
from socialtom.inference.axes import INTERVAL
from socialtom.inference.blocks import Map, Survey
from socialtom.inference.conclusion import Conclusion
from socialtom.inference.decisions import Decisions
from socialtom.inference.findings import (
    SUMMARY,
    describe_rho,
    estimate_table,
    named,
    no_actors,
    no_ties,
    tie_table,
)
from socialtom.inference.result import Inference, Replay
from socialtom.inference.verdicts import Indifference
from socialtom.logs.log import Log

FOLDS = 3
PENALTIES = np.logspace(-2, 4, 13)
TREES, LEAVES, TREE_BINS = 80, 10, 32
_BINS, _QUANTILES = 5, 60  # of held-out errors, by the size of the prediction
_CELLS = 400  # numbers held for a pair, for sizing blocks


class TrainingRun(NamedTuple):
    """A simulated log, and the minds that the cues should learn to read from it."""

    log: Log
    edges: pd.DataFrame  # actor, partner, rho
    agents: pd.DataFrame  # agent, theta


@dataclass(frozen=True)
class _CueRegression:
    """Ridge regression, boosted trees or their mean: whichever does best on held-out actors."""

    models: dict[str, Any]
    bin_edges: Floats
    errors: Floats  # (n_bins, n_quantiles) held out and centred

    @classmethod
    def fit(cls, cues: Floats, target: Floats, actor: Ints) -> "_CueRegression":
        from sklearn.model_selection import GroupKFold, cross_val_predict

        models, folds = _learners(), GroupKFold(FOLDS)
        held_out: dict[tuple[str, ...], Floats] = {
            (name,): cross_val_predict(model, cues, target, groups=actor, cv=folds)
            for name, model in models.items()
        }
        held_out[tuple(models)] = np.mean(list(held_out.values()), axis=0)
        best = min(held_out, key=lambda names: np.mean((held_out[names] - target) ** 2))
        bins = np.array_split(np.argsort(held_out[best], kind="stable"), min(_BINS, len(target)))
        levels = (np.arange(_QUANTILES) + 0.5) / _QUANTILES
        errors = np.array([np.quantile((target - held_out[best])[rows], levels) for rows in bins])
        return cls(
            {name: models[name].fit(cues, target) for name in best},
            np.array([held_out[best][rows[0]] for rows in bins[1:]]),
            errors - errors.mean(axis=1, keepdims=True),
        )

    def predict(self, cues: Floats) -> Floats:
        """`(n, n_quantiles)` equally likely values, whose mean is the prediction."""
        mean = np.mean(
            [_predicted(name, model, cues) for name, model in self.models.items()], axis=0
        )
        return mean[:, None] + self.errors[np.searchsorted(self.bin_edges, mean)]


def _learners() -> dict[str, Any]:
    from sklearn.ensemble import HistGradientBoostingRegressor
    from sklearn.linear_model import RidgeCV
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    trees = HistGradientBoostingRegressor(
        max_iter=TREES,
        max_leaf_nodes=LEAVES,
        max_bins=TREE_BINS,
        early_stopping=False,
        random_state=0,
    )
    return {"ridge": make_pipeline(StandardScaler(), RidgeCV(PENALTIES)), "trees": trees}


def _predicted(name: str, model: Any, cues: Floats) -> Floats:
    """On one thread, since the blocks of a log are already spread over the cores."""
    if not len(cues):  # which scikit-learn refuses
        return np.empty(0)
    if name == "ridge":  # without BLAS, whose last digits depend on its threads
        scaler, ridge = model
        return ridge.intercept_ + np.einsum("nc,c->n", scaler.transform(cues), ridge.coef_)
    with _thread_pools().select(user_api="openmp").limit(limits=1):
        return model.predict(cues)


@cache
def _thread_pools() -> ThreadpoolController:
    import sklearn.ensemble  # noqa: F401  (a controller finds only the libraries that are loaded)

    return ThreadpoolController()


@dataclass(frozen=True, repr=False)
class CueBaseline:
    """Predicts rho and theta from conduct. Its intervals come from its held-out errors."""

    rho: Floats
    of_rho: _CueRegression
    of_theta: _CueRegression
    n_pairs: int  # that it was trained on

    @classmethod
    def train(cls, runs: Sequence[TrainingRun], rho: Floats) -> "CueBaseline":
        """Learn from simulated logs whose truth is known. Never score it on one of these."""
        of_pairs, rhos, owners, of_actors = [], [], [], []
        thetas: list[float] = []
        for run in runs:
            log = run.log
            # In the run's order and not the alphabet's, or names would decide the folds.
            agents = dict.fromkeys([*run.agents["agent"], *run.edges["partner"], *log.agents])
            decisions = Decisions.of(log.table(), list(agents), {})
            names = np.array(list(agents), object)
            tally = Tally(decisions).add()
            of_pairs.append(tally.of_pairs())
            of_actors.append(tally.of_actors())
            owners.append(decisions.owner + len(thetas))
            pairs = pd.MultiIndex.from_arrays(names[decisions.pairs.T])
            rhos += run.edges.set_index(["actor", "partner"])["rho"][pairs].tolist()
            actors = names[decisions.actors]
            thetas += run.agents.set_index("agent")["theta"][actors].tolist()
        if len(thetas) < FOLDS:
            raise InputError(f"The cue observer needs at least {FOLDS} actors to learn from.")
        with _thread_pools().limit(limits=1):  # or the sums would depend on the machine
            of_rho = _CueRegression.fit(np.vstack(of_pairs), np.array(rhos), np.concatenate(owners))
            of_theta = _CueRegression.fit(
                np.vstack(of_actors), np.array(thetas), np.arange(len(thetas))
            )
        return cls(rho, of_rho, of_theta, len(rhos))

    def observe(self, log: Log, map: Map = map) -> Inference:
        survey = Survey.of(log.by_partner())
        blocks = list(map(self._read, survey.blocks(survey.n_blocks(_CELLS))))
        none = no_ties(), np.empty((0, len(self.rho))), no_actors("theta")
        ties, posteriors, actors = zip(*(blocks or [none]), strict=True)
        ties = pd.concat(ties, ignore_index=True).sort_values(["actor", "partner"])
        posterior = np.vstack(posteriors)[ties.index]
        ties = named(ties.reset_index(drop=True), log.agents)
        actors = named(pd.concat(actors).sort_values("agent", ignore_index=True), log.agents)
        conclusion = Conclusion(
            ties=ties,
            agents=actors[["agent", "theta_mean", "theta_sd"]],
            estimates=estimate_table(ties, actors, ["theta"]),
            grid=self.rho,
            posterior=posterior,
            settings={"models": list(self.of_rho.models), "trained_on_pairs": self.n_pairs},
            watched=survey.watched,
        )
        replay = None if log.pays_several else Replay(self._trace, _indifference)
        return conclusion.inference("cues", log, self.observe, replay=replay)

    def _read(self, decisions: Decisions) -> tuple[pd.DataFrame, Floats, pd.DataFrame]:
        tally = Tally(decisions).add()
        posterior = self._posterior(tally)
        theta = self.of_theta.predict(tally.of_actors()).clip(min=0)
        theta[~decisions.ever_watched] = np.nan
        found = theta.mean(axis=1), theta.std(axis=1), *np.quantile(theta, INTERVAL, axis=1)
        actors = {f"theta_{key}": values for key, values in zip(SUMMARY, found, strict=True)}
        ties = tie_table(_indifference(decisions), describe_rho(posterior, self.rho))
        return ties, posterior, pd.DataFrame({"agent": decisions.actors} | actors)

    def _posterior(self, tally: Tally) -> Floats:
        """Each likely value is shared between its two nearest grid points, which keeps the mean."""
        likely = self.of_rho.predict(tally.of_pairs())
        n_rho = len(self.rho)
        place = np.interp(likely, self.rho, np.arange(n_rho))
        below = np.minimum(place.astype(int), n_rho - 2)
        cell, size = (below + n_rho * np.arange(len(likely))[:, None]).ravel(), len(likely) * n_rho
        above = (place - below).ravel()
        mass = np.bincount(cell, 1 - above, size) + np.bincount(cell + 1, above, size)
        return mass.reshape(-1, n_rho) / _QUANTILES

    def _trace(self, decisions: Decisions) -> Iterator[Floats]:
        tally = Tally(decisions)
        for rows in [np.empty(0, np.int64), *decisions.rounds()]:
            yield self._posterior(tally.add(rows))


def _indifference(decisions: Decisions) -> Indifference:
    return Indifference.of(decisions, decisions.own, decisions.other)
