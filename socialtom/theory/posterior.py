"""What an observer concludes: weighted hypotheses about named quantities, and their summaries."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from numbers import Integral
from typing import TYPE_CHECKING, Any, Literal, Self, TypeAlias

import numpy as np
import pandas as pd

from socialtom import style
from socialtom.arrays import Bools, Floats
from socialtom.errors import InputError, did_you_mean, one_of
from socialtom.theory.choice import log_policy, log_total, normalise

if TYPE_CHECKING:
    from matplotlib.axes import Axes

ARVIZ_DRAWS = 4000
MAX_EVEN_POINTS = 256  # with more values than this, a picture bins them
BINS = 40
MAX_ROWS = 60  # of a table that is printed

#: For each quantity, such as "reward(cake)", its value under each hypothesis.
Quantities: TypeAlias = Mapping[str, np.ndarray]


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
        Every quantity's value under each hypothesis: numbers, or the names of categories. Means,
        intervals and plots are of the numbers alone.
    log_prob
        The normalised log weight of each hypothesis. Hypotheses may lie along several axes, against
        which each of `values` is broadcast.
    method
        "grid" or "sampling".
    steps
        If given, they label a first axis of `log_prob`. `marginal`, `expectation` and `probability`
        then have a row for each step, and the other summaries are of the last.
    continuous
        The quantities that can lie between the hypotheses.
    chains
        For draws of Markov chains, laid end to end, how many chains. Otherwise 0.
    log_prior, history, log_evidence, log_evidence_by_step
        Where the observer keeps them: the weights before any observation, the mean of each unknown
        after each observation (row 0 is the prior), and the log probability of the observations,
        in all and up to each step.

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
    steps: pd.Index | None = None
    continuous: frozenset[str] = frozenset()
    chains: int = 0
    log_prior: Any = None
    history: Any = None
    log_evidence: Any = None
    log_evidence_by_step: Any = None

    @classmethod
    def from_log_joint(
        cls, values: Quantities, log_joint: Floats, steps: pd.Index | None = None, **fields: Any
    ) -> Self:
        """Bayes' rule on a grid, from the log of each hypothesis's prior times its likelihood."""
        axes = None if steps is None else tuple(range(1, log_joint.ndim))
        evidence = log_total(log_joint, axes).ravel()
        fields |= {"log_evidence": float(evidence[-1]), "log_evidence_by_step": evidence}
        return cls(values, normalise(log_joint, axes), "grid", steps=steps, **fields)

    @property
    def mean(self) -> pd.Series:
        """The posterior mean of each unknown."""
        if self.history is not None:
            return self.history.iloc[-1].rename("mean")
        last = self.select(self._numbers)
        weights = np.exp(last.log_prob)
        return pd.Series({name: weights @ each for name, each in last.values.items()}, name="mean")

    @property
    def effective_sample_size(self) -> float:
        """How many equally weighted hypotheses the weighted ones are worth."""
        return effective_size(self._log_prob_by_step[-1])

    def summary(self) -> pd.DataFrame:
        """Each unknown's `mean`, `sd`, and central 90% interval from `low` to `high`."""
        means, rows = self.mean, []
        last = self.select(means.index)
        for name, mean in means.items():
            marginal = last.marginal(name)
            values, weights = marginal.index.to_numpy(), marginal.to_numpy()
            if name in self.continuous:
                low, high = np.interp([0.05, 0.95], weights.cumsum() - weights / 2, values)
            else:
                low, high = values[weights.cumsum().searchsorted([0.05, 0.95])]
            rows.append((mean, np.sqrt(weights @ (values - mean) ** 2), low, high))
        return pd.DataFrame(rows, index=means.index, columns=["mean", "sd", "low", "high"])

    def marginal(self, name: str) -> Any:
        """The probability of each value that the quantity `name` takes.

        Numbers are in ascending order, and categories in the order of their first appearance.
        """
        quantity = self.values_of(name)
        if name in self._numbers:
            labels, which = np.unique(quantity.ravel(), return_inverse=True)
            index = pd.Index(labels, name=name)
        else:
            which, labels = pd.factorize(quantity.ravel())
            index = pd.Index(labels)
        chances = np.array([np.bincount(which, row) for row in self._weights(quantity.shape)])
        if self.steps is None:
            return pd.Series(chances[0], index, name="probability")
        return pd.DataFrame(chances, self.steps, index.rename(None))

    def expectation(self, numbers: Floats | Bools) -> Any:
        """The posterior mean of `numbers`, which has a value under each hypothesis."""
        means = self._weights(np.shape(numbers)) @ np.ravel(numbers)
        return float(means[0]) if self.steps is None else pd.Series(means, self.steps)

    def probability(self, claim: Callable[[Quantities], Bools]) -> Any:
        """The probability of a claim, such as `lambda v: v["reward(tea)"] > 0`."""
        return self.expectation(claim(self.values))

    def select(self, names: Iterable[str], step: int = -1) -> "Posterior":
        """The posterior over some of the numbers after `step`, with hypotheses along one axis."""
        n_steps = len(self._log_prob_by_step)
        if not (isinstance(step, Integral) and -n_steps <= step < n_steps):
            raise InputError(f"step: give one from 0 to {n_steps - 1}; got {step!r}.")
        chosen = {name: self.values_of(name) for name in names}
        if categories := chosen.keys() - self._numbers:
            raise InputError(f'"{min(categories)}" holds categories, and this needs numbers.')
        shape = np.broadcast_shapes(*(each.shape for each in chosen.values()))
        values = {name: np.full(shape, each, float).ravel() for name, each in chosen.items()}
        log_prob = log_total(self._log_prob_by_step[step], self._other_axes(shape)).ravel()
        return Posterior(
            values, log_prob, self.method, continuous=self.continuous, chains=self.chains
        )

    def at(self, step: int = -1) -> "Posterior":
        """The posterior after `step` over the numbers that are inferred, such as rho and cost."""
        inferred = [name for name in self._numbers if np.unique(self.values[name]).size > 1]
        return self.select(inferred, step)

    def highest(self, kind: str = "reward") -> pd.Series:
        """For each `kind(name)`, the probability that it is the highest. Ties are shared."""
        names = [name for name in self.values if name.startswith(f"{kind}(")]
        if not names:
            kinds = {name.partition("(")[0] for name in self.values if "(" in name}
            raise InputError(f'There is no "{kind}" to compare.{did_you_mean(kind, sorted(kinds))}')
        rivals = self.select(names)
        wins = np.exp(log_policy(list(rivals.values.values()), np.inf, axis=0))
        index = [name[len(kind) + 1 : -1] for name in names]
        return pd.Series(wins @ np.exp(rivals.log_prob), index=index, name=f"P(highest {kind})")

    def plot_joint(self, x: str, y: str, ax: "Axes | None" = None) -> "Axes":
        """The joint density of two quantities, as a heat map."""
        return plot_joint(self, x, y, ax)

    def to_arviz(self, seed: int = 0) -> Any:
        """The unknowns as ArviZ holds them. Weighted hypotheses are resampled, as one chain."""
        unknowns = self.select(self.mean.index)
        rows = np.arange(unknowns.log_prob.size)
        if not self.chains:
            weights = np.exp(unknowns.log_prob)
            rows = np.random.default_rng(seed).choice(rows, ARVIZ_DRAWS, p=weights / weights.sum())
        shape = (self.chains or 1, -1)
        draws = {name: each[rows].reshape(shape) for name, each in unknowns.values.items()}
        return as_arviz({"posterior": draws})

    def values_of(self, name: str) -> np.ndarray:
        """The value of the quantity `name` under each hypothesis."""
        one_of("quantity", name, self.values)
        return self.values[name]

    @property
    def _numbers(self) -> list[str]:
        """The quantities that are not categories."""
        return [name for name, each in self.values.items() if each.dtype.kind not in "OU"]

    @property
    def _log_prob_by_step(self) -> Floats:
        return self.log_prob[None] if self.steps is None else self.log_prob

    def _other_axes(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        """The axes of hypotheses, counted from the end, along which `shape` is broadcast."""
        axes = range(1 - self._log_prob_by_step.ndim, 0)
        return tuple(axis for axis in axes if axis < -len(shape) or shape[axis] == 1)

    def _weights(self, shape: tuple[int, ...]) -> Floats:
        """`(n_steps, n_entries)`: the probability of each entry of a quantity of that shape."""
        weights = np.exp(self._log_prob_by_step).sum(axis=self._other_axes(shape))
        return weights.reshape(len(weights), -1)

    def _tables(self) -> list[pd.DataFrame]:
        """What is shown when the posterior is printed."""
        return [self.summary()] if len(self.mean) else []

    def _caption(self) -> str:
        count = self._log_prob_by_step[-1].size
        if count == 1:
            return "Exact posterior"
        if self.chains:
            return f"Posterior from {count:,} draws of {self.chains} chains"
        if self.method == "grid":
            return f"Posterior on a grid of {count:,} hypotheses"
        return (
            f"Posterior from {count:,} samples "
            f"(effective sample size {self.effective_sample_size:,.0f})"
        )

    def __repr__(self) -> str:
        tables = [table.round(3).to_string(max_rows=MAX_ROWS) for table in self._tables()]
        return "\n".join([self._caption(), *tables])

    def _repr_html_(self) -> str:
        tables = [table.round(3).to_html(max_rows=MAX_ROWS) for table in self._tables()]
        return f"<p>{self._caption()}</p>" + "".join(tables)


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
    posterior = posterior.select([x, y])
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


def as_arviz(groups: Mapping[str, Any], **labels: Any) -> Any:
    """ArviZ's own object, from the variables of each group, and any `coords` and `dims`."""
    try:
        import arviz
    except ImportError:
        raise InputError('This needs ArviZ: in the clone, pip install ".[arviz]".') from None
    if "posterior" in inspect.signature(arviz.from_dict).parameters:  # before 1.0
        return arviz.from_dict(**groups, **labels)
    return arviz.from_dict(groups, **labels)
