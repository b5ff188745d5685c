"""Whether Markov chains have mixed: rank-normalised split R-hat and bulk effective sample size.

Both are those of Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021), computed by ArviZ.
"""

import numpy as np

from socialtom.arrays import Bools, Floats

_CELLS_AT_ONCE = 1_000_000
POOR_R_HAT, POOR_SIZE = 1.1, 40.0  # past either, no finding rests on a quantity


def has_mixed(r_hat: Floats, size: Floats) -> Bools:
    return (r_hat <= POOR_R_HAT) & (size >= POOR_SIZE)


def diagnose(draws: np.ndarray) -> tuple[Floats, Floats]:
    """R-hat and the effective size of each quantity in `draws[chain, draw, quantity]`.

    It needs two chains of four draws. A quantity on which every draw agrees has R-hat 1, and
    counts in full. One on which the chains differ and never move has a huge or infinite R-hat.
    """
    n_chains, n_draws, n_quantities = draws.shape
    r_hat, size = np.ones(n_quantities), np.full(n_quantities, float(n_chains * n_draws))
    even = draws[:, n_draws % 2 :]  # chains are split in halves
    varying = np.flatnonzero((even != even[:1, :1]).any(axis=(0, 1)))
    at_once = _CELLS_AT_ONCE // (n_chains * n_draws) + 1
    for start in range(0, len(varying), at_once):
        part = varying[start : start + at_once]
        r_hat[part], size[part] = _diagnose(even.transpose(2, 0, 1)[part].astype(float))
    return r_hat, size


def _diagnose(draws: Floats) -> tuple[Floats, Floats]:
    """ArviZ ranks one quantity at a time, which doubles the cost; so it is given the scores."""
    from arviz_stats.base import array_stats

    bulk = _normal_scores(draws)
    tail = _normal_scores(np.abs(draws - np.median(draws, axis=(1, 2), keepdims=True)))
    with np.errstate(divide="ignore", invalid="ignore"):  # two values may fold into one
        r_hat = np.fmax(*(array_stats.rhat(scores, method="split") for scores in (bulk, tail)))
    return r_hat, array_stats.ess(bulk, method="mean")


def _normal_scores(draws: Floats) -> Floats:
    from scipy.special import ndtri
    from scipy.stats import rankdata

    ranks = rankdata(draws.reshape(len(draws), -1), axis=1)
    return ndtri((ranks - 3 / 8) / (ranks.shape[1] + 1 / 4)).reshape(draws.shape)
