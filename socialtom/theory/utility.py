"""What an option is worth to a mind (14.26): a formula over its features and named parameters.

A *mind* is any setting of a utility's parameters. An actor asks for the worth of each option to
its own mind, and a witness or an observer for its worth to every mind that it entertains.
"""

import inspect
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from socialtom._kernels.decorators import subroutine
from socialtom.arrays import Floats
from socialtom.errors import InputError, did_you_mean, located
from socialtom.files.settings import read_toml
from socialtom.theory.choice import log_policy
from socialtom.theory.formula import Formula, degree
from socialtom.theory.parameter import Bell, Parameter

MAX_PARAMETERS = 12  # in a formula, and so besides those `OF_CHOICE`
PAYOFFS = ("actor_payoff", "partner_payoff")
#: Parameters of choice and of reputation. Any utility may list them, and no formula holds them.
OF_CHOICE = {"beta": (1e-12, np.inf), "lapse": (0.0, 1.0), "theta": (0.0, np.inf)}
#: In a laboratory's game, how kind a move the actor first expects, from -1 to 1.
HOPE = "hope"
_BOUNDS = {"beta": "above 0", "lapse": "from 0 to 1", "theta": "0 or more"}
BUILT_IN = {
    path.stem: path for path in sorted(Path(__file__).with_name("utilities").glob("*.toml"))
}

Values: TypeAlias = Mapping[str, ArrayLike]
UtilityLike: TypeAlias = "Utility | str | Path | Mapping[str, Any]"


class Utility:
    """The worth of an option, from its features and the parameters of a mind.

    An actor chooses option a with the chance

        (1 - lapse) * softmax(beta * (utility + theta * gain))[a] + lapse / n_options

    where `gain` is what witnesses would then think of its `rho`.

    Parameters
    ----------
    formula
        Text, such as "actor_payoff + rho * partner_payoff", or a function of NumPy arrays whose
        arguments have such names. A name that is not a parameter is a column of the log.
    parameters
        `Parameter`s, or a dict like the `[parameters]` table of a utility file. It may also list
        `beta`, `lapse` and `theta`.
    name
        For summaries and messages.

    Example
    -------
    >>> envious = Utility(
    ...     "actor_payoff - envy * max(partner_payoff - actor_payoff, 0)",
    ...     {"envy": {"range": [0, 2], "per": "actor"}},
    ... )
    >>> envious.values({"actor_payoff": [2, 3], "partner_payoff": [2, 7]}, {"envy": 0.5})
    array([2., 1.])
    """

    def __init__(
        self,
        formula: str | Callable[..., ArrayLike],
        parameters: Mapping[str, Any] | Iterable[Parameter] = (),
        name: str = "custom",
    ) -> None:
        self.name = name
        with located(f"{name}: formula"):
            self.formula = formula if callable(formula) else Formula(formula)
        if isinstance(self.formula, Formula):
            self.names = self.formula.names
        else:
            self.names = tuple(inspect.signature(self.formula).parameters)
        if not isinstance(parameters, Mapping):
            listed = list(parameters) if isinstance(parameters, Iterable) else [parameters]
            if not all(isinstance(each, Parameter) for each in listed):
                raise InputError(f"{name}: parameters: give a table; got {parameters!r:.60}.")
            parameters = {each.name: each for each in listed}
        with located(f"{name}: parameters"):
            self.parameters = {key: Parameter.read(key, given) for key, given in parameters.items()}
            self._check()

    @classmethod
    def load(cls, source: UtilityLike, name: str = "custom") -> "Utility":
        """A utility from its built-in name, its TOML file, or a dict of the same keys.

        Parameters
        ----------
        source
            A built-in name, a path, a dict, or a `Utility`, which is returned as it is.
        name
            What to call one that is given as a dict.

        Returns
        -------
        Utility

        Example
        -------
        >>> list(Utility.load("inequity").parameters)
        ['rho', 'envy', 'guilt']
        """
        if isinstance(source, Utility):
            return source
        if isinstance(source, str | Path):
            name = str(source)
            path = BUILT_IN.get(name, Path(source))
            if not path.is_file():
                hint = did_you_mean(path.stem, BUILT_IN)
                raise InputError(f"{source}: is neither a file nor a built-in utility.{hint}")
            source = read_toml(path)
        if not isinstance(source, Mapping):
            raise InputError(f"utility: give a name, a file or a Utility; got {source!r:.60}.")
        for key in source.keys() - {"formula", "parameters"}:
            hint = did_you_mean(str(key), ("formula", "parameters"))
            raise InputError(f'{name}: unknown key "{key}".{hint}')
        if "formula" not in source:
            raise InputError(f"{name}: formula: this key is required.")
        return cls(source["formula"], source.get("parameters", {}), name)

    def as_written(self) -> dict[str, Any]:
        """The keys of its file. A Python function is given by its name alone."""
        formula: Any = self.formula
        text = formula.text if isinstance(formula, Formula) else getattr(formula, "__name__", "?")
        written = {name: parameter.as_written() for name, parameter in self.parameters.items()}
        return {"formula": text, "parameters": written}

    def with_parameters(
        self, *parameters: Parameter, name: str | None = None, without: Iterable[str] = ()
    ) -> "Utility":
        """A copy with some parameters added or replaced, and `without` some others."""
        formula = self.formula.text if isinstance(self.formula, Formula) else self.formula
        changed = self.parameters | {each.name: each for each in parameters}
        changed = {key: each for key, each in changed.items() if key not in set(without)}
        return Utility(formula, changed, name or self.name)

    @property
    def columns(self) -> tuple[str, ...]:
        """The features of an option that it reads."""
        return tuple(name for name in self.names if name not in self.parameters)

    @property
    def is_plain(self) -> bool:
        """Whether its formula is the built-in linear one, with a rho for each pair."""
        rho = self.parameters.get("rho")
        same = isinstance(self.formula, Formula) and self.formula.tree == _PLAIN.tree
        return same and rho is not None and rho.per == "pair" and rho.fixed is None

    def is_linear_in(self, names: Iterable[str]) -> bool:
        """Whether it is `base + weights @ features`, with those parameters as the weights."""
        return isinstance(self.formula, Formula) and degree(self.formula.tree, set(names)) <= 1

    def values(self, options: Values, mind: Values) -> Floats:
        """The worth of each option to a mind, or to many: arrays are broadcast together.

        Parameters
        ----------
        options
            Each of its `columns`.
        mind
            Each parameter of the formula that is not fixed.

        Returns
        -------
        ndarray
            It may hold values that are not finite, as for the log of a negative payoff.
        """
        fixed = {key: each.fixed for key, each in self.parameters.items() if each.fixed is not None}
        given = {**options, **fixed, **mind}
        self.check_columns(given)
        used = {name: np.asarray(given[name], float) for name in self.names}
        if isinstance(self.formula, Formula):
            worth = self.formula.evaluate(used)
        else:
            with np.errstate(all="ignore"):
                worth = np.asarray(self.formula(**used), float)
        shape = np.broadcast_shapes(*(np.shape(each) for each in given.values()))
        try:
            return worth if worth.shape == shape else np.broadcast_to(worth, shape).copy()
        except ValueError:
            raise InputError(
                f"{self.name}: formula: must return a value for each option, in the shape {shape}; "
                f"got the shape {worth.shape}."
            ) from None

    def table(self, options: Values, typical: Values, rho: Floats) -> Floats:
        """`(..., n_options, n_rho)`: what witnesses suppose that each option is worth.

        They infer rho alone, and take the actor's other parameters to be `typical`.
        """
        columns = {name: np.asarray(each, float)[..., None] for name, each in options.items()}
        return self.values(columns, {**typical, "rho": rho})

    def check_columns(self, known: Iterable[str]) -> None:
        """Refuse a name in the formula that is neither a parameter nor among those `known`."""
        known = list(known)
        for name in self.names:
            if name not in known and (name not in self.parameters):
                raise InputError(
                    f'{self.name}: formula: "{name}" is neither a parameter nor a column.'
                    + did_you_mean(name, [*known, *self.parameters])
                )

    def _check(self) -> None:
        if (count := len(self.parameters.keys() - {*OF_CHOICE, HOPE})) > MAX_PARAMETERS:
            raise InputError(f"{count} is past the limit of {MAX_PARAMETERS}.")
        for name, parameter in self.parameters.items():
            if name in PAYOFFS:
                raise InputError(f"{name}: is a column of the log. Choose another name.")
            if name not in (*self.names, *OF_CHOICE, HOPE):
                hint = did_you_mean(name, [each for each in self.columns if each not in PAYOFFS])
                raise InputError(f'{name}: the formula has no "{name}".{hint}')
            least, most = OF_CHOICE.get(name, (-np.inf, np.inf))
            low, high = parameter.range
            # A range may reach down to a beta of 0, but a beta fixed there explains nothing.
            if low < (least if parameter.fixed is not None else min(least, 0)) or high > most:
                raise InputError(f"{name}: must be {_BOUNDS[name]}.")
            if name in OF_CHOICE and isinstance(getattr(parameter.prior, "distribution", 0), Bell):
                raise InputError(f'{name}.scale: must be {_BOUNDS[name]}, so cannot be "normal".')
            if name in OF_CHOICE and parameter.per == "pair":
                raise InputError(f'{name}.per: give "actor" or "population".')
        for name in OF_CHOICE.keys() & set(self.names):
            raise InputError(
                f'"{name}" acts on the whole utility, so leave it out of the formula. For a '
                "parameter or a column of your own, choose another name."
            )

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Utility):
            return NotImplemented
        same_function = isinstance(self.formula, Formula) or self.formula == other.formula
        return same_function and self.as_written() == other.as_written()

    def __hash__(self) -> int:
        return hash(self.names)

    def __repr__(self) -> str:
        return f"<Utility {self.name}: {self.as_written()['formula']}>"


def with_lapses(values: Floats, beta: ArrayLike, lapse: ArrayLike, axis: int = -2) -> Floats:
    """Values whose softmax at `beta` is the conduct of an actor who also lapses.

    So whatever reads a table of values, as witnesses do, can allow for lapses unchanged.
    """
    if not np.any(lapse):
        return values
    offered = np.isfinite(values)
    even = np.asarray(lapse) / offered.sum(axis=axis, keepdims=True)
    chances = (1 - np.asarray(lapse)) * np.exp(log_policy(values, beta, axis)) + even
    return np.where(offered, np.log(chances) / beta, -np.inf)


@subroutine
def with_slips(lapse: Any, slip: Any) -> Any:
    """The chance of an even draw, where a move that does not lapse may still `slip`."""
    return lapse + (1.0 - lapse) * slip


LINEAR = Utility.load("linear")
_PLAIN: Any = LINEAR.formula
