"""The checks of one fit, each worked out when it is first asked for."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, partial
from html import escape

import numpy as np
import pandas as pd

from socialtom.arrays import Floats
from socialtom.inference.blocks import Survey
from socialtom.inference.choice.probabilities import ChoiceProbabilities
from socialtom.inference.fit import Draws
from socialtom.inference.general.fit import SampledFit
from socialtom.inference.general.hierarchy import Hierarchy
from socialtom.inference.general.population import Hyperprior
from socialtom.inference.general.sampler import CHECKED_SCORE
from socialtom.inference.grids.fit import WholeLogFit
from socialtom.inference.replicates import named_choices, replicate
from socialtom.inference.result import Inference
from socialtom.inference.review import loo, sentences
from socialtom.inference.review.choices import ReviewedChoices
from socialtom.inference.review.predictive import predictive_table
from socialtom.inference.review.sensitivity import sensitivity_of
from socialtom.inference.tracking.utility_fit import UtilityTracks

TABLES = ("loo", "pointwise", "predictive", "sensitivity")


@dataclass(frozen=True)
class ReviewSize:
    """How much a review may read. Draws times options stay near `work`, within their ranges."""

    choices: int
    options: float
    work: float
    draws: tuple[int, int]
    replicates: tuple[int, int]
    most_smoothed: int | None
    grid_work: float  # points times options
    grid_cells: float  # points times pairs


QUICK = ReviewSize(35_000, 200_000, 4e7, (400, 1000), (100, 400), 400, 1e8, 2e6)
COMPLETE = ReviewSize(100_000, 2e6, 1e9, (1000, 4000), (400, 1000), None, 4e9, 1e7)
_MOST_LOGS = 60_000_000  # draws times choices, where more than the fewest draws are taken


@dataclass(frozen=True, eq=False, repr=False)
class Review:
    """What a reviewer asks of a fit. It comes from `review`.

    Attributes
    ----------
    inference : Inference
        The fit, with its `diagnostics` and its `draws`.
    loo : DataFrame or None
        One row: `elpd_loo`, its `se`, `p_loo`, and how many choices have a Pareto k in each range.
    pointwise : DataFrame or None
        The same for each choice.
    predictive : DataFrame or None
        Statistics of conduct in each condition, against the posterior's and the prior's replicates.
    sensitivity : DataFrame or None
        Each headline under a narrower and a wider prior.
    """

    inference: Inference
    size: ReviewSize = QUICK

    def __repr__(self) -> str:
        return f"<Review: of the {self.inference.observer} observer's fit>"

    def _repr_html_(self) -> str:
        return f"<pre>{escape(self.summary())}</pre>"

    def summary(self) -> str:
        """A few sentences on each check, or on why it was not made."""
        return "\n".join(line for part in self.sentences().values() for line in part)

    def sentences(self) -> dict[str, list[str]]:
        """The same, by the check that they are on."""
        found, said = self.inference, {}
        said["convergence"] = sentences.of_convergence(found)
        if found.unfitted:
            return said | {"scope": [found.unfitted]}
        if self.loo is None or self.pointwise is None or self.predictive is None:
            said["scope"] = [sentences.why_unchecked(found)]
        else:
            said["scope"] = sentences.of_scope(self.pointwise, found)
            said["loo"] = sentences.of_loo(self.loo, self.pointwise, self.size.most_smoothed)
            said["predictive"] = sentences.of_predictions(self.predictive, self._n_replicates)
        if self.sensitivity is None:
            said["sensitivity"] = [sentences.why_no_other_prior(found)]
        else:
            said["sensitivity"] = sentences.of_sensitivity(self.sensitivity)
        return said

    def tables(self) -> dict[str, pd.DataFrame | None]:
        """By the names of their files."""
        return {name: getattr(self, name) for name in TABLES}

    @cached_property
    def pointwise(self) -> pd.DataFrame | None:
        if self._draws is None:
            return None
        choices, minds, weights = self._choices, self._draws.minds, self._draws.weights
        logs = partial(choices.for_minds, ChoiceProbabilities.log_likelihood)
        if weights is None:
            table = loo.from_draws(logs(minds), self.size.most_smoothed)
        else:
            cell, held = choices.probabilities.cell[choices.among], np.flatnonzero(weights.any(1))
            parts = (held[rows] for rows in choices.probabilities.batches(len(held)))
            table = loo.from_grid((logs(minds[rows]), weights[rows][:, cell]) for rows in parts)
        names, order = named_choices(choices.excerpt)
        return names.join(table.iloc[order].reset_index(drop=True))

    @cached_property
    def loo(self) -> pd.DataFrame | None:
        if self._draws is None or self.pointwise is None:
            return None
        n_draws = len(self._draws.minds) if self._draws.weights is None else 0
        return loo.totals(self.pointwise, n_draws)

    @cached_property
    def predictive(self) -> pd.DataFrame | None:
        if self._draws is None:
            return None
        choices, n = self._choices, self._n_replicates
        rng = np.random.default_rng(self.inference.settings.get("seed", 0))
        replicated = partial(choices.for_minds, partial(replicate, rng=rng))
        posterior, prior = replicated(_equally_likely(self._draws, n, rng)), None
        if isinstance(fit := self.inference.fitted, SampledFit):
            prior = replicated(_from_prior(fit.hierarchy, n, rng))
        return predictive_table(choices.excerpt.decisions, choices.conditions, posterior, prior)

    @cached_property
    def sensitivity(self) -> pd.DataFrame | None:
        fit = self.inference.fitted
        fit = fit.sampled if isinstance(fit, UtilityTracks) else fit
        return sensitivity_of(fit) if isinstance(fit, SampledFit) else None

    @cached_property
    def _choices(self) -> ReviewedChoices:
        fit, size = self.inference.fitted, self.size
        assert fit is not None
        if isinstance(fit, WholeLogFit):
            assert self._draws is not None
            most_options = min(size.options, size.grid_work / len(self._draws.minds))
            return ReviewedChoices.of(self._draws.probabilities, None, size.choices, most_options)
        by = fit.hierarchy.conditions if isinstance(fit, SampledFit) else None
        return ReviewedChoices.of(fit.draws(1).probabilities, by, size.choices, size.options)

    @property
    def _affordable(self) -> float:
        """How many minds."""
        choices = self._choices
        by_work = self.size.work / len(choices.probabilities.made.own)
        return min(by_work, _MOST_LOGS / len(choices.among))

    @property
    def _n_replicates(self) -> int:
        return int(np.clip(self._affordable // 400 * 100, *self.size.replicates))

    @cached_property
    def _draws(self) -> Draws | None:
        """Where minds change, a fit's draws are of the last choice, and do not explain the rest."""
        fit = self.inference.fitted
        if fit is None or self.inference.history is not None or self.inference.edges.empty:
            return None
        if isinstance(fit, WholeLogFit):
            return _whole_grids(fit, self.size)
        return fit.draws(int(np.clip(self._affordable // 100 * 100, *self.size.draws)))


def _whole_grids(fit: WholeLogFit, size: ReviewSize) -> Draws | None:
    """Every point of the grids of as many actors as there is room for, if there is for one."""
    survey, points = fit.survey, math.prod(map(len, fit.candidates.axes))
    cells = points * survey.n_partners[survey.actors].cumsum()
    if cells[0] > COMPLETE.grid_cells:
        return None
    by_choices = len(cells) * size.choices // survey.n_decisions
    n = max(min(int((cells <= size.grid_cells).sum()), by_choices), 1)
    if n < len(cells):
        some = [survey.log.agents[actor] for actor in survey.actors[:n]]
        fit = replace(fit, survey=Survey.of(survey.log.by_any(some)))
    return fit.draws(points)


def _equally_likely(draws: Draws, n: int, rng: np.random.Generator) -> Floats:
    """`n` minds. From a grid, each pair's is drawn by itself."""
    if draws.weights is None:
        return draws.minds[np.resize(rng.permutation(len(draws.minds)), n)]
    picked = [rng.choice(len(mass), n, p=mass / mass.sum()) for mass in draws.weights.T]
    return np.take_along_axis(draws.minds, np.array(picked).T[:, None], axis=0)


def _from_prior(hierarchy: Hierarchy, n: int, rng: np.random.Generator) -> Floats:
    """`n` populations, each with people of its own."""
    scores = hierarchy.scores(Hyperprior(hierarchy).sample(rng, n).unknowns)
    return hierarchy.values(scores.clip(-CHECKED_SCORE, CHECKED_SCORE))


def usual_review(inference: Inference) -> Review | None:
    """That of a report or a folder. A simulation that was read exactly gets one only on request."""
    is_of_people = inference.fitted is not None and inference.log.rules is None
    return Review(inference) if is_of_people or inference.mixing is not None else None
