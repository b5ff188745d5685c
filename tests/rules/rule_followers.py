"""People who follow rules, and the games that they play. Nothing here comes from the package.

Everyone in a log meets the same menus, in the same order. A game returns `own[choice, option]`,
`other[choice, option]` and any further columns. A rule scores the options of one `Turn`.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

TENTHS = np.linspace(0, 1, 11)


def dictator(rng, n):
    return np.tile(10 - 10 * TENTHS, (n, 1)), np.tile(10 * TENTHS, (n, 1)), {}


def budget_lines(rng, n):
    mine, theirs = rng.integers(30, 101, (2, n, 1))
    return mine * (1 - TENTHS), theirs * TENTHS, {}


def binary_splits(rng, n):
    """The second option costs a little, and gives the partner more or less by turns."""
    own, other = rng.integers(8, 16, (2, n, 1))
    change = rng.integers(3, 8, (n, 1)) * (-1) ** np.arange(n)[:, None]
    return own - rng.integers(1, 3, (n, 1)) * [0, 1], other + change * [0, 1], {}


def ultimatum_replies(rng, n):
    offer = rng.integers(1, 8, (n, 1))
    return offer * [1, 0], (10 - offer) * [1, 0], {}


def fines(rng, n):
    points = np.tile(np.arange(5), (n, 1))
    return -points, -3 * points, {"their_contribution": rng.integers(0, 21, (n, 1))}


def public_good(rng, n):
    """For two. What is put in is multiplied by 1.6, and shared."""
    put = np.tile(20 * TENTHS, (n, 1))
    return 20 - 0.2 * put, 0.8 * put, {}


def work_for_another(rng, n):
    effort, reward = rng.integers(1, 6, (n, 1)), rng.integers(2, 11, (n, 1))
    return np.zeros((n, 2)), np.hstack([np.ones((n, 1)), reward]), {"effort": effort * [0, 1]}


class Turn(NamedTuple):
    own: np.ndarray
    other: np.ndarray
    columns: dict
    partners_last: int | None  # the option that the partner took, by its rank in kindness
    place: np.ndarray  # of each option on the screen
    rng: np.random.Generator


def _share(share):
    return lambda t: -np.abs(t.other / (t.own + t.other).clip(min=1e-9) - share)


def _copy(t):
    rank = t.other.argsort().argsort()
    return rank if t.partners_last is None else -np.abs(rank - t.partners_last)


def _fine(t):
    return -t.other if t.columns["their_contribution"][0] < 12 else t.own


RULES = {
    "keep": lambda t: t.own,
    "fifth": _share(0.2),
    "third": _share(0.33),
    "half": _share(0.5),
    "equalise": lambda t: -np.abs(t.own - t.other) + 0.01 * t.own,
    "total": lambda t: t.own + t.other + 0.01 * t.own,
    "spite": lambda t: t.own - 1.2 * t.other,
    "fine": _fine,
    "copy": _copy,
    "shirk": lambda t: t.other - 2.5 * t.columns["effort"],
    "button": lambda t: -t.place,
    "random": lambda t: t.rng.random(len(t.own)),
}
AIMLESS = ["button", "random"]
GAMES = {  # each with the rules that make sense in it, beside the aimless ones
    dictator: ["keep", "fifth", "third", "half", "equalise", "total", "spite"],
    budget_lines: ["keep", "fifth", "third", "half", "equalise", "total", "spite"],
    binary_splits: ["keep", "equalise", "total", "spite"],
    ultimatum_replies: ["keep", "equalise", "total", "spite"],
    fines: ["keep", "total", "spite", "fine"],
    public_good: ["keep", "fifth", "equalise", "total", "spite", "copy"],
    work_for_another: ["total", "spite", "shirk"],
}


def play(game, rules, n_choices, seed=0, slips=0.0):
    """A choice log of one person for each of the `rules`. Options are shuffled on the screen.

    Where anyone copies, neighbours in `rules` are partners, and choose at once.
    """
    rng, rows, ranks = np.random.default_rng(seed), [], {}
    own, other, columns = game(rng, n_choices)
    columns = {name: np.broadcast_to(cells, own.shape) for name, cells in columns.items()}
    names = [f"{rule} {number}" for number, rule in enumerate(rules)]
    for step in range(n_choices):
        cells, before = {name: each[step] for name, each in columns.items()}, dict(ranks)
        for number, rule in enumerate(rules):
            place = rng.permutation(own.shape[1])
            turn = Turn(own[step], other[step], cells, before.get(number ^ 1), place, rng)
            taken = RULES["random" if rng.random() < slips else rule](turn).argmax()
            ranks[number] = other[step].argsort().argsort()[taken]
            who = {"actor": names[number]}
            if "copy" in rules:
                who |= {"partner": names[number ^ 1], "step": step}
            rows += [
                {"event": step * len(rules) + number, **who, "chosen": int(k == taken)}
                | {"actor_payoff": own[step, k], "partner_payoff": other[step, k]}
                | {name: each[k] for name, each in cells.items()}
                for k in place.argsort()
            ]
    return pd.DataFrame(rows)


def conduct(log):
    """For each choice, the partner's gain over the selfish choice, and the most and least possible.

    Where several options pay the actor best, the selfish choice is their mean.
    """
    menus = log.groupby("event")
    is_best = log["actor_payoff"] == menus["actor_payoff"].transform("max")
    selfish = log["partner_payoff"].where(is_best).groupby(log["event"]).transform("mean")
    gain = log["partner_payoff"] - selfish
    ends = {end: gain.groupby(log["event"]).transform(end) for end in ("min", "max")}
    return log[["actor"]].assign(gain=gain, **ends)[log["chosen"] == 1]
