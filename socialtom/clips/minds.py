"""The minds that two agents may have, and the relationship that each pair of minds amounts to.

A goal is that a body be at a landmark, or that one agent catch the other. Progress toward an
agent's goal is its payoff, and its utility is `actor_payoff + rho * partner_payoff` (14.26). An
agent either has a goal and a rho of 0, or has none and a rho of 1 or -1.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from socialtom.arrays import Bools, Floats, Ints
from socialtom.errors import InputError
from socialtom.files.settings import require_among
from socialtom.theory.parameter import Parameter
from socialtom.theory.utility import LINEAR

RELATIONSHIPS = ("friendly", "neutral", "adversarial")
UTILITY = LINEAR.with_parameters(Parameter("rho", [-1, 0, 1], per="pair"))
SOCIAL_GOALS = {"help": 1, "hinder": -1}
CATCH = -1  # in place of a landmark: the other agent

#: Each kind of pair, its relationship, and its share of that relationship's prior.
KINDS = {
    "same goal": ("friendly", 0.45),
    "help to bring": ("friendly", 0.45),
    "help to reach": ("friendly", 0.1),  # an agent seldom needs a push
    "separate goals": ("neutral", 1.0),
    "rival goals": ("adversarial", 0.25),
    "hinder bringing": ("adversarial", 0.25),
    "hinder reaching": ("adversarial", 0.25),
    "chase": ("adversarial", 0.25),
}


class BodyGoal(NamedTuple):
    """That `body` be at `landmark`. Bodies 0 and 1 are the agents."""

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
    def among(cls, bodies: Sequence[str], landmarks: Sequence[str]) -> "MindPairs":
        goals = [BodyGoal(*each) for each in product(range(len(bodies)), range(len(landmarks)))]
        goals += [BodyGoal(0, CATCH), BodyGoal(1, CATCH)]
        kind, own, rho = zip(*_pairs(goals), strict=True)
        return cls(bodies, landmarks, goals, list(kind), np.array(own), np.array(rho, float))

    @cached_property
    def relationship(self) -> Ints:
        """`(n_pairs,)` indices into `RELATIONSHIPS`."""
        return np.array([RELATIONSHIPS.index(KINDS[kind][0]) for kind in self.kind])

    @cached_property
    def contest(self) -> Bools:
        """`(n_pairs,)`: whether one agent's gain is the other's loss."""
        return self.relationship == RELATIONSHIPS.index("adversarial")

    @cached_property
    def tasks(self) -> tuple[Ints, Floats]:
        """`(n_pairs, 2)` each: the goal that an agent works on, and what its progress is worth."""
        payoffs = self.own[..., None] == np.arange(len(self.goals))
        options = {"actor_payoff": payoffs, "partner_payoff": payoffs[:, ::-1]}
        stakes = UTILITY.values(options, {"rho": self.rho[..., None]})
        return np.abs(stakes).argmax(axis=-1), stakes.sum(axis=-1)

    def prior(self, goal_weights: Floats) -> Floats:
        """Even over relationships, then as `KINDS` says, and then by the weights of goals."""
        weights = np.r_[goal_weights, 1.0][self.own]
        # A shared goal is one draw, not two.
        shared = self.own[:, 0] == self.own[:, 1]
        weights = np.where(shared, weights[:, 0], weights.prod(axis=1))
        kinds, kind = np.unique(self.kind, return_inverse=True)
        # Without objects some kinds cannot occur, and the others take their share.
        relationship = [RELATIONSHIPS.index(KINDS[each][0]) for each in kinds]
        shares = np.array([KINDS[each][1] for each in kinds])
        shares /= len(RELATIONSHIPS) * np.bincount(relationship, shares)[relationship]
        return weights * (shares / np.bincount(kind, weights))[kind]

    def labels(self, agent: int) -> list[str]:
        """What `agent` wants in each pair, such as "box to ne", "catch b" or "help"."""
        social = {rho: word for word, rho in SOCIAL_GOALS.items()}
        named = [
            f"catch {self.bodies[1 - body]}"
            if landmark == CATCH
            else f"{self.bodies[body]} to {self.landmarks[landmark]}"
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
                'a goal of its own, and one who is chased flees: give it "hinder".'
            )
        return pairs.index((first, second))


def _pairs(goals: list[BodyGoal]) -> Iterator[tuple[str, tuple[int, int], tuple[int, int]]]:
    """The kind of each pair, its two goals and its two rhos."""
    open_to = [[k for k, goal in enumerate(goals) if goal.body != 1 - agent] for agent in (0, 1)]
    for first, second in product(*open_to):
        a, b = goals[first], goals[second]
        if CATCH not in (a.landmark, b.landmark):
            kind = "same goal" if a == b else "rival goals"
            yield kind if a.body == b.body else "separate goals", (first, second), (0, 0)
    for order, agent in [(1, 0), (-1, 1)]:
        for own in open_to[agent]:
            if goals[own].landmark == CATCH:
                kinds = {-1: "chase"}
            elif goals[own].body == agent:
                kinds = {1: "help to reach", -1: "hinder reaching"}
            else:
                kinds = {1: "help to bring", -1: "hinder bringing"}
            for rho, kind in kinds.items():
                yield kind, (own, -1)[::order], (0, rho)[::order]  # type: ignore[misc]
