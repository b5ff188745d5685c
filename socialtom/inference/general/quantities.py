"""Every quantity that a fit reports, draw by draw and by name."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from socialtom.arrays import Floats
from socialtom.inference.axes import INTERVAL
from socialtom.inference.findings import quantity_names, summarise
from socialtom.inference.general.fit import SampledFit, UtilityFit
from socialtom.inference.general.headlines import headlines
from socialtom.inference.general.parts import summed
from socialtom.theory.parameter import OWNERS, Parameter
from socialtom.theory.published import SOURCES, published


class Values(NamedTuple):
    """Of one parameter."""

    rows: pd.DataFrame  # whose each is, and in which conditions
    draws: Floats  # (n_draws, n_rows)

    def table(self) -> pd.DataFrame:
        return self.rows.assign(**summarise(self.draws))


def estimated(fit: UtilityFit, minds: Floats) -> Iterator[Values]:
    """The rows of `estimates.csv`."""
    tiers, watched = fit.hierarchy, fit.probabilities.made.ever_watched
    for p, parameter in enumerate(tiers.parameters):
        rows, draws = whose(fit, parameter, tiers.first_cells(parameter)), tiers.owned(minds, p)
        told = watched if (parameter.name, parameter.per) == ("theta", "actor") else slice(None)
        yield Values(rows[told], draws[:, told])
    for like, values in _published(fit, minds):
        draws = tiers.by_owner(values, like)
        defined = np.isnan(draws).mean(axis=0) < INTERVAL[0]
        draws = pd.DataFrame(draws[:, defined]).ffill().bfill().to_numpy()  # a neighbouring draw
        yield Values(whose(fit, like, tiers.first_cells(like))[defined], draws)


def by_condition(fit: UtilityFit, minds: Floats) -> Iterator[Values]:
    """The rows of `conditions.csv`: one for each combination of levels that its owner was in."""
    tiers, conditions = fit.hierarchy, fit.hierarchy.conditions
    levels = [np.take(each, tiers.codes[:, k]) for k, each in enumerate(conditions.levels)]
    level = [":".join(each) for each in zip(*levels, strict=True)]
    for p, parameter in enumerate(tiers.parameters):
        if levels and parameter.name in tiers.varying:
            rows = whose(fit, parameter, np.arange(len(tiers.pair)))
            rows = rows.assign(column=":".join(conditions.columns), level=level)
            row = rows.groupby(["actor", "partner", "level"], sort=False).ngroup().to_numpy()
            draws = summed(minds[:, p], row, row.max() + 1) / np.bincount(row)
            yield Values(rows.drop_duplicates(), draws)


def reported(fit: SampledFit) -> tuple[dict[str, Floats], dict[str, Floats]]:
    """`(n_draws,)` each quantity of the population, and each of one person's."""
    shared, minds = headlines(fit.hierarchy, fit.scores), fit.minds()
    own: dict[str, Floats] = {}
    for rows, draws in (*estimated(fit, minds), *by_condition(fit, minds)):
        is_shared = (rows["actor"] == "").all()
        (shared if is_shared else own).update(zip(quantity_names(rows), draws.T, strict=True))
    return shared, own


def whose(fit: UtilityFit, parameter: Parameter, cells: np.ndarray) -> pd.DataFrame:
    pairs = fit.probabilities.made.pairs[fit.hierarchy.pair[cells]]
    actor, partner = np.array(fit.probabilities.excerpt.log.agents, object)[pairs.T]
    names: dict[str, Any] = {
        "parameter": parameter.name,
        "actor": "" if parameter.per == "population" else actor,
        "partner": partner if parameter.per == "pair" else "",
    }
    return pd.DataFrame(names, range(len(cells)))


def _published(fit: UtilityFit, minds: Floats) -> Iterator[tuple[Parameter, Floats]]:
    """Each free parameter of a built-in utility's published form, and its `[draw, cell]`."""
    tiers, parameters = fit.hierarchy, fit.probabilities.utility.parameters
    mind = fit.probabilities.fixed | dict(zip(tiers.names, minds.swapaxes(0, 1), strict=True))
    for name, values in published(fit.probabilities.utility, mind).items():
        if values.ndim:
            sources = (parameters[source] for source in SOURCES[name])
            per = min((each.per for each in sources if each.fixed is None), key=OWNERS.index)
            yield Parameter(name, 0.0, per=per), values
