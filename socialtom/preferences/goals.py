"""Goals composed with and, or and then (section 14.5.1; Velez-Ginorio and colleagues, 2017).

An object's name is the goal of taking it. `A or B` needs either; `A and B` needs both, in any
order; `A then B` needs the first, and afterwards the second. `and` binds tightest and `then`
loosest. Taking an object rewrites a goal into what is left to do, so a goal is a small automaton.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations, product
from math import comb
from numbers import Integral, Real
from typing import TypeAlias

from socialtom.errors import InputError, did_you_mean

OPERATORS = ("then", "or", "and")  # loosest first
MAX_TOKENS = 100
MAX_STAGES = 256
MAX_GOALS = 2000

_TOKENS = re.compile(r"([()]|(?<![^\s()])(?:and|or|then)(?![^\s()]))")


@dataclass(frozen=True)
class Compound:
    operator: str
    parts: tuple["Goal", ...]


Goal: TypeAlias = str | Compound
DONE = Compound("and", ())


def join(operator: str, parts: Iterable[Goal]) -> Goal:
    """A goal in one form, whatever the grouping of its parts and, but for `then`, their order."""
    parts = list(parts)
    if operator == "or" and DONE in parts:
        return DONE
    flat: list[Goal] = []
    for part in parts:
        if isinstance(part, Compound) and (part.operator == operator or part == DONE):
            flat += part.parts
        else:
            flat.append(part)
    if operator != "then":
        flat = sorted(set(flat), key=describe)
    return Compound(operator, tuple(flat)) if len(flat) > 1 else flat[0] if flat else DONE


def describe(goal: Goal) -> str:
    """The goal as text that `read_goal` reads back."""
    if isinstance(goal, str):
        return goal
    parts = (part if isinstance(part, str) else f"({describe(part)})" for part in goal.parts)
    return f" {goal.operator} ".join(parts)


def mentions(goal: Goal) -> list[str]:
    """The objects that a goal names, each as often as it is named."""
    if isinstance(goal, str):
        return [goal]
    return [name for part in goal.parts for name in mentions(part)]


def after(goal: Goal, taken: str) -> Goal:
    """What is left of a goal when an object has been taken."""
    if isinstance(goal, str):
        return DONE if goal == taken else goal
    active = 1 if goal.operator == "then" else len(goal.parts)
    advanced = (after(part, taken) for part in goal.parts[:active])
    return join(goal.operator, (*advanced, *goal.parts[active:]))


def stages(goal: Goal) -> list[Goal]:
    """All that can be left to do, short of nothing. Taking an object only moves down the list."""
    found = [goal]
    for stage in found:
        left = dict.fromkeys(after(stage, name) for name in mentions(stage))
        found += [one for one in left if one != DONE and one not in found]
        if len(found) > MAX_STAGES:
            raise InputError(
                f'The goal "{describe(goal):.60}" has more than {MAX_STAGES} stages of progress. '
                'Join fewer objects with "and".'
            )
    return sorted(found, key=lambda stage: -len(mentions(stage)))


def is_name(text: str) -> bool:
    """Whether a goal can name an object so."""
    return bool(text) and text == text.strip() and not _TOKENS.search(text)


def read_goal(text: str, objects: Collection[str]) -> Goal:
    """The goal that `text` states, such as "(key or card) then door"."""
    if not isinstance(text, str):
        raise InputError(f'A goal is text, such as "A then B"; got {text!r:.60}.')
    place = f'The goal "{text:.60}"'
    tokens = [token.strip() for token in reversed(_TOKENS.split(text)) if token.strip()]
    if len(tokens) > MAX_TOKENS:
        raise InputError(f"{place} is longer than the limit of {MAX_TOKENS} names and signs.")

    def expression(level: int) -> Goal:
        if level == len(OPERATORS):
            return term()
        parts = [expression(level + 1)]
        while tokens[-1:] == [OPERATORS[level]]:
            tokens.pop()
            parts.append(expression(level + 1))
        return join(OPERATORS[level], parts)

    def term() -> Goal:
        if not tokens:
            raise InputError(f"{place} ends where an object should follow.")
        token = tokens.pop()
        if token == "(":
            inner = expression(0)
            if not tokens or tokens.pop() != ")":
                raise InputError(f'{place} lacks a ")".')
            return inner
        if token not in objects:
            raise InputError(f'{place}: "{token}" is not an object.{did_you_mean(token, objects)}')
        return token

    goal = expression(0)
    if tokens:
        raise InputError(f'{place}: expected and, or or then before "{tokens[-1]}".')
    return goal


def compose_goals(objects: Iterable[str], most: int = 2, split: float = 0.4) -> dict[str, float]:
    """Every goal that names up to `most` different objects, with its prior under a grammar.

    Parameters
    ----------
    objects
        Their names.
    most
        From 1 to 4.
    split
        The chance that a goal is two goals joined by one of the three operators, and not one of the
        objects. Derivations of the same goal are summed.

    Returns
    -------
    dict
        For the `goals` of `track_goal`.

    Example
    -------
    >>> sorted(compose_goals(["a", "b"]))
    ['a', 'a and b', 'a or b', 'a then b', 'b', 'b then a']
    """
    names = tuple(dict.fromkeys(objects))
    if isinstance(objects, str) or not (
        names and all(isinstance(n, str) and is_name(n) for n in names)
    ):
        raise InputError(f"objects: give a list of names; got {objects!r:.60}.")
    if not (isinstance(most, Integral) and 1 <= most <= 4):
        raise InputError(f"most: give a whole number from 1 to 4; got {most!r}.")
    if not (isinstance(split, Real) and 0 < split < 1):
        raise InputError(f"split: give a probability between 0 and 1; got {split!r}.")

    @cache
    def naming(named: Sequence[str]) -> dict[Goal, float]:
        if len(named) == 1:
            return {named[0]: (1 - split) / len(names)}
        goals: dict[Goal, float] = Counter()  # type: ignore[assignment]
        for size in range(1, len(named)):
            for left in combinations(named, size):
                right = tuple(name for name in named if name not in left)
                ways = product(OPERATORS, naming(left).items(), naming(right).items())
                for operator, (first, p), (second, q) in ways:
                    goals[join(operator, (first, second))] += split / len(OPERATORS) * p * q
        return goals

    sizes = range(1, most + 1)
    count = sum(comb(len(names), size) * len(naming(names[:size])) for size in sizes)
    if count > MAX_GOALS:
        raise InputError(f"That makes {count:,} goals; the limit is {MAX_GOALS:,}. Lower `most`.")
    subsets = (named for size in sizes for named in combinations(names, size))
    prior = {describe(goal): p for named in subsets for goal, p in naming(named).items()}
    total = sum(prior.values())
    return {goal: p / total for goal, p in prior.items()}
