"""The options that actors are offered, and what the world's utility makes of them."""

from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np

from socialtom.arrays import Floats
from socialtom.errors import InputError, located
from socialtom.theory.encounter import (
    STATES_KEPT,
    Encounter,
    Plan,
    State,
    features_of,
    is_menu,
    is_planned,
    plan_for,
)
from socialtom.theory.rules import DEEP_MENUS_ONLY, rho_grid
from socialtom.theory.utility import PAYOFFS
from socialtom.worlds.episodes import as_encounter
from socialtom.worlds.utility import Unstored, other_columns
from socialtom.worlds.world import World

MENUS_AT_ONCE = 1024
PLANS_KEPT = 1000  # one for each mind and planned encounter

#: The two payoffs, `values[option, rho]` as witnesses reckon them, and any other columns.
Offer: TypeAlias = tuple[Floats, Floats, Floats, Mapping[str, Floats] | None]
#: Many offers, a row each: the two payoffs, any other columns, and the values.
Drawn: TypeAlias = list[Floats]


class Offers:
    """A world's encounters. `planned` holds any that are ready, with the plans they have made."""

    def __init__(self, world: World, planned: Mapping[str, Encounter] | None = None) -> None:
        self._world, self._utility, self._typical = world, world.utility, world.rules.typical
        self._rho, self.extras = rho_grid(world.grids.rho), other_columns(world.utility)
        for given in world.encounters.values():
            if isinstance(given, Unstored):
                with located(f"{world.name}: encounters"):
                    given()
        specs = world.episodes | world.encounters | world.menus | dict(planned or {})
        self.encounters = {name: as_encounter(given) for name, given in specs.items()}
        self.planned = {name: one for name, one in self.encounters.items() if is_planned(one)}
        #: For each menu, those that are drawn and not yet used.
        self.waiting: dict[str, Iterator[Offer]] = {
            name: iter(()) for name, one in self.encounters.items() if is_menu(one)
        }
        self._check()
        self._remember()

    def _check(self) -> None:
        world = self._world
        if not any(world.weights.values()):
            raise InputError(f"{world.name}: needs a menu or a scene with a weight above 0.")
        if self.planned and world.depth != 1:
            raise InputError(f"{world.name}: {DEEP_MENUS_ONLY}")
        if self.planned and world.reputation.lookahead > 1:
            raise InputError(f"{world.name}: reputation.lookahead: above 1 is for menus alone.")
        for name, encounter in self.encounters.items():
            world.reputation.check_plans(len(encounter.options))
            if name in self.planned:
                with located(f"{world.name}: {name}"):
                    plan_for(encounter, self._utility, self._typical | {"rho": self._rho})

    def _remember(self) -> None:
        self._in_state = lru_cache(STATES_KEPT)(self._plan_state)
        self._plan: Callable[..., Plan] = lru_cache(PLANS_KEPT)(self._new_plan)

    def __getstate__(self) -> dict[str, Any]:
        """Plans are left behind, and made again."""
        return {"world": self._world, "waiting": self.waiting}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Offers.__init__(self, state["world"])
        self.waiting = state["waiting"]

    def reset(self) -> None:
        """Forget the menus that were drawn, since each step has its own random stream."""
        self.waiting = dict.fromkeys(self.waiting, iter(()))

    def refill(self, kind: str, rng: np.random.Generator, n: int) -> Offer:
        """Draw up to `n` more of a menu, and return the first."""
        self.payoffs(kind, rng, n, 0)
        return next(self.waiting[kind])

    def payoffs(self, kind: str, rng: np.random.Generator, n: int, used: int) -> list[Floats]:
        """Draw up to `n` more of a menu. Return the payoffs in those `used`, and the rest wait."""
        with located(f"{self._world.name}: {kind}"):
            columns = self.encounters[kind].draw(rng, n := min(n, MENUS_AT_ONCE))
            if not np.isfinite(sum(each[:used].sum() for each in columns.values())):
                self._valued(columns)  # which names the option
            rest = {name: each[used:] for name, each in columns.items()}
            self.waiting[kind] = self.each(self._valued(rest)) if used < n else iter(())
        return [columns[name][:used] for name in PAYOFFS]

    def each(self, drawn: Drawn) -> Iterator[Offer]:
        own, other, *extras, values = drawn
        rest: list[Any] = [None] * len(own)
        if extras:
            rest = [dict(zip(self.extras, row, strict=True)) for row in zip(*extras, strict=True)]
        return zip(own, other, values, rest, strict=True)

    def in_state(self, kind: str, state: Any) -> Offer:
        """The options of one decision in an encounter that is more than a menu."""
        if kind in self.planned:
            if not isinstance(state, tuple):
                raise InputError(
                    f"{self._world.name}: {kind}: the state of a planned encounter must be a "
                    f"tuple of whole numbers; got {state!r:.60}."
                )
            return self._in_state(kind, state)
        with located(f"{self._world.name}: {kind}"):
            return next(self.each(self._valued(features_of(self.encounters[kind], [state]))))

    def worth(self, columns: Mapping[str, Floats], mind: Mapping[str, float]) -> Floats:
        """What each option of a menu is worth to one mind."""
        worth = self._utility.values(columns, mind)
        if not np.isfinite(worth).all():
            option = int(np.isfinite(worth).argmin())
            raise self._not_finite(option, {k: v[option] for k, v in columns.items()} | dict(mind))
        return worth

    def planned_worth(self, kind: str, state: State, mind: Mapping[str, float]) -> Floats:
        """What each option is worth to one mind, with all that it leads to."""
        return np.array(self._plan(kind, *mind.items())([state])[0, :, 0])

    def _valued(self, columns: dict[str, Floats]) -> Drawn:
        zeros = np.zeros_like(columns[PAYOFFS[0]])
        columns = {name: columns.get(name, zeros) for name in (*PAYOFFS, *self.extras)}
        values = np.ascontiguousarray(self._utility.table(columns, self._typical, self._rho))
        if not np.isfinite(values).all():
            row, option, point = np.argwhere(~np.isfinite(values))[0].tolist()
            where = {name: each[row, option] for name, each in columns.items()}
            raise self._not_finite(option, where | self._typical | {"rho": self._rho[point]})
        return [*columns.values(), values]

    def _not_finite(self, option: int, values: Mapping[str, float]) -> InputError:
        where = ", ".join(f"{k} = {v:.4g}" for k, v in values.items() if k in self._utility.names)
        return InputError(
            f"the utility of option {option + 1} is not a finite number where {where}. "
            "Change the formula, the option, the spreads or grids.rho."
        )

    def _new_plan(self, kind: str, *mind: tuple[str, float]) -> Plan:
        """For one mind or, if it has no rho, for a typical one with each rho of the grid."""
        return plan_for(self.encounters[kind], self._utility, {"rho": self._rho, **dict(mind)})

    def _plan_state(self, kind: str, state: State) -> Offer:
        with located(f"{self._world.name}: {kind}"):
            columns = features_of(self.encounters[kind], [state])
            own, other = (columns[name][0] for name in PAYOFFS)
            values = np.array(self._plan(kind, *self._typical.items())([state]), float, order="C")
            if values.shape != (1, len(own), len(self._rho)) or not (values < np.inf).all():
                raise InputError(
                    f"values() must return numbers or -inf in the shape (states, options, rho); in "
                    f"the state {state} it gave NaN, inf or the wrong shape: {values.shape}."
                )
        return own, other, values[0], None
