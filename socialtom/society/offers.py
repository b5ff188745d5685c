"""The options that actors are offered, and what the world's utility makes of them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np

from socialtom.arrays import Floats
from socialtom.errors import InputError, located
from socialtom.society.draws import generator
from socialtom.society.member import Decision, Member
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
from socialtom.theory.history import Recall, Recollections, columns_of
from socialtom.theory.recalled import OF_BELIEFS
from socialtom.theory.rules import rho_grid
from socialtom.theory.several import PartnerTerms
from socialtom.theory.support import Feature, require_support
from socialtom.theory.utility import PAYOFFS, Values
from socialtom.theory.values import weighed
from socialtom.theory.witnesses import Opinion
from socialtom.worlds.checks import features_of_world
from socialtom.worlds.encounters import MenuEncounter
from socialtom.worlds.episodes import as_encounter
from socialtom.worlds.utility import Unstored, other_columns
from socialtom.worlds.world import World

MENUS_AT_ONCE = 1024
PLANS_KEPT = 1000  # one for each mind and planned encounter

#: The actor's payoffs, each partner's, `values[option, rho]` as witnesses reckon them, and any
#: other columns.
Offer: TypeAlias = tuple[Floats, Floats, Floats, Mapping[str, Floats] | None]
#: The features of many offers, `(n, n_options)` each. The partners' payoffs have a first axis more.
Columns: TypeAlias = dict[str, Floats]


class Offers:
    """A world's encounters. `planned` holds any that are ready, with the plans they have made."""

    def __init__(self, world: World, planned: Mapping[str, Encounter] | None = None) -> None:
        self._world, self._utility, self._typical = world, world.utility, world.rules.typical
        self._terms = PartnerTerms.of(world.utility) if world.pays_several else None
        self._rho, self._extras = rho_grid(world.grids.rho), other_columns(world.utility)
        self.recalls, self._is_plain = world.recalled, world.utility.is_plain
        self.reads_opinions = not set(OF_BELIEFS).isdisjoint(self.recalls)
        for given in world.encounters.values():
            if isinstance(given, Unstored):
                with located(f"{world.name}: encounters"):
                    given()
        specs = world.episodes | world.encounters | world.menus | dict(planned or {})
        self.encounters = {name: as_encounter(given) for name, given in specs.items()}
        self.planned = {name: one for name, one in self.encounters.items() if is_planned(one)}
        self.menus = {name: one for name, one in self.encounters.items() if is_menu(one)}
        self.n_partners = dict.fromkeys([*self.encounters, *world.games], 1)
        self.n_partners |= {name: menu.n_partners for name, menu in world.menus.items()}
        self._check()
        self._in_state = lru_cache(STATES_KEPT)(self._plan_state)
        self._plan: Callable[..., Plan] = lru_cache(PLANS_KEPT)(self._new_plan)
        self.reset(world.n_agents)

    def _check(self) -> None:
        world = self._world
        if not any(world.weights.values()):
            raise InputError(
                f"{world.name}: needs a menu, a game or a scene with a weight above 0."
            )
        if self.planned:
            with located(world.name):
                require_support({Feature.EPISODES, *features_of_world(world)}, self._utility.name)
        for name, encounter in self.encounters.items():
            world.reputation.check_plans(len(encounter.options))
            if name in self.planned:
                with located(f"{world.name}: {name}"):
                    plan_for(encounter, self._utility, self._typical | {"rho": self._rho})

    def __getstate__(self) -> dict[str, Any]:
        """Plans are left behind, and made again."""
        kept = "_world", "_batch", "_key", "_generators", "_waiting"
        return {name: getattr(self, name) for name in kept}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Offers.__init__(self, state["_world"])
        self.__dict__.update(state)

    def reset(self, n_agents: int, *key: int) -> None:
        """Forget the menus that were drawn. Each kind gets a new generator, under this `key`."""
        self._batch, self._key = min(max(n_agents, 1), MENUS_AT_ONCE), key
        self._generators: dict[str, np.random.Generator] = {}
        self._waiting: dict[str, Iterator[Offer]] = dict.fromkeys(self.menus, iter(()))

    def from_menu(self, kind: str, n_partners: int) -> Offer:
        """The next menu of a kind. An actor with too few partners pays those that it has."""
        offer = next(self._waiting[kind], None)
        if offer is None:
            with located(f"{self._world.name}: {kind}"):
                self._waiting[kind] = self._offers(self._draw(kind))
            offer = next(self._waiting[kind])
        own, paid, _, extras = offer
        if n_partners == len(paid):
            return offer
        return *self.with_columns(kind, own, paid[:n_partners], extras or {})[:3], extras

    def payoffs(self, kind: str, n: int) -> tuple[Floats, Floats]:
        """The two payoffs, `(n, n_options)` each, that `n` calls of `from_menu` would give."""
        with located(f"{self._world.name}: {kind}"):
            batches = [self._draw(kind) for _ in range(0, n, self._batch)]
            own, paid = (np.concatenate([one[name] for one in batches], -2) for name in PAYOFFS)
            if not np.isfinite(own.sum() + paid.sum()):
                self._table(_columns(own, paid))  # which names the option
        return own[:n], paid[0, :n]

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
            return next(self._offers(_for_one_partner(columns)))

    def recalled(
        self,
        history: Recollections,
        actor: Member,
        partners: Sequence[Member],
        n_options: int,
        recalls: Sequence[Recall] = (),
    ) -> Columns:
        """What the utility reads of an actor's history; or would, if it had these `recalls`."""
        if not self.recalls:
            return {}
        me, theirs = actor.number, [one.number for one in partners]
        opinion = history.views([me], me, theirs, actor.model.clock)[0]
        columns = columns_of(
            recalls or [history.recall(me, one) for one in theirs], opinion, n_options
        )
        return {name: columns[name] for name in self.recalls}

    def with_columns(
        self, kind: str, own: Floats, paid: Floats, columns: Mapping[str, Floats]
    ) -> Offer:
        """One offer. A column of the utility that is not given is 0."""
        if self._is_plain and len(paid) == 1:
            return own, paid, weighed(own[:, None], paid.T, self._rho), None
        extras = {name: columns.get(name, np.zeros_like(own)) for name in self._extras}
        with located(f"{self._world.name}: {kind}"):
            return own, paid, self._table(_columns(own, paid, extras)), extras

    def as_seen(self, decision: Decision, view: Opinion) -> Floats:
        """A decision's `values`, to a witness with that `view` of the partner."""
        if not self.reads_opinions:
            return decision.values
        own, columns = decision.actor_payoff, dict(decision.columns or {})
        seen = {name: each for name, each in view.columns(len(own)).items() if name in self.recalls}
        if all(columns[name][0] == each[0] for name, each in seen.items()):
            return decision.values
        return self.with_columns("utility", own, decision.payoffs_to_partners, columns | seen)[2]

    def worth(self, decision: Decision, minds: Sequence[Mapping[str, float]]) -> Floats:
        """What each option of a menu is worth to an actor with `minds` toward its partners."""
        mind: Values = minds[0]
        if len(minds) > 1:
            mind = {name: np.array([[each[name]] for each in minds]) for name in mind}
        paid = decision.payoffs_to_partners
        return self._values(_columns(decision.actor_payoff, paid, decision.columns), mind)

    def planned_worth(self, kind: str, state: State, mind: Mapping[str, float]) -> Floats:
        """What each option is worth to one mind, with all that it leads to."""
        return np.array(self._plan(kind, *mind.items())([state])[0, :, 0])

    def _draw(self, kind: str) -> Columns:
        """The next batch of a menu."""
        if kind not in self._generators:
            number = list(self.menus).index(kind)
            self._generators[kind] = generator(self._world.seed, *self._key, number)
        menu, rng = self.menus[kind], self._generators[kind]
        if isinstance(menu, MenuEncounter):
            return menu.draw_for_all(rng, self._batch)
        return _for_one_partner(menu.draw(rng, self._batch))

    def _offers(self, columns: Columns) -> Iterator[Offer]:
        own, paid = (columns[name] for name in PAYOFFS)
        extras = {name: columns.get(name, np.zeros_like(own)) for name in self._extras}
        values = self._table(_columns(own, paid, extras))
        extras = {k: v for k, v in extras.items() if k in columns or k not in self.recalls}
        rows: list[Any] = [None] * len(own)
        if extras:
            rows = [{name: each[k] for name, each in extras.items()} for k in range(len(own))]
        return zip(own, paid.swapaxes(0, 1), values, rows, strict=True)

    def _table(self, columns: Columns) -> Floats:
        """`(..., n_options, n_rho)`: what witnesses suppose that each option is worth."""
        by_rho = {name: each[..., None] for name, each in columns.items()}
        values = np.empty((*columns["actor_payoff"].shape, len(self._rho)))
        values[:] = self._values(by_rho, self._typical | {"rho": self._rho}, option_axis=-2)
        return values

    def _values(self, columns: Columns, mind: Values, option_axis: int = -1) -> Floats:
        """The utility. Where there are several partners, the `mind` may have their axis too."""
        paid = columns["partner_payoff"]
        if self._terms and len(paid) > 1:
            values, shown = self._terms.values(columns, mind), {}
        else:
            columns = columns | {"partner_payoff": paid[0]}
            values, shown = self._utility.values(columns, mind), {**columns, **mind}
        if np.isfinite(values).all():
            return values
        at = tuple(np.argwhere(~np.isfinite(values))[0])
        where = ", ".join(
            f"{name} = {np.broadcast_to(each, values.shape)[at]:.4g}"
            for name, each in shown.items()
            if name in self._utility.names
        )
        raise InputError(
            f"the utility of option {at[option_axis] + 1} is not a finite number where "
            f"{where or 'it pays several partners'}. "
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
        return own, other[None], values[0], None


def _columns(own: Floats, paid: Floats, extras: Mapping[str, Floats] | None = None) -> Columns:
    return {"actor_payoff": own, "partner_payoff": paid, **(extras or {})}


def _for_one_partner(features: dict[str, Floats]) -> Columns:
    return features | {"partner_payoff": features["partner_payoff"][None]}
