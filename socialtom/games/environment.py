"""A PettingZoo environment as a `Game`, learned by stepping copies of it."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from itertools import product
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from socialtom.errors import InputError, located, within_limit
from socialtom.games.copies import Dice, Snapshot, seeded_globals
from socialtom.games.game import Game, check_settings, game_tables
from socialtom.games.joint import MAX_STATES, State, Tables
from socialtom.games.parallel_env import Pair, Roles, Situation, Stepped, as_parallel
from socialtom.games.twins import Twins
from socialtom.progress import Progress

MAX_SAMPLES = 10_000
MAX_STEPS = 20_000_000  # of copies, in all
MAX_BYTES = 1_000_000_000  # of the snapshots
N_RESETS = 200  # in each round of random play
NOVELTY = 0.1  # new states per step, above which another round follows
TRIAL_STEPS = 50  # of random play after each reset, against which the tables are checked
N_AUDITS, AUDITED = 30, 0.25  # episodes, and the share of their random steps, that are compared
_SHRINK = (
    "Give state= a function that leaves out what does not matter later, such as a count of steps, "
    "or shrink the environment."
)


class _Outcome(NamedTuple):
    """How often a pair of actions led to one state, and what it paid each agent in all."""

    times: int
    actor: float
    partner: float


class EnvironmentGame(Game):
    """What was learned of an environment. The state `(k,)` stands for `situations[k]`."""

    def __init__(
        self,
        name: str,
        make_env: Callable[[], Any],
        roles: Roles,
        actor_costs: Sequence[float] | None,
        samples: int,
        max_states: int,
        seed: int,
    ) -> None:
        self.name, self.make_env, self.roles, self._costs = name, make_env, roles, actor_costs
        self.actor_actions, self.partner_actions = (tuple(map(str, a)) for a in roles.actions)
        self.situations: list[Situation] = []
        self._samples, self._max_states, self._seed = samples, max_states, seed
        self._number: dict[Situation, int] = {}
        self._starts: dict[int, None] = {}
        self._snapshots: dict[int, Snapshot] = {}  # of the states from which play goes on
        self._waiting: deque[int] = deque()
        self._outcomes: dict[tuple[int, Pair], dict[int, _Outcome]] = {}
        self._streams: dict[tuple[int, Pair], tuple[int, ...]] = {}  # that a step drew from
        self._cut: set[tuple[int, Pair]] = set()  # in which the stored copy's clock ran out
        self._won: set[int] = set()

    def starts(self) -> Iterable[State]:
        return [(k,) for k in self._starts]

    def step(self, state: State, actor: str, partner: str) -> Mapping[State, float]:
        outcomes = self._outcomes[state[0], self._pair(actor, partner)]
        total = sum(outcome.times for outcome in outcomes.values())
        return {(k,): outcome.times / total for k, outcome in outcomes.items()}

    def rewards(
        self, state: State, actor: str, partner: str, after: State, goal: str
    ) -> tuple[float, float]:
        pair = self._pair(actor, partner)
        outcome = self._outcomes[state[0], pair][after[0]]
        own = outcome.actor / outcome.times
        if self._costs is not None:
            own = -self._costs[pair[0]] if self.situations[state[0]].moving[0] else 0.0
        return own, outcome.partner / outcome.times

    def has_arrived(self, state: State, goal: str) -> bool:
        return state[0] in self._won

    def is_over(self, state: State) -> bool:
        return state[0] not in self._snapshots

    def offered(self, state: State) -> tuple[Sequence[str], Sequence[str]]:
        own, theirs = self.situations[state[0]].offered
        return [self.actor_actions[k] for k in own], [self.partner_actions[k] for k in theirs]

    def state_of(self, situation: Situation) -> State:
        return (self._number[situation],)

    def learn(self) -> None:
        """Explore from the starts, and check the result against random play."""
        rng = np.random.default_rng(self._seed)
        trials: dict[tuple[Situation, Pair, Stepped], None] = {}
        met: set[Situation] = set()
        with seeded_globals(self._seed):
            env = self.make_env()
            # Play needs no copies, so while it finds new states it is the quickest way to count.
            while True:
                n_met, steps = len(met), []
                for seed in rng.integers(2**31, size=N_RESETS).tolist():
                    steps += (episode := self._random_play(env, seed, rng))
                    met.update(stepped.after for *_, stepped in episode)
                    self._admit(len(met))
                trials |= dict.fromkeys(steps)
                if len(met) - n_met <= NOVELTY * len(steps):
                    break
        self._explore()
        for trial in trials:
            self._check(*trial)
        if self._streams:
            self._audit(env, rng)
        if not any(each.partner for step in self._outcomes.values() for each in step.values()):
            raise InputError(
                f'no step pays "{self.roles.agents[1]}" anything, so nothing can help or hinder '
                "it. If it is paid when time runs out, put the count of steps in the state."
            )

    def _audit(self, env: Any, rng: np.random.Generator) -> None:
        """Refuse a state that hides something from a step that draws random numbers."""
        kept: dict[tuple[int, Pair], Snapshot] = {}

        def keep(now: Situation, pair: Pair) -> None:
            step = self._number.get(now, -1), pair
            if step in self._streams and step not in self._cut and rng.random() < AUDITED:
                kept[step] = Snapshot(env)

        with seeded_globals(self._seed):
            twins = Twins(self.roles, rng)
            for seed in rng.integers(2**31, size=N_AUDITS).tolist():
                kept.clear()
                *_, (before, last, stepped) = self._random_play(env, seed, rng, keep)
                if stepped.truncated:
                    kept.pop((self._number.get(before, -1), last), None)
                for (number, pair), other in kept.items():
                    now = self.situations[number]
                    if found := twins.difference(self._snapshots[number], other, now, pair):
                        raise self._hides(now, pair, "more often", *found)
        self._explore()  # any start that only these episodes met

    def pays_at_truncation(self, episodes: Iterable[tuple[str, int, Sequence[Pair]]]) -> bool:
        """Whether these episodes show rewards that come from a clock which the state leaves out."""
        with seeded_globals(self._seed):
            env, twins = self.make_env(), Twins(self.roles, np.random.default_rng(self._seed))
            for _, seed, pairs in episodes:
                now = self.roles.reset(env, seed)
                for pair in pairs[:-1]:
                    now = self.roles.step(env, now, pair).after
                if not pairs or (self._number[now], pairs[-1]) in self._cut:
                    continue
                early, late = self._snapshots[self._number[now]], Snapshot(env)
                if self.roles.step(env, now, pairs[-1]).truncated:
                    found = twins.difference(early, late, now, pairs[-1])
                    if found and found[0].rewards != found[1].rewards:
                        return True
        return False

    def _random_play(
        self,
        env: Any,
        seed: int,
        rng: np.random.Generator,
        before_step: Callable[[Situation, Pair], None] = lambda now, pair: None,
    ) -> list[tuple[Situation, Pair, Stepped]]:
        now, steps = self.roles.reset(env, seed), []
        self._starts[self._meet(now, env)] = None
        for draws in rng.random((TRIAL_STEPS, 2)).tolist():
            own, theirs = (a[int(u * len(a))] for a, u in zip(now.offered, draws, strict=True))
            before_step(now, (own, theirs))
            stepped = self.roles.step(env, now, (own, theirs))
            steps.append((now, (own, theirs), stepped))
            now = stepped.after
            if stepped.ended:
                break
        return steps

    def including(self, episodes: Iterable[tuple[str, int, Sequence[Pair]]]) -> "EnvironmentGame":
        """With any start or rare outcome that only these episodes show. Itself, if there is none.

        Each episode is its place for messages, its seed and its actions.
        """
        grown = copy(self)
        for name in (
            "situations",
            "_number",
            "_starts",
            "_snapshots",
            "_waiting",
            "_streams",
            "_cut",
            "_won",
        ):
            setattr(grown, name, copy(getattr(self, name)))
        grown._outcomes = {step: dict(outcomes) for step, outcomes in self._outcomes.items()}
        with seeded_globals(self._seed):
            env = self.make_env()
            for place, seed, pairs in episodes:
                with located(place):
                    grown._follow(env, seed, pairs)
        unchanged = grown._starts == self._starts and grown._outcomes == self._outcomes
        return self if unchanged else grown

    def _follow(self, env: Any, seed: int, pairs: Sequence[Pair]) -> None:
        now = self.roles.reset(env, seed)
        self._starts[self._meet(now, env)] = None
        for pair in pairs:
            self._explore()
            step, stepped = (self._number[now], pair), self.roles.step(env, now, pair)
            self._check(now, pair, stepped)
            known = self._outcomes[step]
            if self._meet(stepped.after, None if stepped.ended else env) not in known:
                if (
                    stepped.truncated and step not in self._cut
                ):  # what a clock pays is not planned for
                    times, own, theirs = np.sum(list(known.values()), axis=0)
                    stepped = stepped._replace(rewards=(own / times, theirs / times))
                self._count(step, stepped, env)
            now = stepped.after
        self._explore()

    def _explore(self) -> None:
        """Every state is tried once before any is sampled, so that too many are refused soon."""
        if not self._waiting:
            return
        with seeded_globals(self._seed), Progress("exploring", None, " states") as progress:
            dice = Dice(self._samples, np.random.default_rng(self._seed))
            unsampled: deque[int] = deque()
            while self._waiting or unsampled:
                if self._waiting:
                    unsampled.append(number := self._waiting.popleft())
                    self._try(number, dice)
                else:
                    self._sample(unsampled.popleft(), dice)
                    progress.advance(note=f"of {len(self._snapshots):,}")

    def _try(self, number: int, dice: Dice) -> None:
        now, fresh = self.situations[number], self._snapshots[number].copier(dice)
        for pair in product(now.offered[0], now.offered[1]):
            env = fresh()
            dice.set(0, dice.every)
            stepped = self.roles.step(env, now, pair)
            if streams := dice.drawn_from(0):
                self._streams[number, pair] = streams
            if stepped.truncated:
                self._cut.add((number, pair))
            self._count((number, pair), stepped, env)
        count = len(self._outcomes) + len(self._streams) * (self._samples - 1)
        within_limit("the number of steps to try", count, MAX_STEPS, f"Lower samples. {_SHRINK}")

    def _sample(self, number: int, dice: Dice) -> None:
        now, fresh = self.situations[number], self._snapshots[number].copier(dice)
        for pair in product(now.offered[0], now.offered[1]):
            streams = self._streams.get((number, pair), ())
            for sample in range(1, self._samples if streams else 0):
                env = fresh()
                dice.set(sample, streams)
                self._count((number, pair), self.roles.step(env, now, pair), env)

    def _count(self, step: tuple[int, Pair], stepped: Stepped, env: Any) -> None:
        after = self._meet(stepped.after, None if stepped.ended else env)
        outcomes, (own, theirs) = self._outcomes.setdefault(step, {}), stepped.rewards
        times, actor, partner = outcomes.get(after, (0, 0.0, 0.0))
        outcomes[after] = _Outcome(times + 1, actor + own, partner + theirs)
        if theirs > 0 and not any(stepped.after.playing):
            self._won.add(after)

    def _meet(self, situation: Situation, env: Any) -> int:
        """The number of a state. `env` stands in it, or is None if play cannot go on."""
        if (number := self._number.get(situation)) is None:
            self._admit(len(self.situations) + 1)
            number = self._number[situation] = len(self.situations)
            self.situations.append(situation)
        if env is not None and number not in self._snapshots:
            self._snapshots[number] = snapshot = Snapshot(env)
            size = snapshot.nbytes * len(self._snapshots)
            within_limit("the size of the copies, in bytes,", size, MAX_BYTES, _SHRINK)
            self._waiting.append(number)
        return number

    def _admit(self, n_states: int) -> None:
        if n_states > self._max_states:
            raise InputError(
                f"the environment has more states than the limit of {self._max_states:,}. "
                f"{_SHRINK} Or raise max_states."
            )

    def _check(self, before: Situation, pair: Pair, stepped: Stepped) -> None:
        """Refuse a state that hides something: a step that drew no number must repeat itself."""
        step = self._number.get(before, -1), pair
        if step not in self._outcomes or step in self._streams:
            return
        if stepped.truncated or step in self._cut:
            return
        after, outcome = next(iter(self._outcomes[step].items()))
        known = Stepped(self.situations[after], outcome[1:], False)
        if known.after != stepped.after or not np.allclose(known.rewards, stepped.rewards):
            raise self._hides(before, pair, "once", known, stepped)

    def _hides(
        self, before: Situation, pair: Pair, how_often: str, one: Stepped, other: Stepped
    ) -> InputError:
        return InputError(
            f"the state leaves out something that matters. From {before.seen!r:.80}, the "
            f"actions {self.actor_actions[pair[0]]} and {self.partner_actions[pair[1]]} led "
            f"{how_often} to {_told(one)}, and in another episode to {_told(other)}. Give state= "
            "a function that holds all that decides the next state, the rewards and the ending."
        )

    def _pair(self, actor: str, partner: str) -> Pair:
        return self.actor_actions.index(actor), self.partner_actions.index(partner)


def _told(stepped: Stepped) -> str:
    situation, rewards, _ = stepped
    ending = "" if any(situation.playing) else ", which ended the game"
    return f"{situation.seen!r:.80} with the rewards {rewards[0]:g} and {rewards[1]:g}{ending}"


def _name_of(env: Any) -> str:
    """PettingZoo's own classes are all called `raw_env`."""
    name = type(env.unwrapped).__name__
    return str(getattr(env, "metadata", {}).get("name", name)) if name == "raw_env" else name


def _costs(given: Any, n_actions: int) -> tuple[float, ...]:
    costs = list(given) if isinstance(given, list | tuple | np.ndarray) else []
    if len(costs) != n_actions or not all(isinstance(c, Real) and math.isfinite(c) for c in costs):
        raise InputError(
            f"actor_costs: give a list of {n_actions} numbers, one for each of the actor's "
            f"actions; got {given!r:.60}."
        )
    return tuple(map(float, costs))


def from_pettingzoo(
    make_env: Callable[[], Any],
    *,
    actor: Any,
    partner: Any,
    state: Callable[[Any], Any] | None = None,
    actor_costs: Sequence[float] | None = None,
    samples: int = 100,
    max_states: int = 5_000,
    discount: float = Game.discount,
    partner_beta: float = Game.partner_beta,
    partner_plans: str = Game.partner_plans,
    seed: int = 0,
) -> Tables:
    """Learn the tables of a small PettingZoo environment, by stepping copies of it.

    Parameters
    ----------
    make_env
        Called with no arguments, it gives a `ParallelEnv` or an `AECEnv` of two agents with
        `Discrete` actions.
    actor, partner
        The environment's names for the agent whose regard is in question, and for the other.
    state
        From the environment to all that decides what happens next. By default, `env.state()`.
    actor_costs
        What each of the actor's actions costs it, in place of the environment's rewards to it.
    samples
        How often to try each step that draws a random number.
    max_states
        An environment with more is refused.
    discount, partner_beta, partner_plans
        As for a `Game`. `partner_beta` is per unit of the environment's reward.
    seed
        Of the exploration.

    Returns
    -------
    Tables
        For `read_episodes`, or wherever a `Game` serves. Actions are named by their numbers.

    Example
    -------
    >>> import gymnasium, pettingzoo
    >>> class Door(pettingzoo.ParallelEnv):
    ...     possible_agents = ["keeper", "walker"]
    ...
    ...     def action_space(self, agent):
    ...         return gymnasium.spaces.Discrete(2)
    ...
    ...     def reset(self, seed=None, options=None):
    ...         self.agents, self.through = self.possible_agents[:], False
    ...         return {}, {}
    ...
    ...     def step(self, actions):
    ...         self.through = all(actions.values())
    ...         paid = {"keeper": -actions["keeper"], "walker": 5 * self.through}
    ...         return {}, paid, dict.fromkeys(self.agents, self.through), {}, {}
    >>> game = from_pettingzoo(Door, actor="keeper", partner="walker", state=lambda e: e.through)
    >>> game.transitions.n_states
    2
    """
    if not callable(make_env):
        raise InputError(f"make_env: give a function that makes one; got {make_env!r:.60}.")
    if state is not None and not callable(state):
        raise InputError(f"state: give a function of the environment; got {state!r:.60}.")
    ranges = {
        "samples": (samples, 1, MAX_SAMPLES),
        "max_states": (max_states, 1, MAX_STATES),
        "seed": (seed, 0, 2**32 - 1),
    }
    for name, (given, low, high) in ranges.items():
        if not isinstance(given, Integral) or not low <= given <= high:
            raise InputError(f"{name}: give a whole number from {low} to {high:,}; got {given!r}.")
    make_env, state = as_parallel(make_env, state)
    env = make_env()
    with located(name := _name_of(env)):
        roles = Roles.of(env, actor, partner, state)
        costs = None if actor_costs is None else _costs(actor_costs, len(roles.actions[0]))
        game = EnvironmentGame(
            name, make_env, roles, costs, int(samples), int(max_states), int(seed)
        )
        game.discount, game.partner_beta, game.partner_plans = discount, partner_beta, partner_plans
        check_settings(game)
        game.learn()
        return game_tables(game)
