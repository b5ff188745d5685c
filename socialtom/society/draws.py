"""What chance decides in a turn: whom an actor meets, and who is there.

A step has one sequence of uniform draws, from NumPy, which its turns use up in order. The rules
here are plain Python when one agent calls them with members, and compiled when `meetings` calls
them with numbers. So a seed gives the same log either way.
"""

from collections.abc import Iterator
from functools import partial
from itertools import chain, repeat
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from socialtom._kernels.decorators import subroutine
from socialtom.worlds.by_group import for_anyone
from socialtom.worlds.world import World

#: An endless sequence of numbers that are uniform on [0, 1).
Draws: TypeAlias = Iterator[float]

#: What a step's generators are for, besides its main one. Each is part of a generator's key.
TURNS, MENUS, MENUS_BETWEEN_STEPS = 1, 2, 3
_DRAWS_AT_ONCE = 512


class AudienceRules(NamedTuple):
    """What a world says of witnesses and of gossip, as plain numbers."""

    watched: float
    n_bystanders: int
    from_anyone: bool
    partners_if_watched: bool
    partners_otherwise: bool
    notice: float
    gossip: bool
    is_unsure: bool  # whether an actor cannot tell who will come to know of its choice

    @classmethod
    def of(cls, world: World) -> "AudienceRules":
        watching = world.witnesses
        return cls(
            watched=float(watching.watched),
            n_bystanders=watching.count,
            from_anyone=watching.pool == "anyone",
            partners_if_watched=watching.partner != "never",
            partners_otherwise=watching.partner == "always",
            notice=float(watching.notice),
            gossip=for_anyone(world.gossip.chance),
            is_unsure=watching.notice < 1 or for_anyone(world.gossip.chance),
        )


def generator(seed: int, *key: int) -> np.random.Generator:
    """One of a run's independent generators. Its `key` begins with the step."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))


def uniform_draws(rng: np.random.Generator) -> Draws:
    """The numbers of `rng.random`, one at a time. Drawing each alone takes ten times as long."""
    return chain.from_iterable(rng.random(size).tolist() for size in repeat(_DRAWS_AT_ONCE))


def lone_draws(rng: np.random.Generator) -> Draws:
    """The same, each drawn when it is wanted, for a turn between steps. These can be pickled."""
    return iter(partial(np.random.Generator.random, rng), None)


def with_room(group: list[Any], wanted: int) -> list[Any]:
    """A copy of `group`, with the room that `draw_others` needs after it."""
    return group + [0] * (len(group) + wanted)


@subroutine
def draw_place(n: int, draws: Draws) -> int:
    """One of `n` places, each with the same chance."""
    return int(next(draws) * n)


@subroutine
def draw_weighted(weights: Any, draws: Draws) -> int:
    """A place among `weights`, with a chance in proportion to its own."""
    total = 0.0
    for weight in weights:
        total += weight
    target, place, below = next(draws) * total, 0, weights[0]
    while below <= target and place < len(weights) - 1:
        place += 1
        below += weights[place]
    return place


@subroutine
def draw_others(pool: Any, wanted: int, group: Any, n: int, draws: Draws) -> int:
    """Add up to `wanted` of `pool`, in random order, to the first `n` agents of `group`.

    Returns how many it then holds. See `with_room`.
    """
    size, full, n_pool = n, n + wanted, len(pool)
    if n_pool >= full:  # drawing again takes a time that does not grow with the pool
        while size < full:
            one = pool[int(next(draws) * n_pool)]
            if one not in group[:size]:
                group[size] = one
                size += 1
        return size
    for one in pool:  # there may be too few, so shuffle them all
        if one not in group[:n]:
            place = n + draw_place(size - n + 1, draws)
            group[size] = group[place]
            group[place] = one
            size += 1
    return min(size, full)


@subroutine
def draw_audience(
    rules: AudienceRules, pool: Any, group: Any, n: int, draws: Draws
) -> tuple[int, int]:
    """Add any bystanders to the first `n` of `group`, who are the actor and its partners.

    Returns where in `group` those who are present begin and end.
    """
    if next(draws) < rules.watched:
        first = 1 if rules.partners_if_watched else n
        return first, draw_others(pool, rules.n_bystanders, group, n, draws)
    first = 1 if rules.partners_otherwise else n
    return first, n
