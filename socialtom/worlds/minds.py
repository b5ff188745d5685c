"""The tables that say what minds a world's agents have, and where each parameter comes from."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from pydantic import Field

from socialtom.errors import InputError, located
from socialtom.files.bounds import MAX_MAGNITUDE, Size
from socialtom.theory.parameter import Owner
from socialtom.theory.utility import Utility
from socialtom.worlds.scripts import Strategy
from socialtom.worlds.spread import Spread, Spreads, exactly
from socialtom.worlds.ties import Name


class Traits(Spreads):
    """A spread for any parameter of the utility, and for `theta`, `beta` and `lapse`."""

    rho: Spread | None = None
    theta: Spread | None = None
    beta: Spread | None = None
    toward: dict[Name, Spread] = Field(default_factory=dict)  # rho for certain groups or agents
    strategy: Strategy | None = None  # a script in place of a mind

    def spread(self, name: str) -> Spread | None:
        return getattr(self, name) if name in ("rho", "theta", "beta") else self.others.get(name)


class Group(Traits):
    share: Size = 1.0


class Named(Traits):
    """One agent. What it leaves out comes from its group, if it has one."""

    group: Name | None = None


@dataclass(frozen=True)
class Quantity:
    """How a world draws one parameter."""

    name: str
    per: Owner
    low: float
    high: float
    limits: str  # the range in words, for messages
    default: Spread  # for an agent who is given no spread: but for beta, the value nearest 0
    fixed: bool = False  # by the utility


def quantities(
    utility: Utility, minds: Mapping[str, Traits], beta: Spread, grid: tuple[float, float]
) -> dict[str, Quantity]:
    """Every parameter of a world's minds, in the order in which they are drawn."""
    zero, (low, high) = exactly(0), grid
    on_grid = f"the rho grid, {low:g} to {high:g}. Widen grids.rho"
    above_zero = "the range of beta, which is above 0"
    known = {
        "theta": Quantity("theta", "actor", 0, np.inf, "0 and above", zero),
        "beta": Quantity("beta", "actor", 1 / MAX_MAGNITUDE, np.inf, above_zero, beta),
        "rho": Quantity("rho", "pair", low, high, on_grid, zero),
    }
    if any(mind.spread("lapse") not in (None, zero) for mind in minds.values()):
        known["lapse"] = Quantity("lapse", "actor", 0, 1, "0 to 1", zero)
    if "rho" not in utility.parameters:
        known["rho"] = Quantity("rho", "pair", 0, 0, "", zero, fixed=True)
    for name, parameter in utility.parameters.items():
        if name == "rho" and utility.is_plain:
            continue  # its range is for choice logs; a world has its grid
        low, high = parameter.range
        limits = f"its range in the utility, {low:g} to {high:g}"
        if fixed := parameter.fixed is not None:
            limits = f"the utility, which fixes it at {low:g}"
        elif name in known:
            low, high = max(low, known[name].low), min(high, known[name].high)
            is_cut = name == "rho" and (low, high) != parameter.range
            within = " as far as grids.rho reaches" if is_cut else ""
            limits = f"its range in the utility{within}, {low:g} to {high:g}"
        default = beta if name == "beta" else exactly(float(np.clip(0, low, high)))
        known[name] = Quantity(name, parameter.per, low, high, limits, default, fixed)
    return known


def stated(quantity: Quantity, minds: Mapping[str, Traits]) -> Iterator[tuple[str, Spread]]:
    """Each spread that a world gives for a quantity, with its key."""
    for place, mind in minds.items():
        if spread := mind.spread(quantity.name):
            yield f"{place}.{quantity.name}", spread
        if quantity.name == "rho":
            yield from ((f"{place}.toward.{key}", rho) for key, rho in mind.toward.items())


def check_spreads(quantity: Quantity, given: list[tuple[str, Spread]]) -> None:
    """Refuse spreads that the quantity's range, or its owner, rules out."""
    for place, spread in given:
        with located(place):
            if quantity.fixed and spread.exact is None:
                raise InputError(f"varies, unlike in {quantity.limits}.")
            spread.check_within(quantity.low, quantity.high, quantity.limits)
            if quantity.per != "pair" and ".toward." in place:
                raise InputError(f"the utility has one rho for the {quantity.per}, not each pair.")
            if quantity.per == "population" and spread != given[0][1]:
                raise InputError(
                    f"differs from {given[0][0]}, but the utility has one for the population."
                )
