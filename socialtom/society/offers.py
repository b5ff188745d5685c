"""A world's encounters, and what its utility makes of their options where NumPy is needed."""

from collections.abc import Callable, Mapping, Sequence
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
from socialtom.theory.recalled import OF_BELIEFS
from socialtom.theory.rules import rho_grid
from socialtom.theory.several import PartnerTerms
from socialtom.theory.support import Feature, require_support
from socialtom.theory.utility import PAYOFFS, Values
from socialtom.worlds.checks import features_of_world
from socialtom.worlds.episodes import as_encounter
from socialtom.worlds.utility import Unstored, other_columns
from socialtom.worlds.world import World

PLANS_KEPT = 1000  # one for each mind and planned encounter

#: One decision: see `Offers.rows_of`. If it is planned, `values[option, rho]` for witnesses too.
Offer: TypeAlias = tuple[Floats, Floats | None]
#: The features of an offer, `(n_options,)` each. The partners' payoffs have a first axis more.
Columns: TypeAlias = dict[str, Floats]


class Offers:
    """A world's encounters. `planned` holds any that are ready, with the plans they have made."""

    def __init__(self, world: World, planned: Mapping[str, Encounter] | None = None) -> None:
        self._world, self.utility, self.typical = world, world.utility, world.rules.typical
        self.terms = PartnerTerms.of(world.utility) if world.pays_several else None
        self.rho, self.extras = rho_grid(world.grids.rho), other_columns(world.utility)
        self.recalls, self.n_features = world.recalled, 1 + len(self.extras)
        self.unknown = np.array(
            [0, *(np.nan if k in self.recalls else 0 for k in self.extras)], float
        )
        named = (name for name in world.utility.names if name in world.utility.parameters)
        self.parameters = list(dict.fromkeys(["rho", *named]))
        self.reads_opinions = not set(OF_BELIEFS).isdisjoint(self.recalls)
        for given in world.encounters.values():
            if isinstance(given, Unstored):
                with located(f"{world.name}: encounters"):
                    given()
        specs = world.episodes | world.encounters | world.menus | dict(planned or {})
        self.encounters = {name: as_encounter(given) for name, given in specs.items()}
        self.planned = {name: one for name, one in self.encounters.items() if is_planned(one)}
        self.menus = {name: one for name, one in self.encounters.items() if is_menu(one)}
        self._check()
        self._in_state = lru_cache(STATES_KEPT)(self._plan_state)
        self._plan: Callable[..., Plan] = lru_cache(PLANS_KEPT)(self._new_plan)

    def _check(self) -> None:
        world = self._world
        if not any(world.weights.values()):
            raise InputError(
                f"{world.name}: needs a menu, a game or a scene with a weight above 0."
            )
        if self.planned:
            with located(world.name):
                require_support({Feature.EPISODES, *features_of_world(world)}, self.utility.name)
        for game in world.games.values():
            world.reputation.check_plans(max(map(len, game.moves)))
        for name, encounter in self.encounters.items():
            world.reputation.check_plans(len(encounter.options))
            if name in self.planned:
                with located(f"{world.name}: {name}"):
                    plan_for(encounter, self.utility, self.typical | {"rho": self.rho})

    def __getstate__(self) -> dict[str, Any]:
        """Plans are left behind, and made again."""
        return {"_world": self._world}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Offers.__init__(self, state["_world"])

    def rows_of(self, columns: Columns, shape: tuple[int, ...]) -> Floats:
        """The actor's payoffs, the `extras` and then each partner's payoffs, in that `shape` each.

        An extra that is not given is 0 or, if it is recalled, NaN.
        """
        own, paid = (columns[name] for name in PAYOFFS)
        paid = np.reshape(paid, (-1, *shape))
        if not np.isfinite(own.sum() + paid.sum()):
            raise InputError("every payoff must be a finite number.")
        rows = np.empty((self.n_features + len(paid), *shape))
        rows[0], rows[self.n_features :] = own, paid
        for row, name in enumerate(self.extras, 1):
            rows[row] = columns.get(name, self.unknown[row])
        return rows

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
            columns = features_of(self.encounters[kind], [state])
            return self.rows_of(columns, (1, len(self.encounters[kind].options)))[:, 0], None

    def worth(self, columns: Columns, minds: Sequence[Mapping[str, float]]) -> Floats:
        """What each option of a menu is worth to an actor with `minds` toward its partners."""
        mind: Values = minds[0]
        if len(minds) > 1:
            mind = {name: np.array([[each[name]] for each in minds]) for name in mind}
        return self._values(columns, mind)

    def planned_worth(self, kind: str, state: State, mind: Mapping[str, float]) -> Floats:
        """What each option is worth to one mind, with all that it leads to."""
        return np.array(self._plan(kind, *mind.items())([state])[0, :, 0])

    def table(self, columns: Columns) -> Floats:
        """`(..., n_options, n_rho)`: what witnesses suppose that each option is worth."""
        by_rho = {name: each[..., None] for name, each in columns.items()}
        values = np.empty((*columns["actor_payoff"].shape, len(self.rho)))
        values[:] = self._values(by_rho, self.typical | {"rho": self.rho}, option_axis=-2)
        return values

    def _values(self, columns: Columns, mind: Values, option_axis: int = -1) -> Floats:
        """The utility. Where there are several partners, the `mind` may have their axis too."""
        paid = columns["partner_payoff"]
        if self.terms and len(paid) > 1:
            values, shown = self.terms.values(columns, mind), {}
        else:
            columns = columns | {"partner_payoff": paid[0]}
            values, shown = self.utility.values(columns, mind), {**columns, **mind}
        if np.isfinite(values).all():
            return values
        at = tuple(np.argwhere(~np.isfinite(values))[0])
        where = ", ".join(
            f"{name} = {np.broadcast_to(each, values.shape)[at]:.4g}"
            for name, each in shown.items()
            if name in self.utility.names
        )
        raise InputError(
            f"the utility of option {at[option_axis] + 1} is not a finite number where "
            f"{where or 'it pays several partners'}. "
            "Change the formula, the option, the spreads or grids.rho."
        )

    def _new_plan(self, kind: str, *mind: tuple[str, float]) -> Plan:
        """For one mind or, if it has no rho, for a typical one with each rho of the grid."""
        return plan_for(self.encounters[kind], self.utility, {"rho": self.rho, **dict(mind)})

    def _plan_state(self, kind: str, state: State) -> Offer:
        with located(f"{self._world.name}: {kind}"):
            columns = features_of(self.encounters[kind], [state])
            own = columns[PAYOFFS[0]][0]
            values = np.array(self._plan(kind, *self.typical.items())([state]), float, order="C")
            if values.shape != (1, len(own), len(self.rho)) or not (values < np.inf).all():
                raise InputError(
                    f"values() must return numbers or -inf in the shape (states, options, rho); in "
                    f"the state {state} it gave NaN, inf or the wrong shape: {values.shape}."
                )
        return self.rows_of(columns, (1, len(own)))[:, 0], values[0]
