"""Menus that concern more than a pair: those that pay several partners, and sanctions."""

import random
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from socialtom.arrays import Floats
from socialtom.errors import InputError
from socialtom.society.member import Decision, Member
from socialtom.society.offers import MENUS_AT_ONCE
from socialtom.society.roster import Roster
from socialtom.theory.rules import rho_grid
from socialtom.theory.several import PartnerTerms
from socialtom.worlds.encounters import MenuEncounter
from socialtom.worlds.utility import other_columns
from socialtom.worlds.world import World


class JointMenus:
    """Draws their partners, audiences and payoffs."""

    def __init__(self, world: World, roster: Roster) -> None:
        self.menus, self._world, self._roster = world.joint_menus, world, roster
        self._sanctions = {name: menu for name, menu in self.menus.items() if menu.after}
        self._encounters = {name: MenuEncounter(menu) for name, menu in self.menus.items()}
        self._terms = PartnerTerms.of(world.utility) if world.pays_several else None
        self._typical, self._rho = world.rules.typical, rho_grid(world.grids.rho)
        self._extras = other_columns(world.utility)
        self._waiting: dict[str, Iterator[tuple[Floats, ...]]] = {}

    def reset(self) -> None:
        """Forget the menus that were drawn, since each step has its own random stream."""
        self._waiting = {}

    def partners(
        self, kind: str, actor: Member, first: Member, draw: random.Random
    ) -> list[Member]:
        """`first`, and others of the actor's partners at random: as many as it has, if too few."""
        return [first, *_some(actor.partners, self.menus[kind].n_partners - 1, [first], draw)]

    def sanction(
        self, decision: Decision, chosen: int, saw: Sequence[int], draw: random.Random
    ) -> tuple[str, Member, list[Member]] | None:
        """The sanction that follows a choice, if any: its name, its actor and its partners."""
        paid = decision.payoffs_to_partners
        total, victim = paid.sum(axis=0), decision.partners[int(paid[:, chosen].argmin())]
        offence = {
            "harm": paid[:, chosen].min() < 0,
            "free_riding": total[chosen] == total.min() < total.max(),
        }
        third = [number for number in saw if number != victim.number]
        for name, menu in self._sanctions.items() if third else ():
            if offence[menu.after or ""] and draw.random() < menu.chance:
                partners = [decision.actor, victim][: menu.n_partners]
                return name, self._roster.members[draw.choice(third)], partners
        return None

    def decision(
        self,
        kind: str,
        actor: Member,
        partners: Sequence[Member],
        draw: random.Random,
        rng: np.random.Generator,
    ) -> Decision:
        """What the actor faces. Its rho toward any stranger is drawn now."""
        self._roster.acquaint([(actor, partner) for partner in partners], rng)
        own, paid, *extras = next(self._waiting.get(kind, iter(())), None) or self._refill(
            kind, rng
        )
        paid, columns = paid[: len(partners)], dict(zip(self._extras, extras, strict=True))
        options = {"actor_payoff": own, "partner_payoff": paid, **columns}
        by_rho = {name: each[..., None] for name, each in options.items()}
        values = np.empty((len(own), len(self._rho)))
        values[:] = self._values(by_rho, self._typical | {"rho": self._rho})
        return Decision(
            actor,
            partners[0],
            self._audience(actor, partners, draw),
            own,
            paid[0],
            values,
            columns or None,
            further=partners[1:],
            further_payoffs=paid[1:],
            is_sanction=kind in self._sanctions,
        )

    def worth(self, decision: Decision) -> Floats:
        """What each option is worth to the actor's own mind."""
        minds = [decision.actor.mind(partner) for partner in decision.partners]
        mind = {name: np.array([[each[name]] for each in minds]) for name in minds[0]}
        paid = {
            "actor_payoff": decision.actor_payoff,
            "partner_payoff": decision.payoffs_to_partners,
        }
        return self._values(paid | dict(decision.columns or {}), mind)

    def _values(self, options: Mapping[str, Floats], mind: Mapping[str, Floats | float]) -> Floats:
        utility, terms = self._world.utility, self._terms
        values = terms.values(options, mind) if terms else utility.values(options, mind)[0]
        if not np.isfinite(values).all():
            raise InputError(
                f"{self._world.name}: the utility of option "
                f"{np.argwhere(~np.isfinite(values))[0, 0] + 1} of {' or '.join(self.menus)} is "
                "not a finite number. Change the formula, the option, the spreads or grids.rho."
            )
        return values

    def _refill(self, kind: str, rng: np.random.Generator) -> tuple[Floats, ...]:
        encounter, n = self._encounters[kind], min(len(self._roster.members), MENUS_AT_ONCE)
        drawn = encounter.draw(rng, n)
        own = drawn["actor_payoff"]
        paid = np.stack([drawn["partner_payoff"], *encounter.draw_further(rng, n)], axis=1)
        extras = (drawn.get(name, np.zeros_like(own)) for name in self._extras)
        self._waiting[kind] = zip(own, paid, *extras, strict=True)
        return next(self._waiting[kind])

    def _audience(
        self, actor: Member, partners: Sequence[Member], draw: random.Random
    ) -> list[int]:
        """As for a pair, with every partner in the place of the one."""
        watching = self._world.witnesses
        watched = draw.random() < watching.watched
        look = watching.partner == "always" or (watched and watching.partner == "when_watched")
        pool = self._roster.present if watching.pool == "anyone" else actor.partners
        bystanders = _some(pool, watching.count * watched, [actor, *partners], draw)
        return [one.number for one in (*(partners if look else ()), *bystanders)]


def _some(
    pool: Sequence[Member], n: int, but: Sequence[Member], draw: random.Random
) -> list[Member]:
    """Up to `n` of a pool at random, in a time that does not grow with the pool."""
    drawn = draw.sample(pool, min(n + len(but), len(pool))) if n else []
    return [one for one in drawn if one not in but][:n]
