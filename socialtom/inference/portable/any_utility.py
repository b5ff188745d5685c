"""A fit of any utility is kept as its draws of scores, with the priors that give them meaning."""

from collections.abc import Mapping
from copy import copy
from dataclasses import replace
from operator import getitem
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from socialtom.arrays import Floats, Ints
from socialtom.errors import InputError
from socialtom.inference.blocks import Survey
from socialtom.inference.excerpt import Excerpt, rows_of
from socialtom.inference.general.conditions import Conditions
from socialtom.inference.general.engine import columns_read
from socialtom.inference.general.fit import SampledFit
from socialtom.inference.general.headlines import headlines
from socialtom.inference.general.hierarchy import Hierarchy, ScoreDraws, Unknowns
from socialtom.inference.general.population import Hyperprior
from socialtom.inference.general.sampler import Sampler
from socialtom.inference.likelihood import Candidates
from socialtom.inference.model import Model
from socialtom.inference.people import People
from socialtom.inference.portable.portable import Portable, places_in, spaced
from socialtom.inference.recall import with_history
from socialtom.inference.result import Inference
from socialtom.inference.tracking.utility_fit import TrackingSampler, UtilityTracks
from socialtom.logs.log import SEEN, Log

_OF_TRACKS = 200  # draws, at least, among which one is picked


class PortableUtility(Portable[SampledFit]):
    kind = "utility"

    @property
    def candidates(self) -> Candidates:
        return self.fit.probabilities.likelihood.candidates

    def state(self) -> dict[str, Any]:
        fit = self.fit
        assumed = {"utility": fit.probabilities.utility, "candidates": self.candidates}
        return assumed | {"typical": fit.typical, "scores": fit.scores}

    @classmethod
    def restored(cls, state: Mapping[str, Any], model: Model, found: Inference) -> Self:
        excerpt = _excerpt(found.log, found, state["candidates"], model)
        sampler = Sampler(excerpt, state["utility"], state["candidates"], model)
        return cls(_sampled(sampler, state, found), model)

    def readers(self, found: Inference) -> dict[str, Any]:
        return {"fitted": self.fit, "posterior_of": self.fit.joint}

    def people(self, excerpt: Excerpt, n: int, rng: np.random.Generator) -> People:
        """In any conditions that the log had, whether or not this actor was in them."""
        fit, tiers = self.fit, self.fit.hierarchy
        known, made = fit.probabilities.excerpt, excerpt.decisions
        if SEEN in columns_read(fit.probabilities.utility, self.model, known.log):
            excerpt = excerpt.with_no_unnamed_audience()
        conditions, codes = _coded(tiers.conditions, known, excerpt)
        keys = np.c_[made.partners.pair, codes[made.partners.decision]]
        cells, cell = np.unique(keys, axis=0, return_inverse=True)
        pair, codes = cells[:, 0], cells[:, 1:]
        scores = fit.scores.take(spaced(len(fit.scores.unknowns.actors), n, rng))
        actors, pairs = _unknowns(tiers, scores, known, excerpt, rng)
        traits = conditions.weights(tiers.between[1:], codes)
        actors = actors[:, made.owner[pair]] + _of_traits(tiers, scores, traits)
        # Each cell stands as an actor and a pair of its own, whose conditions may be new to it.
        apart = copy(tiers)
        apart.pair = apart.owner = np.arange(len(cells))
        apart.weights = conditions.weights(tiers.contrasts, codes)
        minds = apart.values(
            apart.scores(Unknowns(actors, pairs[:, pair], scores.unknowns.population))
        )
        return People(
            excerpt,
            fit.probabilities.utility,
            dict(zip(tiers.names, minds.swapaxes(0, 1), strict=True)),
            cell.ravel(),
            self.candidates,
            fit.typical,
            _stakes(fit, codes),
            level=[":".join(map(getitem, conditions.levels, each)) for each in codes.tolist()],
            population=headlines(tiers, scores) if n == 1 else {},
        )


class PortableUtilityTracks(Portable[UtilityTracks]):
    """Its people are as of each actor's last choice."""

    kind = "utility tracks"

    @property
    def _sampled(self) -> PortableUtility:
        """All but a rho that moves."""
        return PortableUtility(self.fit.sampled, self.model)

    @property
    def candidates(self) -> Candidates:
        return self._sampled.candidates

    def state(self) -> dict[str, Any]:
        own = {name: getattr(self.fit, name) for name in ("motion", "axis", "first", "filtered")}
        return self._sampled.state() | own | {"summed_by": self.fit.likelihood.motion}

    @classmethod
    def restored(cls, state: Mapping[str, Any], model: Model, found: Inference) -> Self:
        excerpt = _excerpt(replace(found.log, timed=True), found, state["candidates"], model)
        assumed = excerpt, state["utility"], state["candidates"], model
        sampler = TrackingSampler(*assumed, state["motion"].rho)
        sampler.likelihood.assume(state["summed_by"])
        own = (state[name] for name in ("motion", "axis", "first", "filtered"))
        tiers, sampled = Sampler(*assumed).hierarchy, _sampled(sampler, state, found)
        given = tiers, sampler.probabilities, found.mixing, sampled, sampler.likelihood
        return cls(UtilityTracks(*given, *own), model)

    def readers(self, found: Inference) -> dict[str, Any]:
        return {"fitted": self.fit, "posterior_of": self.fit.joint}

    def people(self, excerpt: Excerpt, n: int, rng: np.random.Generator) -> People:
        fit, motion, n_pairs = self.fit, self.fit.motion, len(excerpt.decisions.pairs)
        people = self._sampled.people(excerpt, n, rng)
        minds = people.minds if people.values else np.empty((n, 0, n_pairs))
        met = excerpt.decisions.order_met
        fresh = rng.choice(
            motion.rho, (met.max() + 1, n), p=motion.prior.rho / motion.prior.rho.sum()
        )
        minds = fit.likelihood.with_rho(minds, fresh[met].T)
        place, total = places_in(fit.probabilities.excerpt, excerpt)[1], max(n, _OF_TRACKS)
        filtered = fit.draws(total).minds[spaced(total, n, rng)]
        minds[:, :, place >= 0] = filtered[:, :, place[place >= 0]]
        values = dict(zip(fit.hierarchy.names, minds.swapaxes(0, 1), strict=True))
        return replace(people, values=values, population={})


def _excerpt(log: Log, found: Inference, candidates: Candidates, model: Model) -> Excerpt:
    columns, survey = found.settings["columns"], with_history(Survey.of(log), model)
    excerpt = Excerpt.of(survey.log, rows_of(survey, columns), candidates.grids)
    return excerpt.with_no_unnamed_audience() if SEEN in columns else excerpt


def _sampled(sampler: Sampler, state: Mapping[str, Any], found: Inference) -> SampledFit:
    if state["typical"] != sampler.typical:
        sampler.probabilities.assume(state["typical"])
    return SampledFit(
        sampler.hierarchy, sampler.probabilities, found.mixing, state["scores"], state["typical"]
    )


def _of_traits(tiers: Hierarchy, scores: ScoreDraws, traits: Floats) -> Floats:
    """`(n, len(traits), n_effects)` what the contrasts between people add to their effects."""
    return traits @ scores.population.means.mT[:, tiers.n_types :]


def _unknowns(
    tiers: Hierarchy, scores: ScoreDraws, known: Excerpt, other: Excerpt, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """The effects of the actors in `other`, less what their traits add, and its pairs' deviations.

    All who are new get the same draws, so that nobody's depend on who else is there.
    """
    (actor, pair), met = places_in(known, other), other.decisions.order_met
    alone = copy(tiers)
    alone.traits, alone.owner = np.zeros_like(tiers.traits[:1]), np.zeros(0, np.int64)
    newcomer = Hyperprior(alone).newcomers(rng, scores).unknowns.actors
    spread = scores.population.spread
    fresh = (rng.standard_normal((met.max() + 1, *spread.shape)) * spread).swapaxes(0, 1)
    own = scores.unknowns.actors[:, actor] - _of_traits(tiers, scores, tiers.traits[actor])
    return (
        np.where(actor[:, None] < 0, newcomer, own),
        np.where(pair[:, None] < 0, fresh[:, met], scores.unknowns.pairs[:, pair]),
    )


def _coded(conditions: Conditions, known: Excerpt, other: Excerpt) -> tuple[Conditions, Ints]:
    """The codes of the decisions in `other`, and conditions that have its covariates' values."""
    made, codes, covariates = other.decisions, [], []
    first = made.option_start[:-1]

    def of_each_choice(name: str, flat: np.ndarray) -> np.ndarray:
        for option in np.flatnonzero(flat != flat[first].repeat(made.n_options))[:1]:
            cause = "differs between the options of one choice, or is not a number"
            raise InputError(f'{other.place(option)}, column "{name}": {cause}.')
        return flat[first]

    for k, name in enumerate(conditions.columns):
        examples = np.unique(conditions.codes[:, k], return_index=True)[1]
        levels = known.cells(name).take(known.decisions.option_start[examples])
        flat = pc.index_in(other.cells(name), levels).fill_null(-1).to_numpy()
        for option in np.flatnonzero(flat < 0)[:1]:
            raise InputError(
                f'{other.place(option)}, column "{name}": is not a level that was fitted. '
                f"Those are: {', '.join(conditions.levels[k])}."
            )
        codes.append(of_each_choice(name, flat))
    for covariate in conditions.covariates:
        each = of_each_choice(covariate.name, other.column(covariate.name, "--covariate"))
        values, places = np.unique(each, return_inverse=True)
        covariates.append(covariate._replace(values=np.r_[covariate.values[:2], values]))
        codes.append(places + 2)
    table = np.array(codes, np.int64).reshape(len(codes), len(made)).T
    return replace(conditions, codes=table, covariates=tuple(covariates)), table


def _stakes(fit: SampledFit, codes: Ints) -> Floats | float:
    """Those of each cell's levels in the log; the log's usual ones if those never met there."""
    tiers, n_columns = fit.hierarchy, len(fit.hierarchy.conditions.columns)
    if not n_columns:
        return 1.0
    old, new = (pd.MultiIndex.from_arrays(each.T[:n_columns]) for each in (tiers.codes, codes))
    stakes = pd.Series(fit.probabilities.stakes, old)[~old.duplicated()]
    return stakes.reindex(new, fill_value=1.0).to_numpy()
