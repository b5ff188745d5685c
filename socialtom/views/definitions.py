"""What each parameter of a fitted model means, in sentences."""

from collections.abc import Mapping
from typing import Any

from socialtom.inference.result import Inference
from socialtom.inference.summaries import derived_from, listed
from socialtom.logs.besides import HOPED
from socialtom.theory.published import built_in_name
from socialtom.theory.utility import HOPE, LINEAR

_OF_CHOICE = {
    "theta": "is how much an actor cares what witnesses think.",
    "beta": "is how consistently an actor takes the option that is best by its utility. At 0, it "
    "chooses at random.",
    "lapse": "is the share of an actor's choices that are drawn evenly from the menu.",
}
_HOPE = (
    "is how kind a move an actor expects of a partner before it has seen any: the meanest at -1, "
    "and the kindest at 1."
)
_BY_UTILITY = {
    "linear": {
        "rho": "is the weight that an actor puts on a partner's payoff, against 1 on its own.",
    },
    "inequity": {
        "rho": "is an actor's regard for a partner, apart from its dislike of unequal payoffs. It "
        "is not the whole weight on the partner's payoff: that is rho - envy where the actor is "
        "behind, and rho + {guilt} * envy where it is ahead.",
        "envy": "is what an actor loses for each unit by which its payoff is below the partner's. "
        "For each unit above, it loses {guilt} times as much.",
        "fs_alpha": "is Fehr and Schmidt's dislike of being behind. Like fs_beta, it is left out "
        "for a tie whose rho may be near -1 or lower, where their form has no value.",
        "fs_beta": "is Fehr and Schmidt's dislike of being ahead.",
    },
    "reciprocal": {
        "rho": "is an actor's lasting regard for a partner: the weight on that partner's payoff, "
        "against 1 on its own, apart from what has passed between them.",
        "reciprocity": "is what a steadily kind partner adds to that weight. A steadily unkind one "
        "takes as much away, besides any grudge.",
        "grudge": "is what a partner's unkind choice takes from the weight, beyond reciprocity.",
        "delay": "is the part of reciprocity that builds up over several of the partner's "
        "choices, and does not follow from its last alone.",
        "habit": "is what an actor's own last choice adds to the weight, if it was the kindest.",
        "goodwill": "is what an actor adds to the weight for a new partner. It soon fades.",
    },
    "ces": {
        "rho": "is how much an actor values a partner's payoff under constant elasticity of "
        "substitution (CES): not at all at 0, and as much as its own at 1. It cannot be negative, "
        "so it cannot express spite.",
        "elasticity": "is how readily an actor moves payoff to whoever gets more for the price. "
        "At 1, it spends a fixed share on the partner. Near 0, it holds the partner's payoff at "
        "rho times its own.",
        "ces_alpha": "is the weight on the actor's own payoff in the usual form of CES, from 0 to "
        "1. At 0.5, the two payoffs count alike.",
        "ces_rho": "is the exponent in the usual form of CES, which papers call rho.",
    },
}


def utility_of(inference: Inference) -> Mapping[str, Any]:
    """As it is written in a file. The cues have none, and learn the rho of a run's own."""
    rules = inference.log.rules
    if "utility" in inference.settings:
        return inference.settings["utility"]
    if rules is None:
        return LINEAR.as_written()
    return rules.utility.as_written() if rules.utility else {"formula": "", "parameters": {}}


def definitions(inference: Inference) -> dict[str, str]:
    """For each parameter that has estimates, the rest of a sentence that starts with its name.

    Nothing is claimed of what a parameter means in a user's own formula.
    """
    utility = utility_of(inference)
    meanings = _OF_CHOICE | _BY_UTILITY.get(built_in_name(utility["formula"]) or "", {})
    if HOPED in inference.log.schema.names:
        meanings[HOPE] = _HOPE
    guilt = utility["parameters"].get("guilt")
    guilt = f"{guilt:g}" if isinstance(guilt, int | float) else "guilt"
    told = {}
    for name in inference.estimates["parameter"].unique():
        if name in meanings:
            told[name] = meanings[name].format(guilt=guilt)
        else:
            told[name] = "is a parameter of the utility, and means what its formula makes of it."
        if sources := derived_from(name, inference.settings):
            told[name] = f"is worked out from {listed(sources)}. It {told[name]}"
    return told
