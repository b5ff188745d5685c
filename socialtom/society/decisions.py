"""An `OpenChoice` as the `Decision` that a user's code sees, and the way back."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from socialtom.arrays import Floats
from socialtom.errors import InputError
from socialtom.society.choices import NO_SIDE, OpenChoice
from socialtom.society.context import Context
from socialtom.society.member import Decision
from socialtom.society.offers import Offers
from socialtom.society.recorder import ROLES
from socialtom.society.roster import Roster
from socialtom.society.valuing import tabulate
from socialtom.theory.utility import PAYOFFS


class DecisionViews:
    """A decision owns its arrays, so it may be kept and weighed later, or in a changed copy."""

    def __init__(self, context: Context, offers: Offers, roster: Roster) -> None:
        self._context, self._offers, self._roster = context, offers, roster
        self._spare = OpenChoice(context.most)  # for a decision that is no longer to be made

    def of(self, choice: OpenChoice) -> Decision:
        """The same object for as long as the choice is the same."""
        if choice.shown and choice.shown[0] == choice.serial:
            decision: Decision = choice.shown[1]
            return decision
        members, offers, context = self._roster.members, self._offers, self._context
        n, n_partners, side = choice.n_options, choice.n_partners, choice.side
        name, is_move = context.stock.names[choice.kind], side != NO_SIDE
        tabulate(context.valuer, choice)
        features, is_scene = choice.features[:, :n].copy(), not (is_move or name in offers.menus)
        decision = Decision(
            members[choice.actor],
            [members[number] for number in choice.partners[:n_partners].tolist()],
            choice.present[: choice.n_present].tolist(),
            features[0],
            choice.paid[:n_partners, :n].copy(),
            choice.values[:n, : len(offers.rho)].copy(),
            dict(zip(offers.extras, features[1:], strict=True)) if offers.extras else None,
            name if is_scene else None,
            choice.state if is_scene else None,
            bool(choice.is_sanction),
            name if is_move else None,
            ROLES[side] if is_move else None,
            choice.slip,
            (choice, choice.serial),
        )
        _note_shown(choice, decision)
        return decision

    def is_open(self, decision: Decision) -> bool:
        """Whether it is this society's, and yet to be made."""
        choice, serial = decision.source or (self._spare, -1)
        is_same = choice.serial == serial and choice.n_options == len(decision.values)
        return is_same and self._roster.holds(decision.actor)

    def choice_for(self, decision: Decision) -> OpenChoice:
        """One that holds the decision as it is now."""
        choice = decision.source[0] if self.is_open(decision) else self._spare
        self.hold(choice, decision)
        return choice

    def hold(self, choice: OpenChoice, decision: Decision) -> None:
        """Write a decision into a choice, unless it is there and has not been changed."""
        _, shown, audience, own, paid = choice.shown or (None,) * 5
        is_same = shown is decision and audience == decision.audience and choice is not self._spare
        if is_same and own is decision.actor_payoff and paid is decision.payoffs_to_partners:
            return
        n, parties = len(decision.values), [decision.actor, *decision.partners]
        fits = 0 < n <= len(choice.values) and 0 < len(decision.partners) <= len(choice.partners)
        fits = fits and (n == choice.n_options or choice is self._spare)
        if not (fits and all(map(self._roster.holds, parties))):
            raise InputError(
                "This decision is not one that the society's present members can face."
            )
        choice.actor, choice.n_partners, choice.n_options = parties[0].number, len(parties) - 1, n
        choice.partners[: choice.n_partners] = [one.number for one in decision.partners]
        self.seat(choice, decision.audience)
        columns = {**(decision.columns or {}), PAYOFFS[0]: decision.actor_payoff}
        for row, name in enumerate([PAYOFFS[0], *self._offers.extras]):
            choice.features[row, :n] = columns.get(name, 0.0)
        choice.paid[: choice.n_partners, :n] = decision.payoffs_to_partners
        write_values(choice, decision.values)
        choice.state, choice.slip = decision.state, decision.slip
        choice.is_planned = decision.scene in self._offers.planned
        if choice is self._spare and decision.scene:
            choice.kind = self._context.stock.names.index(decision.scene)
        _note_shown(choice, decision)

    def seat(self, choice: OpenChoice, audience: Sequence[Any]) -> None:
        """Make these the numbers of those who are present."""
        n, everyone = len(audience), range(len(self._roster.members))
        if not all(one in everyone for one in audience) or len(set(audience)) < n:
            raise InputError(
                f"An audience lists places in model.members, each once; got {audience!r:.60}."
            )
        for each in (choice, *([choice.turn.second] if choice.turn else [])):
            if n >= len(each.present):  # in a game, the other player joins them
                each.present = np.resize(each.present, n + 1)
        choice.present[:n], choice.n_present = audience, n

    def forget(self) -> None:
        """Let go of any decision, and so of its agents."""
        self._spare.forget()


def write_values(choice: OpenChoice, values: Floats) -> None:
    """From `values[option, rho]`, which is not padded."""
    n, n_rho = values.shape
    choice.values[:n, :n_rho], choice.values[:n, n_rho:] = values, values[:, -1:]
    choice.has_values = True


def _note_shown(choice: OpenChoice, decision: Decision) -> None:
    arrays = decision.actor_payoff, decision.payoffs_to_partners
    choice.shown = choice.serial, decision, list(decision.audience), *arrays
