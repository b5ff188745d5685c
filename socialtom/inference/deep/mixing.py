"""Whether Markov chains have mixed: split R-hat and the effective sample size.

Both are as in Gelman and colleagues, Bayesian Data Analysis, third edition, 11.4 and 11.5.
"""

import numpy as np

from socialtom.arrays import Floats

_CELLS_AT_ONCE = 1_000_000


def diagnose(draws: Floats) -> tuple[Floats, Floats]:
    """R-hat and the effective size of each quantity in `draws[chain, draw, quantity]`.

    A quantity on which every draw agrees has R-hat 1, and counts in full.
    """
    n_parts = min(draws.size // _CELLS_AT_ONCE + 1, draws.shape[2])
    parts = [_diagnose(part) for part in np.array_split(draws, n_parts, axis=2)]
    r_hat, size = np.concatenate(parts, axis=1)
    return r_hat, size


def _diagnose(draws: Floats) -> tuple[Floats, Floats]:
    n = draws.shape[1] // 4 * 2
    halves = np.concatenate([draws[:, :n], draws[:, -n:]]).astype(float)
    means = halves.mean(axis=1)
    spectrum = np.abs(np.fft.rfft(halves - means[:, None], 2 * n, axis=1)) ** 2
    covariance = np.fft.irfft(spectrum.mean(axis=0), axis=0)[:n] / (n - 1)
    varies = np.ptp(halves, axis=(0, 1)) > 0
    overall = np.where(varies, covariance[0] * (n - 1) / n + means.var(axis=0, ddof=1), 1.0)
    r_hat = np.sqrt(overall / np.maximum(covariance[0], 1e-6 * overall))
    correlation = 1 - (covariance[0] - covariance) / overall
    # Geyer's rule: sums of neighbouring lags count while they are positive, and never rise.
    sums = np.minimum.accumulate(correlation[::2] + correlation[1::2]).clip(min=0)
    lag = np.maximum(2 * sums.sum(axis=0) - 1, 1)
    return np.where(varies, r_hat, 1.0), len(halves) * n / np.where(varies, lag, 1.0)
