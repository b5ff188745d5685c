"""The table of support: which features of a world, a log or a model do not combine, and why.

Any two that are not in `UNSUPPORTED` do. Worlds, observers, the tests and the manual all read it.
"""

from collections.abc import Collection, Mapping
from enum import StrEnum

from socialtom.errors import InputError
from socialtom.theory.recalled import OF_BELIEFS, recalled_by
from socialtom.theory.utility import Utility


class Feature(StrEnum):
    """Each value is its name in the manual."""

    SEVERAL_PARTNERS = "choices that pay several partners"
    SANCTIONS = "sanctions"
    EPISODES = "scenes, errands and speeches"
    OPEN_NETWORK = "turnover, space or dropped partners"
    FORMULA = "a utility other than the linear one"
    NONLINEAR = "a utility that is not linear in its parameters"
    OWN_PRIORS = "the linear utility with priors of its own"
    LAPSES = "lapses"
    HISTORY = "a utility that recalls the partner's choices"
    OPINIONS = "a utility that reads an opinion"
    GAMES = "two-sided games"
    SCRIPTS = "scripted strategies"
    LIES = "lies or doubt in gossip"
    DEPTH = "depth above 1"
    LOOKAHEAD = "lookahead above 1"
    WARY_WITNESSES = "wary witnesses"
    PAIR_JUDGES = "witnesses who judge each pair"
    INFERRED_MEMORY = "witnesses who forget at an unknown rate"
    CONDITIONS = "conditions or covariates"
    TYPES = "types of people"
    UNIFORM_PRIOR = "a uniform prior for people's parameters"
    TRACKING = "the tracking observer"
    CUES = "the cue observer"
    CUES_OF_A_LOG = "the cue observer with no world to train on"


_LINEAR_ALONE = (
    "depth: above 1 is for the linear utility alone, with no lapses, no --by and its usual priors, "
    "since regard within regard is defined for that."
)
_NESTED_ALONE = "depth: above 1 is for the nested and the naive observer."
_NAIVE_ALONE = '{} is for naive witnesses, since a "wary" one supposes that all judge as it does.'

UNSUPPORTED: dict[tuple[Feature, Feature], str] = {
    (Feature.DEPTH, Feature.TRACKING): _NESTED_ALONE,
    (Feature.DEPTH, Feature.CUES): _NESTED_ALONE,
    (Feature.DEPTH, Feature.SEVERAL_PARTNERS): (
        "depth: above 1 is not for choices that pay several partners, since each level weighs one."
    ),
    (Feature.DEPTH, Feature.SANCTIONS): (
        "depth: above 1 is for menus of two agents, and a sanction makes ties to third parties."
    ),
    (Feature.DEPTH, Feature.EPISODES): (
        "depth: above 1 is for menus alone, since an episode is planned with the actor's own "
        "payoff at a weight of 1. A scene has a depth of its own, in its table of minds."
    ),
    (Feature.DEPTH, Feature.OPEN_NETWORK): (
        "depth: above 1 needs a fixed network, with no turnover, space or dropped partners."
    ),
    (Feature.DEPTH, Feature.GAMES): (
        "depth: above 1 is not for two-sided games, in which each predicts the other by one rho."
    ),
    (Feature.HISTORY, Feature.EPISODES): (
        'the utility "{utility}" recalls the partner, and a step in a scene, an errand or a speech '
        "has only two payoffs. Use menus or games with it."
    ),
    (Feature.SCRIPTS, Feature.EPISODES): (
        "strategy: a script takes the kindest or the least kind option, and cannot plan a scene, "
        "an errand or a speech."
    ),
    (Feature.OPINIONS, Feature.WARY_WITNESSES): _NAIVE_ALONE.format(
        "a utility that reads an opinion"
    ),
    (Feature.LIES, Feature.WARY_WITNESSES): _NAIVE_ALONE.format("gossip that can mislead"),
    (Feature.DEPTH, Feature.FORMULA): _LINEAR_ALONE,
    (Feature.DEPTH, Feature.OWN_PRIORS): _LINEAR_ALONE,
    (Feature.DEPTH, Feature.LAPSES): _LINEAR_ALONE,
    (Feature.DEPTH, Feature.CONDITIONS): _LINEAR_ALONE,
    (Feature.DEPTH, Feature.TYPES): "depth: above 1 is for one type of people.",
    (Feature.TYPES, Feature.UNIFORM_PRIOR): (
        "types: are learned from the population, so they do not go with --prior uniform."
    ),
    (Feature.TYPES, Feature.TRACKING): "types: are for minds that are fixed, and not for tracking.",
    (Feature.SEVERAL_PARTNERS, Feature.NONLINEAR): (
        'the utility "{utility}" is not a formula that is linear in its parameters, and only '
        "those are defined for choices that pay several partners."
    ),
    (Feature.SEVERAL_PARTNERS, Feature.PAIR_JUDGES): (
        "witnesses of a choice that pays several partners hold one belief about the actor, so give "
        'reputation.judge = "character".'
    ),
    (Feature.SEVERAL_PARTNERS, Feature.INFERRED_MEMORY): (
        "how fast witnesses forget is not inferred from choices that pay several partners. Give "
        "reputation.memory."
    ),
    (Feature.SEVERAL_PARTNERS, Feature.CUES_OF_A_LOG): (
        "the cue observer, without a world to train on, is not for choices that pay several "
        "partners."
    ),
    (Feature.EPISODES, Feature.NONLINEAR): (
        "a scene, an errand, a speech or another planned encounter needs a formula that is linear "
        'in its parameters, and "{utility}" is not. Use menus with it.'
    ),
    (Feature.LOOKAHEAD, Feature.EPISODES): (
        "reputation.lookahead: above 1 is for worlds of menus alone, since a plan repeats one menu."
    ),
    (Feature.LOOKAHEAD, Feature.WARY_WITNESSES): (
        'lookahead: above 1 is for naive witnesses alone, not "wary" ones.'
    ),
    (Feature.CONDITIONS, Feature.UNIFORM_PRIOR): (
        "by and covariate: compare populations, which a learned prior describes. Leave out "
        "--prior uniform."
    ),
    (Feature.CONDITIONS, Feature.TRACKING): (
        "by and covariate: are not for tracking, since a rho that moves has no one value in a "
        "condition. Let the utility's formula read the column."
    ),
}


def features_in(present: Mapping[Feature, object]) -> set[Feature]:
    """The features whose values are true."""
    return {feature for feature, value in present.items() if value}


def features_of_utility(utility: Utility) -> set[Feature]:
    listed = utility.parameters
    free = [name for name, each in listed.items() if each.fixed is None]
    return features_in(
        {
            Feature.FORMULA: not utility.is_plain,
            Feature.NONLINEAR: not utility.is_linear_in(free),
            Feature.HISTORY: recalled_by(utility),
            Feature.OPINIONS: set(recalled_by(utility)) & set(OF_BELIEFS),
            Feature.LAPSES: "lapse" in listed and listed["lapse"].fixed != 0,
        }
    )


def conflict(features: Collection[Feature], utility: str = "") -> str | None:
    """Why these features do not combine, if they do not. `utility` is its name."""
    for (one, other), reason in UNSUPPORTED.items():
        if one in features and other in features:
            return reason.format(utility=utility)
    return None


def require_support(features: Collection[Feature], utility: str = "") -> None:
    if reason := conflict(features, utility):
        raise InputError(reason)
