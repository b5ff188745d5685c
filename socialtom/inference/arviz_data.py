"""A sampled fit as ArviZ holds one: its draws, and the log likelihood of each choice."""

from typing import Any

import numpy as np

from socialtom.errors import InputError
from socialtom.inference.fit import Fit
from socialtom.inference.mixing import Mixing
from socialtom.inference.replicates import log_likelihoods, named_choices
from socialtom.theory.posterior import as_arviz

MAX_NUMBERS = 60_000_000  # draws times choices
_FEWEST_DRAWS = 100  # of each chain
_EVERY_DRAW = 10**9


def arviz_data(mixing: Mixing, fit: Fit | None) -> Any:
    """The quantity rho[ana,bo] becomes the variable rho, at "ana,bo" on its dimension rho_of.

    Without a `fit` there are only the draws. With one they are thinned, if need be, to keep the log
    likelihoods within `MAX_NUMBERS`.
    """
    groups: dict[str, dict[str, np.ndarray]] = {"posterior": {}}
    dims: dict[str, list[str]] = {}
    coords, draws = {}, mixing.draws
    if fit is not None:
        drawn = fit.draws(_EVERY_DRAW)
        made, minds = drawn.probabilities.made, fit.in_chains(drawn.minds)
        room = MAX_NUMBERS // (len(draws) * len(made))
        if room < _FEWEST_DRAWS:
            raise InputError(
                f"{len(made):,} choices are too many to keep the log likelihood of each under each "
                "draw. Pass log_likelihood=False."
            )
        every = -(-mixing.n_draws // room)
        same = np.linspace(0, minds.shape[1] - 1, mixing.n_draws).astype(int)  # see Mixing.joined
        draws, minds = draws[:, ::every], minds[:, same[::every]]
        names, order = named_choices(drawn.probabilities.excerpt)
        logs = np.array([log_likelihoods(drawn.probabilities, each)[:, order] for each in minds])
        groups["log_likelihood"] = {"chosen": logs}
        groups["observed_data"] = {"chosen": made.chosen[order]}
        groups["constant_data"] = {name: names[name].to_numpy(str) for name in names}
        dims |= {name: ["choice"] for name in ("chosen", *names)}
    variables: dict[str, dict[str, int]] = {}
    for k, name in enumerate(mixing.names):
        variable, _, label = name.partition("[")
        variables.setdefault(variable, {})[label.removesuffix("]") or "all"] = k
    for variable, places in variables.items():
        if list(places) == ["all"]:
            groups["posterior"][variable] = draws[:, :, places["all"]]
        else:
            groups["posterior"][variable] = draws[:, :, list(places.values())]
            dims[variable], coords[f"{variable}_of"] = [f"{variable}_of"], list(places)
    return as_arviz(groups, coords=coords, dims=dims)
