"""What an observer concludes: weighted hypotheses about named quantities, and their summaries."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from socialtom import style
from socialtom.arrays import Bools, Floats
from socialtom.errors import InputError, did_you_mean, one_of
from socialtom.theory.choice import log_policy

if TYPE_CHECKING:
    from matplotlib.axes import Axes

ARVIZ_DRAWS = 4000
MAX_EVEN_POINTS = 256  # with more values than this, a picture bins them
BINS = 40

#: For each quantity, such as "reward(cake)", its value under each hypothesis: `(n_hypotheses,)`.
Quantities: TypeAlias = Mapping[str, Floats]


def effective_size(log_prob: Floats) -> float:
    """Kish's effective sample size, `1 / sum(p^2)`, of normalised log weights; 0 if all are 0."""
    concentration = np.exp(2 * log_prob).sum()
    return float(1 / concentration) if concentration else 0.0


@dataclass(frozen=True, eq=False, repr=False)
class Posterior:
    """A joint posterior over named quantities, as weighted grid points or as draws.

    Parameters
    ----------
    values
        Every quantity's value under each hypothesis.
    log_prob
        The normalised log weight of each hypothesis.
    method
        "grid" or "sampling".
    continuous
        The quantities that can lie between the hypotheses.
    chains
        For draws of Markov chains, laid end to end, how many chains. Otherwise 0.
    log_prior, history, log_evidence
        Where the observer keeps them: the weights before any observation, the mean of each unknown
        after each observation (row 0 is the prior), and the log probability of the observations.

    Example
    -------
    >>> coin = Posterior({"bias": np.array([0.2, 0.8])}, np.log([0.25, 0.75]), "grid")
    >>> round(coin.probability(lambda v: v["bias"] > 0.5), 2), coin.mean.round(2).to_dict()
    (0.75, {'bias': 0.65})
    """

    values: Quantities
    log_prob: Floats
    method: Literal["grid", "sampling"]
    _: KW_ONLY
    continuous: frozenset[str] = frozenset()
    chains: int = 0
    log_prior: Any = None
    history: Any = None
    log_evidence: Any = None

    @property
    def mean(self) -> pd.Series:
        """The posterior mean of each unknown."""
        if self.history is not None:
            return self.history.iloc[-1].rename("mean")
        weights = np.exp(self.log_prob)
        return pd.Series({name: weights @ each for name, each in self.values.items()}, name="mean")

    @property
    def effective_sample_size(self) -> float:
        """How many equally weighted hypotheses the weighted ones are worth."""
        return effective_size(self.log_prob)

    def summary(self) -> pd.DataFrame:
        """Each unknown's `mean`, `sd`, and central 90% interval from `low` to `high`."""
        rows = []
        for name, mean in self.mean.items():
            marginal = self.marginal(name)
            values, weights = marginal.index.to_numpy(), marginal.to_numpy()
            if name in self.continuous:
                low, high = np.interp([0.05, 0.95], weights.cumsum() - weights / 2, values)
            else:
                low, high = values[weights.cumsum().searchsorted([0.05, 0.95])]
            rows.append((mean, np.sqrt(weights @ (values - mean) ** 2), low, high))
        return pd.DataFrame(rows, index=self.mean.index, columns=["mean", "sd", "low", "high"])

    def marginal(self, name: str) -> pd.Series:
        """The probability of each value that the quantity `name` takes."""
        values, which = np.unique(self.values_of(name), return_inverse=True)
        weights = np.bincount(which, np.exp(self.log_prob))
        return pd.Series(weights, index=pd.Index(values, name=name), name="probability")

    def probability(self, claim: Callable[[Quantities], Bools]) -> float:
        """The probability of a claim, such as `lambda v: v["reward(tea)"] > 0`."""
        return float(np.exp(self.log_prob) @ claim(self.values))

    def highest(self, kind: str = "reward") -> pd.Series:
        """For each `kind(name)`, the probability that it is the highest. Ties are shared."""
        names = [name for name in self.values if name.startswith(f"{kind}(")]
        if not names:
            kinds = {name.partition("(")[0] for name in self.values if "(" in name}
            raise InputError(f'There is no "{kind}" to compare.{did_you_mean(kind, sorted(kinds))}')
        wins = np.exp(log_policy([self.values[name] for name in names], np.inf, axis=0))
        index = [name[len(kind) + 1 : -1] for name in names]
        return pd.Series(wins @ np.exp(self.log_prob), index=index, name=f"P(highest {kind})")

    def plot_joint(self, x: str, y: str, ax: "Axes | None" = None) -> "Axes":
        """The joint density of two quantities, as a heat map."""
        return plot_joint(self, x, y, ax)

    def to_arviz(self, seed: int = 0) -> Any:
        """The unknowns as ArviZ holds them. Weighted hypotheses are resampled, as one chain."""
        try:
            import arviz
        except ImportError:
            raise InputError('This needs ArviZ: in the clone, pip install ".[arviz]".') from None
        rows = np.arange(self.log_prob.size)
        if not self.chains:
            weights = np.exp(self.log_prob)
            rows = np.random.default_rng(seed).choice(rows, ARVIZ_DRAWS, p=weights / weights.sum())
        shape = (self.chains or 1, -1)
        draws = {name: self.values[name][rows].reshape(shape) for name in self.mean.index}
        grouped = "posterior" not in inspect.signature(arviz.from_dict).parameters  # from 1.0
        return arviz.from_dict({"posterior": draws} if grouped else draws)

    def values_of(self, name: str) -> Floats:
        """The value of the quantity `name` under each hypothesis."""
        one_of("quantity", name, self.values)
        return self.values[name]

    def _tables(self) -> list[pd.DataFrame]:
        """What is shown when the posterior is printed."""
        return [self.summary()] if len(self.mean) else []

    def _caption(self) -> str:
        if self.log_prob.size == 1:
            return "Exact posterior"
        if self.chains:
            return f"Posterior from {self.log_prob.size:,} draws of {self.chains} chains"
        if self.method == "grid":
            return f"Posterior on a grid of {self.log_prob.size:,} hypotheses"
        return (
            f"Posterior from {self.log_prob.size:,} samples "
            f"(effective sample size {self.effective_sample_size:,.0f})"
        )

    def __repr__(self) -> str:
        return "\n".join([self._caption(), *(t.round(3).to_string() for t in self._tables())])

    def _repr_html_(self) -> str:
        return f"<p>{self._caption()}</p>" + "".join(t.round(3).to_html() for t in self._tables())


def plot_joint(posterior: Posterior, x: str, y: str, ax: "Axes | None" = None) -> "Axes":
    """The joint posterior probability of two quantities, such as two rewards, as a heat map.

    Parameters
    ----------
    posterior
        Any posterior.
    x, y
        The names of two of its quantities.
    ax
        Where to draw. By default, in a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Example
    -------
    >>> values = {"rho": np.array([0.0, 1.0]), "beta": np.array([1.0, 2.0])}
    >>> plot_joint(Posterior(values, np.log([0.5, 0.5]), "grid"), "rho", "beta").get_xlabel()
    'rho'
    """
    ax = style.axes(ax, (4.2, 3.4))
    edges = [_edges(posterior, name) for name in (x, y)]
    values = posterior.values_of(x), posterior.values_of(y)
    mass = np.histogram2d(*values, bins=edges, weights=np.exp(posterior.log_prob))[0]
    # Cells differ in size where a grid is uneven, so their probabilities would mislead.
    density = mass / np.outer(*map(np.diff, edges))
    mesh = ax.pcolormesh(*edges, density.T, cmap="viridis", rasterized=True)
    ax.figure.colorbar(mesh, ax=ax, label="posterior density")
    ax.set(xlabel=style.plain(x), ylabel=style.plain(y))
    return ax


def _edges(posterior: Posterior, name: str) -> Floats:
    """A cell round each value of a grid, or even bins for samples, over all but the far tails."""
    marginal = posterior.marginal(name)
    values = marginal.index.to_numpy()
    if len(values) == 1:
        return values + np.array([-0.5, 0.5])
    if len(values) > MAX_EVEN_POINTS:
        low, high = values[marginal.cumsum().searchsorted([0.001, 0.999])]
        return np.histogram_bin_edges([low, high], BINS)
    middles = (values[1:] + values[:-1]) / 2
    return np.r_[2 * values[0] - middles[0], middles, 2 * values[-1] - middles[-1]]
