"""A PettingZoo environment, as seen by a game of two through the parallel interface."""

import math
import warnings
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from socialtom.errors import InputError, position

Pair = tuple[int, int]  # the actor's action and the partner's, as places in their lists


class Situation(NamedTuple):
    """All that tells one state of an environment from another."""

    seen: Hashable  # what `state` gave
    playing: tuple[bool, ...]  # the actor, the partner
    moving: tuple[bool, ...]  # those of them whose turn it is
    offered: tuple[tuple[int, ...], ...]  # only action 0, to one who does not move


class Stepped(NamedTuple):
    after: Situation
    rewards: tuple[float, ...]
    truncated: bool  # cut short by a clock, which is no ending of the game itself

    @property
    def ended(self) -> bool:
        return self.truncated or not any(self.after.playing)


def as_parallel(
    make_env: Callable[[], Any], state: Callable[[Any], Any] | None
) -> tuple[Callable[[], Any], Callable[[Any], Any] | None]:
    """Both functions, for a `ParallelEnv`. The given `state` still gets what `make_env` made.

    A step of an `AECEnv` is a round if it says that it `is_parallelizable`, and else one turn.
    """
    try:
        from pettingzoo import AECEnv, ParallelEnv
        from pettingzoo.utils import conversions
    except ImportError:
        raise InputError('PettingZoo is missing: pip install "socialtom[pettingzoo]".') from None
    if isinstance(env := make_env(), ParallelEnv):
        return make_env, state
    if not isinstance(env, AECEnv):
        raise InputError(f"make_env must give a ParallelEnv or an AECEnv; got {env!r:.60}.")
    if not hasattr(env, "metadata"):
        raise InputError('make_env: an AECEnv needs its metadata, such as {"name": "mine"}.')
    wrapper: Any = conversions.turn_based_aec_to_parallel_wrapper
    if env.metadata.get("is_parallelizable"):
        wrapper = conversions.aec_to_parallel_wrapper

    def make_parallel() -> Any:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*render_mode")  # nothing is drawn
            return wrapper(make_env())

    return make_parallel, None if state is None else lambda wrapped: state(wrapped.aec_env)


@dataclass(frozen=True)
class Roles:
    """Who plays the actor and the partner in an environment, and how its state is read."""

    agents: tuple[Any, Any]
    actions: tuple[range, ...]
    state: Callable[[Any], Any] | None
    in_turns: bool

    @classmethod
    def of(cls, env: Any, actor: Any, partner: Any, state: Callable[[Any], Any] | None) -> "Roles":
        from gymnasium.spaces import Discrete
        from pettingzoo.utils.conversions import turn_based_aec_to_parallel_wrapper

        known = list(env.possible_agents)
        if len(known) != 2:
            raise InputError(
                f"the environment has {len(known)} agents, and a game has two. Move any others "
                "inside its step()."
            )
        first, second = (
            known[position(role, "agent", str(given), map(str, known))]
            for role, given in (("actor", actor), ("partner", partner))
        )
        if first == second:
            raise InputError(f'actor and partner are both "{first}".')
        actions = []
        for agent in first, second:
            if not isinstance(space := env.action_space(agent), Discrete):
                raise InputError(f'the actions of "{agent}" must be Discrete; got {space}.')
            actions.append(range(int(space.start), int(space.start + space.n)))
        in_turns = isinstance(env, turn_based_aec_to_parallel_wrapper)
        return cls((first, second), tuple(actions), state, in_turns)

    def reset(self, env: Any, seed: int) -> Situation:
        given = env.reset(seed=seed)
        if not isinstance(given, tuple) or len(given) != 2:
            raise InputError(f"reset() must give observations and infos; got {given!r:.60}.")
        return self._situation(env, [agent in env.agents for agent in self.agents], *given)

    def step(self, env: Any, before: Situation, pair: Pair) -> Stepped:
        moves = zip(self.agents, self.actions, pair, before.playing, strict=True)
        given = env.step({agent: own[k] for agent, own, k, playing in moves if playing})
        if not isinstance(given, tuple | list) or len(given) != 5:
            raise InputError(
                "step() must give observations, rewards, terminations, truncations and infos."
            )
        observations, paid, terminations, truncations, infos = given
        alive = [
            playing and not terminations.get(agent)
            for agent, playing in zip(self.agents, before.playing, strict=True)
        ]
        cut = [
            is_alive and bool(truncations.get(a))
            for a, is_alive in zip(self.agents, alive, strict=True)
        ]
        going = [alive[k] and not cut[k] and self.agents[k] in env.agents for k in range(2)]
        truncated = any(cut) and not any(going)
        rewards = tuple(float(paid.get(agent, 0.0)) for agent in self.agents)
        if not math.isfinite(sum(rewards)):
            raise InputError(f"step() gave the rewards {rewards} in the state {before.seen!r:.80}.")
        after = self._situation(env, cut if truncated else going, observations, infos)
        return Stepped(after, rewards, truncated)

    def _situation(self, env: Any, playing: list[bool], observations: Any, infos: Any) -> Situation:
        try:
            seen = self.state(env) if self.state else _own_state(env)
        except NotImplementedError:
            raise InputError(
                "the environment has no state(). Give state=, a function from the environment to "
                "all that decides what happens next."
            ) from None
        if seen is None:
            raise InputError("the state is None. It must hold all that decides what happens next.")
        moving = tuple(
            plays and (not self.in_turns or agent == env.aec_env.agent_selection)
            for agent, plays in zip(self.agents, playing, strict=True)
        )
        offered = tuple(
            _unmasked(len(actions), observations.get(agent), infos.get(agent)) if moves else (0,)
            for agent, actions, moves in zip(self.agents, self.actions, moving, strict=True)
        )
        return Situation(_by_value(seen), tuple(playing), moving, offered)


def _own_state(env: Any) -> Any:
    if not callable(env.unwrapped.state):  # some of PettingZoo's own keep data under that name
        raise NotImplementedError
    return env.state()


def _unmasked(n_actions: int, *holders: Any) -> tuple[int, ...]:
    """PettingZoo keeps an agent's `action_mask` in its observation or in its info."""
    for holder in holders:
        if isinstance(holder, Mapping) and "action_mask" in holder:
            return tuple(np.flatnonzero(holder["action_mask"]).tolist()) or (0,)
    return tuple(range(n_actions))


def _by_value(seen: Any) -> Hashable:
    if isinstance(seen, np.ndarray):
        return tuple(seen.ravel().tolist()) if seen.dtype != object else _by_value(seen.tolist())
    if isinstance(seen, list | tuple):
        return tuple(map(_by_value, seen))
    if isinstance(seen, Mapping):
        return tuple((key, _by_value(seen[key])) for key in sorted(seen, key=str))
    if isinstance(seen, set):
        return frozenset(seen)
    if seen is not None and type(seen).__hash__ in (None, object.__hash__):
        raise InputError(
            f"a state must be made of numbers, text, arrays, lists or dicts; got {seen!r:.60}."
        )
    return seen.item() if isinstance(seen, np.generic) else seen
