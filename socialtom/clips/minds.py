"""The minds that two agents may have, and the relationship that each pair of minds amounts to.

A goal is that a body be at a landmark, or is about another agent. Progress toward an agent's goal
is its payoff, and its utility is `actor_payoff + rho * partner_payoff` (14.26). An agent either has
a goal and a rho of 0, or serves or thwarts the other's with a rho of 1 or -1, or merely wanders.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import NamedTuple, TypeAlias

import numpy as np

from socialtom.arrays import Bools, Floats, Ints
from socialtom.errors import InputError
from socialtom.files.settings import require_among
from socialtom.theory.parameter import Parameter
from socialtom.theory.utility import LINEAR

RELATIONSHIPS = ("friendly", "neutral", "adversarial")
CONDUCT = ("serves", "ignores", "thwarts")  # what an agent does in each, if it has a say
#: The prior of each. Among pairs with goals it is about even, and to those come pairs with none.
AT_FIRST = np.array([0.25, 0.5, 0.25])
UTILITY = LINEAR.with_parameters(Parameter("rho", [-1, 0, 1], per="pair"))
SOCIAL_GOALS = {"help": 1, "hinder": -1}
#: In place of a landmark: what an agent wants of the other, or that it wants nothing of it.
#: To keep BEHIND or AHEAD is to follow or to lead, with the very steps of a chase.
CATCH, REACH, FOLLOW, ACCOMPANY, LEAD, AVOID, AWAIT, BEHIND, AHEAD, WANDER, DONE = range(
    -1, -12, -1
)
_WORDS: tuple[str, ...] = (
    "catch",
    "reach",
    "follow",
    "accompany",
    "lead",
    "avoid",
    "await",
    "follow",
    "lead",
)
_WORDS += ("wander", "done")
DRIFT, ROAM = DONE - 1, DONE - 2  # to wander with no eye on the walls, and to press straight on

#: Each kind of pair, its relationship, and its share of that relationship's prior.
KINDS = {
    "same goal": ("friendly", 0.45),
    "help to bring": ("friendly", 0.45),
    "help to reach": ("friendly", 0.1),  # an agent seldom needs a push
    "meeting": ("friendly", 0.1),
    "company": ("friendly", 0.1),
    "tagging along": ("friendly", 0.1),
    "going in file": ("friendly", 0.18),  # it moves as a chase does, so only the pace can tell
    "separate goals": ("neutral", 1.0),
    "opposed by a third": ("neutral", 1.0),  # only in a group
    "one wanders": ("neutral", 0.02),
    "both wander": ("neutral", 0.7),
    "rival goals": ("adversarial", 0.25),
    "hinder bringing": ("adversarial", 0.25),
    "hinder reaching": ("adversarial", 0.25),
    "chase": ("adversarial", 0.25),
    "shunning": ("adversarial", 0.05),
    "pestering": ("adversarial", 0.08),  # it moves as tagging along does, so only the pace can tell
    "done as friends": ("friendly", 1e-6),  # nobody starts so, but goals come to an end
    "done as foes": ("adversarial", 1e-6),
}
#: The kinds in which the agents' goals are about each other. Either agent may take either part.
_STANCES = {
    "meeting": [(REACH, REACH), (REACH, AWAIT)],
    "company": [(FOLLOW, LEAD), (ACCOMPANY, ACCOMPANY)],
    "going in file": [(BEHIND, AHEAD)],
    "tagging along": [(FOLLOW, WANDER)],
    "pestering": [(FOLLOW, WANDER)],
    "both wander": [(WANDER, WANDER)],
    "shunning": [(CATCH, AVOID), (FOLLOW, AVOID), (AWAIT, AVOID)],
    "done as friends": [(DONE, DONE)],
    "done as foes": [(DONE, DONE)],
}


class BodyGoal(NamedTuple):
    """That `body` be at `landmark` or, for one such as `CATCH`, that it be caught.

    Bodies 0 and 1 are the agents.
    """

    body: int
    landmark: int


@dataclass(frozen=True, eq=False)
class MindPairs:
    """Every pair of minds that is entertained, among some bodies and landmarks."""

    bodies: Sequence[str]
    landmarks: Sequence[str]
    goals: list[BodyGoal]
    kind: list[str]  # of each pair
    own: Ints  # (n_pairs, 2): each agent's goal, or -1
    rho: Floats  # (n_pairs, 2)

    @classmethod
    def among(
        cls, bodies: Sequence[str], landmarks: Sequence[str], in_group: bool = False
    ) -> "MindPairs":
        goals = [BodyGoal(*each) for each in product(range(len(bodies)), range(len(landmarks)))]
        goals += [BodyGoal(*each) for each in product((0, 1), range(CATCH, DONE - 1, -1))]
        kind, own, rho = zip(*_about_places(goals, in_group), *_about_agents(goals), strict=True)
        return cls(bodies, landmarks, goals, list(kind), np.array(own), np.array(rho, float))

    @cached_property
    def relationship(self) -> Ints:
        """`(n_pairs,)` indices into `RELATIONSHIPS`."""
        return np.array([RELATIONSHIPS.index(KINDS[kind][0]) for kind in self.kind])

    @cached_property
    def engaged(self) -> Bools:
        """`(n_pairs,)`: whether the agents' present goals have to do with each other."""
        return (self.relationship != RELATIONSHIPS.index("neutral")) & ~self.done

    @cached_property
    def contest(self) -> Bools:
        """`(n_pairs,)`: whether the agents move as those do who are opposed."""
        opposed = self.relationship == RELATIONSHIPS.index("adversarial")
        opposed &= ~np.isin(self.stances, (WANDER, DONE)).any(axis=1)
        return opposed | np.isin(self.kind, ("going in file", "opposed by a third"))

    @cached_property
    def tasks(self) -> tuple[Ints, Floats]:
        """`(n_pairs, 2)` each: the goal that an agent works on, and what its progress is worth."""
        payoffs = self.own[..., None] == np.arange(len(self.goals))
        options = {"actor_payoff": payoffs, "partner_payoff": payoffs[:, ::-1]}
        stakes = UTILITY.values(options, {"rho": self.rho[..., None]})
        return np.abs(stakes).argmax(axis=-1), stakes.sum(axis=-1)

    @cached_property
    def stances(self) -> Ints:
        """`(n_pairs, 2)`: the landmark of the goal that each works on, or such as `CATCH`."""
        return np.array(self.goals)[self.tasks[0], 1]

    @cached_property
    def done(self) -> Bools:
        """`(n_pairs,)`: whether the pair has finished with its goals."""
        return self.wanting(DONE)

    @cached_property
    def has_a_say(self) -> Bools:
        """`(n_pairs, 2)`: whether an agent chose how to treat the other.

        One who is helped, hindered, chased, trailed or shunned did not, nor a pair that is done.
        """
        stance = self.stances
        chased = (stance[:, ::-1] == CATCH) & (self.own[:, ::-1] >= 0)
        acted_on = (self.rho[:, ::-1] != 0) & (stance != CATCH)
        shunned = (stance[:, ::-1] == AVOID) & (stance != CATCH)
        followed = (stance[:, ::-1] == FOLLOW) & (stance == WANDER)
        return ~(chased | followed | acted_on | shunned | self.done[:, None])

    def wanting(self, stance: int) -> Bools:
        """`(n_pairs,)`: whether both agents take that stance."""
        return (self.stances == stance).all(axis=1)

    def prior(self, goal_weights: Floats) -> Floats:
        """`AT_FIRST` over relationships, then as `KINDS` says, and then by the weights of goals."""
        weights = np.r_[goal_weights, 1.0][self.own]
        # A shared goal is one draw, not two.
        shared = self.own[:, 0] == self.own[:, 1]
        weights = np.where(shared, weights[:, 0], weights.prod(axis=1))
        kinds, kind = np.unique(self.kind, return_inverse=True)
        # Without objects some kinds cannot occur, and the others take their share.
        relationship = [RELATIONSHIPS.index(KINDS[each][0]) for each in kinds]
        shares = np.array([KINDS[each][1] for each in kinds])
        shares *= (AT_FIRST / np.bincount(relationship, shares))[relationship]
        return weights * (shares / np.bincount(kind, weights))[kind]

    def labels(self, agent: int) -> list[str]:
        """What `agent` wants in each pair, such as "box to ne", "catch b" or "help"."""
        social = {rho: word for word, rho in SOCIAL_GOALS.items()}
        named = [
            f"{self.bodies[body]} to {self.landmarks[landmark]}"
            if landmark >= 0
            else _WORDS[-1 - landmark] + f" {self.bodies[body]}" * (landmark > WANDER)
            for body, landmark in self.goals
        ]
        minds = zip(self.own[:, agent], self.rho[:, agent], strict=True)
        return [named[own] if own >= 0 else social[rho] for own, rho in minds]

    def find(self, first: str, second: str) -> int:
        """The pair in which the agents want these."""
        labels = self.labels(0), self.labels(1)
        for name, given, known in zip(self.bodies, (first, second), labels, strict=False):
            require_among(given, known, f'{name} cannot have the goal "{given}".')
        pairs = list(zip(*labels, strict=True))
        if (first, second) not in pairs:
            raise InputError(
                f'"{first}" does not go with "{second}". To be helped or hindered an agent needs '
                'a goal of its own, and one who is chased flees: give it "hinder". "follow" goes '
                'with "lead", "avoid" or "wander", and "reach" with "await".'
            )
        return pairs.index((first, second))


_Pair: TypeAlias = tuple[str, tuple[int, ...], tuple[int, ...]]  # its kind, goals and rhos


def _about_places(goals: list[BodyGoal], in_group: bool) -> Iterator[_Pair]:
    open_to = [
        [k for k, goal in enumerate(goals) if goal.landmark >= 0 and goal.body != 1 - agent]
        for agent in (0, 1)
    ]
    for first, second in product(*open_to):
        a, b = goals[first], goals[second]
        kind = "same goal" if a == b else "rival goals"
        yield kind if a.body == b.body else "separate goals", (first, second), (0, 0)
    for order, agent in [(1, 0), (-1, 1)]:
        for own in open_to[agent]:
            task = "reach" if goals[own].body == agent else "bring"
            yield f"help to {task}", (own, -1)[::order], (0, 1)[::order]
            yield f"hinder {task}ing", (own, -1)[::order], (0, -1)[::order]
            for kind in ("one wanders", "opposed by a third")[: 1 + in_group]:
                yield kind, (own, goals.index(BodyGoal(agent, WANDER)))[::order], (0, 0)


def _about_agents(goals: list[BodyGoal]) -> Iterator[_Pair]:
    def own(agent: int, stance: int) -> int:
        return goals.index(BodyGoal(1 - agent, stance))

    yield "chase", (own(0, CATCH), -1), (0, -1)
    yield "chase", (-1, own(1, CATCH)), (-1, 0)
    for kind, stances in _STANCES.items():
        for a, b in dict.fromkeys([*stances, *(each[::-1] for each in stances)]):
            yield kind, (own(0, a), own(1, b)), (0, 0)
