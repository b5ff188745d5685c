"""Level-k minds in a two-agent game: agents who infer each other's aims as they act.

What a mind has concluded is its *memory*: a row of log beliefs, which Bayes' rule updates after
each step from the positions alone. Anyone who saw the game can therefore work it out.

    level-2 partner   b[k] that the actor is the level-1 suspect k
                      Q(s, b, reply) = sum over k of b[k] * Q(s, reply | the actor is k)
    unsure actor      c[g] that the partner wants g
                      Q(s, c, action) = sum over g of c[g] * Q(s, action | the partner wants g)
    level-3 actor     best-responds in the game whose state is (s, b), so that it can act to be
                      believed

The first two weigh their best responses by their beliefs, and do not act in order to find out
(QMDP; Littman, Cassandra and Kaelbling, 1995).
"""

import weakref
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from socialtom.arrays import Floats, Ints
from socialtom.errors import within_limit
from socialtom.games import social
from socialtom.games.belief_lattice import Lattice
from socialtom.games.joint import ACTOR, PARTNER, Tables
from socialtom.games.minds import Minds, Motive
from socialtom.games.responses import ResponseProblem, fold, on_offer, side_of, step_likelihood
from socialtom.planning.cache import Cache
from socialtom.planning.process import Process
from socialtom.theory.choice import normalise

MAX_BELIEF_OPTIONS = 20_000_000  # states x points of the lattice x actions
MAX_BELIEF_ENTRIES = 100_000_000  # transitions x points x suspects
MAX_SUSPECT_VALUES = 100_000_000  # states x goals x suspects x actions

# From states and the memory in each to Q-values, `(n_motives, n_states, n_actions)`.
Plan = Callable[[Ints, Floats], Floats]


class _Suspicions(NamedTuple):
    """What a level-2 partner with one goal has worked out, for each suspect and state."""

    actor_policy: Floats  # (n_suspects, n_states, n_actor_actions)
    q_values: Floats  # (n_suspects, n_states, n_partner_actions); 0 if not on offer


_SUSPICIONS: Cache[_Suspicions] = Cache(64_000_000, lambda both: sum(a.nbytes for a in both))
_SIDES: Cache[ResponseProblem] = Cache(128_000_000, lambda side: side.nbytes)


class AgentModel:
    """An agent with no beliefs to keep."""

    width = 0  # of its memory

    def __init__(self, tables: Tables, minds: Minds) -> None:
        self.tables, self.minds = tables, minds

    def start(self) -> Floats:
        """Its memory at the start of a game."""
        return np.empty(0)

    def after(self, memory: Floats, state: int, following: int) -> Floats:
        """Its memory once it has seen the step from `state` to `following`."""
        return memory

    def follow(self, visited: Ints) -> Floats:
        """`(n_states, width)`: its memory in each of the states of a trajectory."""
        memories = [self.start()]
        for state, following in pairwise(visited):
            memories.append(self.after(memories[-1], state, following))
        return np.array(memories)

    def _explains(self, agent: int, policies: Floats, state: int, following: int) -> Floats:
        """`(n_policies,)`: the log likelihood of one step, given `(n_policies, 1, n_actions)`."""
        entry = np.argmax(self.tables.transitions.steps(state).states == following)
        return np.log(step_likelihood(self.tables, agent, np.array([state]), policies)[entry])


class PartnerModel(AgentModel):
    """A level-0 partner."""

    def __init__(self, tables: Tables, minds: Minds) -> None:
        super().__init__(tables, minds)
        self._policy = cache(lambda goal: social.partner_log_policy(tables, goal, minds))

    def log_policy(self, goal: int, states: Ints, memories: Floats) -> Floats:
        """`(n_states, n_actions)`: the log chance of each action, if it has that goal."""
        return self._policy(goal)[states]


class WaryPartnerModel(PartnerModel):
    """A level-2 partner. Its memory holds, for each goal that it may have, a belief in suspects."""

    def __init__(self, tables: Tables, minds: Minds) -> None:
        super().__init__(tables, minds)
        self.width = len(tables.goals) * len(minds.suspects)
        n_actions = sum(map(len, tables.transitions.action_names))
        what = "for a level-2 partner, states x goals x suspects x actions"
        count = self.width * tables.transitions.n_states * n_actions
        within_limit(what, count, MAX_SUSPECT_VALUES, "List fewer suspects, or shrink the scene.")
        self.key: Hashable = minds.partner_rho, minds.suspects, minds.suspected_beta
        key = weakref.ref(tables), self.key
        self.suspicions = cache(
            lambda goal: _SUSPICIONS.get((key, goal), lambda: _suspect(tables, goal, minds))
        )

    def start(self) -> Floats:
        return np.tile(np.log(self.minds.suspected()[1]), len(self.tables.goals))

    def after(self, memory: Floats, state: int, following: int) -> Floats:
        goals = range(len(self.tables.goals))
        policies = np.concatenate([self.suspicions(g).actor_policy[:, [state]] for g in goals])
        updated = memory + self._explains(ACTOR, policies, state, following)
        return normalise(updated.reshape(len(goals), -1)).ravel()

    def beliefs(self, goal: int, memories: Floats) -> Floats:
        """`(n_memories, n_suspects)`: what it believes, if it has that goal."""
        n = len(self.minds.suspects)
        return np.exp(normalise(memories[:, goal * n : (goal + 1) * n]))

    def log_policy(self, goal: int, states: Ints, memories: Floats) -> Floats:
        return self.respond(goal, states, self.beliefs(goal, memories))

    def respond(self, goal: int, states: Ints, beliefs: Floats) -> Floats:
        """`log_policy`, given its beliefs in place of its memories."""
        values = np.einsum("sk,ksa->sa", beliefs, self.suspicions(goal).q_values[:, states])
        values[~on_offer(self.tables, PARTNER, goal, states)] = -np.inf
        return social.policy_of(values, self.tables.partner_beta)


def _suspect(tables: Tables, goal: int, minds: Minds) -> _Suspicions:
    motives, _ = minds.suspected()
    plan = social.actor_plan(tables, goal, motives, minds.replace(level=1, depth=1))
    policies = np.exp(social.policy_of(plan.q_values(), minds.suspected_beta))
    q_values = []
    for motive, policy in zip(motives, policies, strict=True):
        own = tables.partner_reward[goal]
        reward = social.partner_utility(tables, goal, minds, own, [motive], np.ones(1))
        side = side_of(tables, PARTNER, goal, policy, [reward])
        best = side.best_response([[1.0]], cache=False).q_values()[0]
        q_values.append(np.where(side.allowed, best, 0.0))
    return _Suspicions(policies, np.array(q_values))


def partner_mind(tables: Tables, minds: Minds) -> PartnerModel:
    return (WaryPartnerModel if minds.partner_level == 2 else PartnerModel)(tables, minds)


class ActorModel(AgentModel):
    """An actor at any level.

    Its memory is that of the partner as it imagines it, followed by its belief in each of the
    partner's goals if it does not know which.
    """

    def __init__(self, tables: Tables, minds: Minds) -> None:
        super().__init__(tables, minds)
        self.imagined = (WaryPartnerModel if minds.level == 3 else PartnerModel)(tables, minds)
        self.width = self.imagined.width + (0 if minds.knows_goal else len(tables.goals))
        self._lattice = Lattice(len(minds.suspects), minds.resolution)
        self.n_plan_states = tables.transitions.n_states
        if minds.level == 3:
            self.n_plan_states *= self._lattice.size
            self._check_size()

    def start(self) -> Floats:
        return np.r_[self.imagined.start(), np.zeros(self.width - self.imagined.width)]

    def after(self, memory: Floats, state: int, following: int) -> Floats:
        theirs, own = memory[: self.imagined.width], memory[self.imagined.width :]
        if len(own):
            own = self._still_open(np.array([state]), memory[None])[0]
        if len(own) and self.minds.level > 0:
            seen = np.array([state]), theirs[None]
            policies = np.exp([self.imagined.log_policy(g, *seen) for g in range(len(own))])
            own = own + self._explains(PARTNER, policies, state, following)
        return np.r_[self.imagined.after(theirs, state, following), own]

    def beliefs(self, memories: Floats) -> Floats:
        """`(n_memories, n_goals)`: what an actor who does not know the partner's goal believes."""
        return np.exp(normalise(memories[:, self.imagined.width :]))

    def _still_open(self, states: Ints, memories: Floats) -> Floats:
        """Those beliefs in logs, given that the game goes on from `states`."""
        own = memories[:, self.imagined.width :]
        return normalise(np.where(self.tables.over[:, states].T, -np.inf, own))

    def plans(self, motives: Sequence[Motive]) -> Callable[[int], Plan]:
        """From the partner's true goal to the plan of each motive, solved when first asked for."""
        informed = cache(lambda goal: self._plan(goal, motives))

        def unsure(states: Ints, memories: Floats) -> Floats:
            total: Floats = np.zeros(1)
            for goal, chance in enumerate(np.exp(self._still_open(states, memories)).T):
                values = informed(goal)(states, memories)
                total = total + chance[:, None] * np.where(np.isfinite(values), values, 0.0)
            return np.where(self.tables.transitions.allowed[ACTOR][states], total, -np.inf)

        return informed if self.minds.knows_goal else lambda _: unsure

    def _plan(self, goal: int, motives: Sequence[Motive]) -> Plan:
        tables, partner, lattice = self.tables, self.imagined, self._lattice
        if not isinstance(partner, WaryPartnerModel):
            solved = social.actor_plan(tables, goal, motives, self.minds)
            return lambda states, _: solved.q_values(states)

        every = np.arange(tables.transitions.n_states)
        weights, object_goals = social.weights_of(motives, self.minds)
        likelihood = step_likelihood(tables, ACTOR, every, partner.suspicions(goal).actor_policy)
        rewards = social.actor_rewards(tables, goal)

        def side(states: Ints, beliefs: Floats) -> ResponseProblem:
            policy = np.exp(partner.respond(goal, states, beliefs))
            rows, features = fold(tables, ACTOR, goal, states, policy, rewards)
            rows = lattice.spread(rows, tables.transitions.successor, likelihood, beliefs)
            process = Process(*rows, features, tables.discount)
            bare = ResponseProblem(process, on_offer(tables, ACTOR, goal, states))
            return social.with_objects(bare, tables, goal, object_goals, states)

        whole = _SIDES.get(
            (weakref.ref(tables), goal, partner.key, lattice, object_goals),
            lambda: side(np.repeat(every, lattice.size), np.tile(lattice.beliefs, (len(every), 1))),
        )
        solution = whole.best_response(weights)

        def look_ahead(states: Ints, memories: Floats) -> Floats:
            """One step from the partner's exact belief, onto the lattice."""
            here = side(states, partner.beliefs(goal, memories))
            return replace(solution, process=here.process, allowed=here.allowed).q_values()

        return look_ahead

    def _check_size(self) -> None:
        transitions, lattice = self.tables.transitions, self._lattice
        options = self.n_plan_states * len(transitions.action_names[ACTOR])
        entries = len(transitions.successor) * lattice.size * lattice.n_suspects
        cause = f"level 3 plans over {lattice.size:,} beliefs, so"
        advice = "List fewer minds.suspects, lower minds.resolution, or shrink the scene."
        within_limit(f"{cause} states x beliefs x actions", options, MAX_BELIEF_OPTIONS, advice)
        within_limit(
            f"{cause} transitions x beliefs x suspects", entries, MAX_BELIEF_ENTRIES, advice
        )
