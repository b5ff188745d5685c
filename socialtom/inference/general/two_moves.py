"""`reciprocal` on a log in which nearly every choice is either the kindest or the least kind.

A grudge is then one more way to write rho and reciprocity. Only a move in between shows it.
"""

import numpy as np

from socialtom.inference.blocks import Survey
from socialtom.inference.decisions import kindness_in
from socialtom.inference.excerpt import rows_of
from socialtom.logs.several import by_partner
from socialtom.theory.parameter import Parameter
from socialtom.theory.published import built_in_name
from socialtom.theory.utility import Utility

_SAMPLE, _BETWEEN = 6000, 0.05  # choices; and the share of them that a grudge needs
_USUAL = Utility.load("reciprocal").parameters["grudge"].as_written()


def for_two_moves(utility: Utility, survey: Survey) -> Utility:
    """With no grudge, if need be. Rho is then half way between the answers to the two moves."""
    grudge = utility.parameters.get("grudge")
    if (
        built_in_name(utility.formula) != "reciprocal"
        or not grudge
        or grudge.as_written() != _USUAL
    ):
        return utility
    if survey.n_decisions:
        kindness = kindness_in(by_partner(rows_of(survey, (), _SAMPLE)))
        if np.mean(np.abs(kindness - 0.5) < 0.4) >= _BETWEEN:
            return utility
    return utility.with_parameters(Parameter("grudge", 0.0))
