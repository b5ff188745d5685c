"""An encounter under way and its decisions, as the turn's kernels hold them."""

from typing import Any, NamedTuple

import numpy as np

from socialtom._kernels.decorators import subroutine
from socialtom._kernels.lanes import runs_of
from socialtom._kernels.shared import Shared, floats, ints, part, real, whole

NO_SIDE = -1  # of a choice that is no move in a game


class Sizes(NamedTuple):
    """The most that a world's decisions can have."""

    options: int
    moves: int  # of one side in a game
    partners: int
    bystanders: int
    features: int
    plans: int
    rho: int


class OpenChoice(Shared):
    """A `Decision` in arrays, which have room to spare. Agents go by their numbers."""

    serial = whole()  # grows whenever it is made, or used for another decision
    kind = whole()  # a row of `Stock.kinds`
    actor = whole()
    partners = ints()
    n_partners = whole()
    present = ints()
    n_present = whole()
    n_options = whole()
    features = floats(2)  # a row for the actor's payoffs, and one for each other column
    paid = floats(2)  # a row for each partner
    values = floats(2)  # `[option, rho]` as witnesses reckon them
    has_values = whole()
    is_planned = whole()
    is_sanction = whole()
    side = whole()  # in a game, 0 or 1
    slip = real()
    utility = floats()
    gains = floats()
    worth = floats()
    chosen = whole()
    row = whole()  # of the log, among all that were ever recorded

    def __init__(self, most: Sizes, turn: "Turn | None" = None) -> None:
        self.turn = turn
        self.state: Any = None  # in an encounter that is more than a menu
        self.shown: Any = None  # see `decisions`
        self.partners = np.zeros(most.partners, np.int64)
        self.present = np.zeros(most.partners + most.bystanders + 1, np.int64)
        self.features = np.zeros((most.features, most.options))
        self.paid = np.zeros((most.partners, most.options))
        self.values, self.utility = runs_of(most.options, most.rho), np.empty(most.options)
        self.gains, self.worth = np.empty(most.plans), np.empty(most.plans)

    def forget(self) -> None:
        """Let go of the objects of its last decision."""
        self.shown = self.state = None


class Turn(Shared):
    """An encounter. Only a game has a `second` choice, and rounds."""

    first = part(OpenChoice)
    second = part(OpenChoice)
    side = whole()  # 1 while the second is to be made
    round = whole()
    payoffs = floats(3)  # `[option, reply, side]`
    payoffs_of = whole()  # the kind of game whose payoffs those are, or -1
    group = ints()  # the actor, its partners and the bystanders, as they are drawn

    def __init__(self, most: Sizes) -> None:
        self.first = OpenChoice(most, self)
        self.second = OpenChoice(most, self) if most.moves else self.first
        self.payoffs, self.payoffs_of = np.zeros((most.moves, most.moves, 2)), -1
        self.group = np.zeros(2 * (1 + most.partners) + most.bystanders + 4, np.int64)
        self.numbering = 0  # how often the members had been renumbered when it began


@subroutine
def current(turn: Turn) -> OpenChoice:
    """The choice that is to be made next."""
    return turn.second if turn.side else turn.first


@subroutine
def renew(choice: OpenChoice, n_options: int) -> None:
    """Use it for another decision, whose features are yet to be written."""
    choice.serial += 1
    choice.n_options, choice.has_values = n_options, False
