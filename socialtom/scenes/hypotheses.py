"""What an observer of a two-agent game considers: motives, types of mind, and their priors."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import product
from typing import Annotated, Self, TypeVar

import numpy as np
from pydantic import Field, StrictBool, model_validator

from socialtom.arrays import Floats
from socialtom.errors import InputError, position
from socialtom.files.bounds import GameAmount, GamePositive, GameSize
from socialtom.files.settings import Settings
from socialtom.games.joint import Tables
from socialtom.games.minds import (
    RHO_GRID,
    ActorLevel,
    GameDepth,
    Minds,
    Motive,
    PartnerLevel,
    Values,
)
from socialtom.games.witness import Witness
from socialtom.theory.choice import normalise

MAX_MOTIVES = 10_000
MAX_HYPOTHESES = 200_000
# Those that need a new plan come first, so that each plan is finished with before the next.
MIND_KEYS = ("partner_rho", "level", "depth", "knows_goal", "partner_level")

T = TypeVar("T")
Some = Annotated[Values[T], Field(min_length=1)]


class Hypotheses(Settings):
    """The minds that an observer considers, and how likely each is beforehand.

    Each object, helping and hindering are equally likely, unless `prior` weighs them, and so are
    the values within each. A key that lists several values is inferred.

    A rho of 0 is the goal "neither": a bystander. Under softmax alone a bystander fidgets, so that
    stillness speaks for a social goal. So an actor with any goal may also be `deliberate`: it never
    errs, and never acts without a reason. A deliberate bystander is as likely beforehand as all
    helpers together, so an actor who never moves is more likely a bystander than a helper.

    `bystander=False` is the model of Ullman and colleagues (2009), which takes such an actor for
    a helper. There nobody is deliberate, and a rho of 0 is as likely as any other one value.

    Parameters
    ----------
    rho, cost, beta, theta
        One value or several: of the actor's regard, the multiple of its costs, its rationality, and
        its concern for the `witness`.
    bystander
        By default, true if `rho` includes 0.
    objects, reward, reach
        What the actor may want for itself, what that pays, and from how far.
    level, depth, knows_goal, partner_level, partner_rho
        Types of mind. By default, those of the game.
    prior, partner_prior
        Weights by goal.

    Example
    -------
    >>> Hypotheses(rho=[1, -1], prior={"hinder": 2}).rho
    (-1.0, 1.0)
    """

    rho: Values[GameAmount] = RHO_GRID
    bystander: StrictBool | None = None  # by default, whenever `rho` includes 0
    cost: Some[GameSize] = (1.0,)  # times the actor's costs
    objects: tuple[str, ...] | None = None  # by default, all that the scene's actor may want
    reward: Some[GameSize] = (0.5, 1.5, 2.5)  # per round, on the object
    reach: Some[GamePositive] = (2.5,)
    beta: Some[GameSize] = (2.0,)
    theta: Some[GameSize] = (0.0,)  # how much the actor cares what the witness thinks
    witness: Witness = Witness()
    # By default, each of these is as the game's `minds` have it.
    level: Some[ActorLevel] | None = None
    depth: Some[GameDepth] | None = None
    knows_goal: Some[StrictBool] | None = None
    partner_level: Some[PartnerLevel] | None = None
    partner_rho: Some[GameAmount] | None = None
    prior: dict[str, GameSize] = Field(default_factory=dict)  # weights by goal; 1 if not given
    partner_prior: dict[str, GameSize] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _check_size(self) -> Self:
        count = len(self.cost) * (len(self.rho) + len(self.reward) * len(self.reach))
        count *= math.prod(len(getattr(self, key) or "1") for key in MIND_KEYS)
        if count > MAX_MOTIVES:
            raise ValueError(f"{count:,} combinations is past the limit of {MAX_MOTIVES:,}.")
        if (count := count * len(self.beta) * len(self.theta)) > MAX_HYPOTHESES:
            raise ValueError(
                f"with beta and theta there are {count:,} combinations, past the limit of "
                f"{MAX_HYPOTHESES:,}."
            )
        return self

    def minds(self, tables: Tables) -> list[Minds]:
        """Every pair of types of mind. They are equally likely."""
        listed = {key: values for key in MIND_KEYS if (values := getattr(self, key))}
        changes = (dict(zip(listed, values, strict=True)) for values in product(*listed.values()))
        return [tables.minds.changed(change, "hypotheses") for change in changes]

    def goals(self, objects: Iterable[str]) -> list[str]:
        """The goals of an actor who may want `objects`."""
        return list(dict.fromkeys(map(goal_of, self.motives(objects)[0])))

    def motives(self, objects: Iterable[str]) -> tuple[list[Motive], Floats]:
        """Every motive, in the order that is fastest to solve, and its log prior."""
        objects = dict.fromkeys(objects if self.objects is None else self.objects)
        bystander = 0 in self.rho if self.bystander is None else self.bystander
        grid = sorted({*self.rho, 0.0}) if bystander else self.rho
        motives = [Motive(rho, cost) for cost, rho in product(self.cost, grid)]
        for name, cost, reach, reward in product(objects, self.cost, self.reach, self.reward):
            motives.append(Motive(0.0, cost, name, reward, reach))
        if not motives:
            raise InputError("there is nothing to infer: give some values of rho, or an object.")
        goals = [goal_of(motive) for motive in motives]
        counts: dict[str, float] = dict(Counter(goals))
        social = [counts[goal] for goal in ("help", "hinder") if goal in counts]
        if social and not bystander:
            counts["neither"] = sum(social) / len(social)
        log_prior = _log_weights(self.prior, goals, "prior") - np.log([counts[g] for g in goals])
        if bystander:
            motives += [motive._replace(deliberate=True) for motive in motives]
            log_prior = np.r_[log_prior, log_prior + np.log(2) * (np.array(goals) == "neither")]
        return motives, normalise(log_prior)

    def partner_goals(self, tables: Tables) -> Floats:
        """The log prior of each goal of the partner."""
        return normalise(_log_weights(self.partner_prior, tables.goals, "partner_prior"))


def goal_of(motive: Motive) -> str:
    return motive.goal or ("help" if motive.rho > 0 else "hinder" if motive.rho < 0 else "neither")


def _log_weights(weights: dict[str, float], names: Sequence[str], key: str) -> Floats:
    for name in weights:
        position(key, "goal", name, names)
    listed = np.array([weights.get(name, 1.0) for name in names])
    if not listed.any():
        raise InputError(f"{key}: every weight is 0.")
    with np.errstate(divide="ignore"):
        return np.log(listed)
