"""The utility of an option that pays several partners.

With its brackets multiplied out, a formula is a sum of terms. One that holds `partner_payoff` or a
pair's parameter counts for each partner, and any other counts once. So the linear utility becomes

    actor_payoff + sum over partners j of rho[j] * partner_payoff[j]

Witnesses judge character: they suppose that the actor has one rho toward all of them.
"""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from socialtom.arrays import Floats
from socialtom.theory.formula import Formula, Node, Operation, names_in, substitute
from socialtom.theory.support import Feature, features_of_utility, require_support
from socialtom.theory.utility import Utility, Values


class PartnerTerms(NamedTuple):
    """A utility in two parts."""

    once: Node
    each: Node  # for one partner
    fixed: dict[str, float]

    @classmethod
    def of(cls, utility: Utility) -> "PartnerTerms":
        listed = utility.parameters
        fixed = {name: one.fixed for name, one in listed.items() if one.fixed is not None}
        free = listed.keys() - fixed.keys()
        require_support({Feature.SEVERAL_PARTNERS, *features_of_utility(utility)}, utility.name)
        assert isinstance(utility.formula, Formula)
        theirs = {"partner_payoff", *(name for name in free if listed[name].per == "pair")}
        once, each = _split(utility.formula.tree, theirs)
        return cls(0.0 if once is None else once, 0.0 if each is None else each, fixed)

    def parts(self, options: Values, mind: Values) -> tuple[Floats, Floats]:
        """The worth of the terms that count `once`, and of those for `each`, as they broadcast."""
        given = {**options, **self.fixed, **mind}
        return np.asarray(substitute(self.once, given)), np.asarray(substitute(self.each, given))

    def values(self, options: Values, mind: Values) -> Floats:
        """For one decision. The partners are the first axis of their payoffs and parameters."""
        once, each = self.parts(options, mind)
        each, once, _ = np.broadcast_arrays(each, once, options["partner_payoff"])
        return once[0] + each.sum(axis=0)


def witnesses_table(utility: Utility, menu: Values, typical: Values, rho: Floats) -> Floats:
    """`Utility.table`, where the partners' payoffs have a first axis for the partners."""
    paid = np.asarray(menu["partner_payoff"])
    if len(paid) == 1:
        return utility.table({**menu, "partner_payoff": paid[0]}, typical, rho)
    by_rho = {name: np.asarray(each)[..., None] for name, each in menu.items()}
    values = PartnerTerms.of(utility).values(by_rho, {**typical, "rho": rho})
    return np.broadcast_to(values, (*paid.shape[1:], len(rho))).copy()


def _split(node: Node, theirs: Collection[str]) -> tuple["Node | None", "Node | None"]:
    """The terms of a tree that hold none of the names in `theirs`, and the rest. None is 0."""
    if not any(name in theirs for name in names_in(node)):
        return node, None
    if not isinstance(node, Operation) or node.symbol not in ("+", "-", "*", "/"):
        return None, node
    symbol, (left, right) = node
    (a_once, a_each), (b_once, b_each) = _split(left, theirs), _split(right, theirs)
    if symbol in ("+", "-"):
        return _sum(symbol, a_once, b_once), _sum(symbol, a_each, b_each)
    if symbol == "/" and b_each is not None:
        return None, node
    each = _sum("+", _product(symbol, a_each, right), _product(symbol, a_once, b_each))
    return _product(symbol, a_once, b_once), each


def _sum(symbol: str, left: "Node | None", right: "Node | None") -> "Node | None":
    if right is None or (left is None and symbol == "+"):
        return left if right is None else right
    return Operation(symbol, (0.0 if left is None else left, right))


def _product(symbol: str, left: "Node | None", right: "Node | None") -> "Node | None":
    return None if left is None or right is None else Operation(symbol, (left, right))
