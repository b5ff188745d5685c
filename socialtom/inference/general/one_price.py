"""The built-in utilities on a choice log whose prices do not vary.

There, a person's choices fix only a mix of rho and another parameter. If each had their own value
of that, one who kept everything could get a higher rho than one who gave a fifth.
"""

import pyarrow as pa

from socialtom.inference.blocks import Survey
from socialtom.inference.decisions import NEARLY_ALL, Decisions
from socialtom.inference.excerpt import rows_of
from socialtom.logs.besides import PARTNER_MOVE
from socialtom.logs.partner_move import PartnerMove
from socialtom.theory.parameter import Owner, Parameter
from socialtom.theory.published import built_in_name
from socialtom.theory.utility import Utility

BETAS = 2.0**-5, 2.0**8  # over the stakes
ELASTICITY = 2.0  # the partner's payoff is then rho squared times the actor's own, at a price of 1
_SHARPER = 16  # CES is flat near its peak, so a steady giver's beta is higher
_SAMPLE = 6000
_FREE_ELASTICITY = Utility.load("ces").parameters["elasticity"].as_written()


def usual_beta(stake: float, sharper: float = 1.0, per: Owner = "actor") -> Parameter:
    ends = BETAS[0] / stake, sharper * BETAS[1] / stake
    return Parameter("beta", range=ends, scale="log", per=per)


def for_one_price(
    utility: Utility, survey: Survey, learned: bool
) -> tuple[Utility, tuple[str, ...]]:
    """`utility` with that other parameter fixed or shared, if need be; and a sentence to say so."""
    listed = utility.parameters
    has_elasticity = "elasticity" in listed and built_in_name(utility.formula) == "ces"
    if has_elasticity and listed["elasticity"].as_written() == _FREE_ELASTICITY:
        beta = listed.get("beta", usual_beta(survey.stake, sharper=_SHARPER))
        changed = utility.with_parameters(Parameter("elasticity", ELASTICITY), beta)
        name, how = "the elasticity", f"It was fixed at {ELASTICITY:g}"
    elif (
        (utility.is_plain or built_in_name(utility.formula) == "reciprocal")
        and learned
        and "beta" not in listed
    ):
        changed = utility.with_parameters(usual_beta(survey.stake, per="population"))
        name, how = "beta", "Everyone was given the same beta"
    else:
        return utility, ()
    if not _has_one_price(survey):
        return utility, ()
    why = (
        f"Actors traded the two payoffs at one rate, so their choices cannot tell {name} from rho. "
        f"{how}. The order of the rhos rests on the choices, but not their size."
    )
    return changed, (why,)


def _has_one_price(survey: Survey) -> bool:
    log = survey.log
    if log.rules or log.pays_several or not survey.n_decisions:
        return False
    table = rows_of(survey, (), _SAMPLE)
    sample = Decisions.of(table, log.agents, log.episodes)
    return bool(sample.one_price.mean() >= NEARLY_ALL) or _play_one_game(table, sample)


def _play_one_game(table: pa.Table, made: Decisions) -> bool:
    """Whether pairs keep to one game of two moves, whose price varies with what they expect."""
    if PARTNER_MOVE not in table.column_names or made.n_options.max() > 2:
        return False
    cells = zip(made.pair, table[PARTNER_MOVE].take(made.position).to_pylist(), strict=True)
    menus = {(pair, *PartnerMove.read(cell).other) for pair, cell in cells if cell}
    return NEARLY_ALL * len(menus) <= len(made.pairs)
