"""What a log could not show, and what a grid that the user gave could not, in sentences."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from socialtom.arrays import Bools, Floats
from socialtom.files.text import how_many
from socialtom.inference.decisions import payoffs_in, stakes_of
from socialtom.inference.likelihood import Candidates
from socialtom.inference.verdicts import ALONE, BEHIND, EXPECTED, NOT_SHOWN, OTHER_MOTIVE, UNMIXED
from socialtom.logs.besides import HABITS
from socialtom.logs.log import Log

_STRAY = 5.0
_MOST_ADVISED = 201  # points of a grid


def limits_of(ties: pd.DataFrame, watched: bool, knows_beta: bool) -> list[str]:
    """What the menus and the audiences leave open. `ties` is a `tie_table`."""
    if ties.empty:
        return []
    idle, limits = ~(ties["could_help"] | ties["could_hinder"]), []
    if idle.all():
        limits.append("No choice affected the partner, so this log says nothing of rho.")
    elif idle.any():
        limits.append(f"{_share(idle)} choice affected the partner, so their rho is not known.")
    for column, change, shown, reminder in [
        ("could_hinder", "worse", "hindering", "Not giving is not hostility."),
        ("could_help", "better", "helping", "Not harming is not kindness."),
    ]:
        if (barred := ~ties[column] & ~idle).any():
            everywhere = (barred | idle).all()
            limits.append(
                f"{'No' if everywhere else _share(barred)} option left the partner {change} off "
                f"than the selfish choice did, so {'this log' if everywhere else 'those'} cannot "
                f"show {shown}. {reminder}"
            )
    if not knows_beta and (alike := ties["one_price"] & ~idle).any():
        whose = "Each actor" if alike.all() else f"In {alike.sum():,} ties, the actor"
        limits.append(
            f"{whose} always traded the two payoffs at one rate, so the choices cannot tell rho "
            "from beta. The size of rho rests on the prior, and so may its sign."
        )
    limits += limits_of_verdicts(ties)
    if not watched:
        unseen = (
            "No choice was witnessed, so nothing is known of theta, the concern for reputation."
        )
        limits.append(unseen)
    return limits


def limits_of_verdicts(ties: pd.DataFrame) -> list[str]:
    """Of the ties whose verdict is not what their interval would suggest."""
    one_sided, reason = (ties["rho_low"] > 0) | (ties["rho_high"] < 0), ties["reason"]
    told = {
        "{} an interval to one side of 0, but no verdict. The interval holds if the model is "
        "right; a verdict also needs choices that an indifferent actor would not make.": one_sided
        & (reason == NOT_SHOWN),
        "{} a verdict from the choices alone, which does not rely on the interval.": reason
        == ALONE,
        "{} no verdict, since a dislike of being behind would explain the harm that was done. That "
        "is not hostility.": reason == BEHIND,
        "{} no verdict, since the move that the actor expected of its partner cannot be told from "
        "its regard. The estimate of rho rests on the prior of that hope.": reason == EXPECTED,
        "{} no verdict, since it would rest on chains that have not mixed.": reason == UNMIXED,
    }
    counts = {sentence: int(which.sum()) for sentence, which in told.items()}
    return [text.format(how_many(n, "tie has", "ties have")) for text, n in counts.items() if n]


def limits_of_habits(ties: pd.DataFrame, log: Log) -> list[str]:
    """Of the verdicts that were withheld, in a log whose actors may have habits."""
    if HABITS not in log.schema.names or not (count := int((ties["reason"] == OTHER_MOTIVE).sum())):
        return []
    return [
        f"{how_many(count, 'tie has', 'ties have')} no verdict, since a habit, such as standing "
        "idle or keeping to one action, could explain the choices. The estimate of rho does not "
        "allow for habits."
    ]


def contradictions(ties: pd.DataFrame) -> tuple[str, ...]:
    """Of ties whose choices show one sign, and whose estimate has the other."""
    hides_harm = (ties["verdict"] == "hinders") & (ties["rho_mean"] > 0)
    hides_help = (ties["verdict"] == "helps") & (ties["rho_mean"] < 0)
    return tuple(
        f"The model misreads {how_many(int(which.sum()), 'tie')}: the choices show {conduct}, and "
        f"yet the mean of rho is {side} 0. Trust the verdict, and not the sign of that rho."
        for which, conduct, side in [(hides_harm, "harm", "above"), (hides_help, "help", "below")]
        if which.any()
    )


def limits_of_envy(ties: pd.DataFrame) -> list[str]:
    """The same under a utility that minds unequal payoffs, where that is no fault."""
    count = int(((ties["verdict"] == "helps") & (ties["rho_mean"] < 0)).sum())
    if not count:
        return []
    return [
        f"{how_many(count, 'tie helps', 'ties help')} although the mean of rho is below 0. This "
        "utility reads giving that closes a gap as a dislike of inequality, and not as rho."
    ]


def limits_of_noise(ties: pd.DataFrame, random: Sequence[object], n_actors: int) -> list[str]:
    """Of the actors whom the model reads as choosing at `random`, and who have no verdict."""
    count = len(random) - _with_conduct(ties, random)
    whose = f"The choices of {count:,} of {n_actors:,} actors"
    return [f"{whose} look random, and say little about rho."] if count else []


def misread_as_noise(ties: pd.DataFrame, random: Sequence[object]) -> tuple[str, ...]:
    """Of those among them whose choices do show conduct."""
    count = _with_conduct(ties, random)
    misfit = (
        f"The model misreads {how_many(count, 'actor')}: it takes for noise choices that show "
        "steady conduct. Trust the verdict, and not the size of that rho."
    )
    return (misfit,) if count else ()


def _with_conduct(ties: pd.DataFrame, actors: Sequence[object]) -> int:
    shown = ties[ties["actor"].isin(actors) & ties["verdict"].isin(["helps", "hinders"])]
    return shown["actor"].nunique()


def limits_of_beta(steady: Bools) -> list[str]:
    """Of the actors who are too `steady` for the highest beta."""
    limit = (
        f"The choices of {steady.sum():,} of {len(steady):,} actors are so consistent that their "
        "beta may be higher than its estimate."
    )
    return [limit] if steady.any() else []


def stray_payoffs(log: Log) -> list[str]:
    """Of the choice with the most at stake, if that is far more than in nearly all the others."""
    stakes, highest, where = [], 0.0, ("", 0, 0.0)
    for chunk in log.chunks():
        own, other, first = payoffs_in(chunk)
        payoffs = np.array([own, other])
        stakes.append(stakes_of(own, other, first))
        if stakes[-1][row := int(stakes[-1].argmax())] > highest:
            menu, highest = payoffs[:, first[row] : first[row + 1]], stakes[-1][row]
            role, option = np.unravel_index(np.abs(menu).argmax(), menu.shape)
            where = chunk["event"][row].as_py(), int(option), float(menu[role, option])
    every = np.concatenate(stakes)
    usual = np.quantile(every, 0.99, method="lower")
    if len(every) < 10 or not highest > _STRAY * usual > 0:
        return []
    return [
        f"{log.place(*where[:2])}: the payoff {where[2]:g} puts {highest / usual:,.0f} times as "
        "much at stake as 99% of the choices do. If it is a slip, mend it: it can decide a rho."
    ]


def grid_warnings(candidates: Candidates, rho: Floats, theta: Floats) -> list[str]:
    """Of posteriors that a fixed grid cuts off or does not resolve."""
    warnings = [] if candidates.rho.adapts else _rho_warnings(rho, candidates.rho.grid)
    grid, of_all = candidates.theta.grid, f"of {len(theta)} actors pile up at"
    if candidates.theta.adapts or len(grid) == 1 or not len(theta):
        return warnings
    if count := piled_up(theta):
        warnings.append(
            f"{count} {of_all} theta = {grid[-1]:.3g}, the edge of the grid. Their theta may "
            f"lie beyond it: try --theta=0:{2 * grid[-1]:.3g}:{_more_points(grid, 2)}."
        )
    if grid[0] > 0 and (count := piled_up(theta[:, ::-1])):
        warnings.append(
            f"{count} {of_all} theta = {grid[0]:.3g}, the edge of the grid. Their theta may "
            f"lie below it: try --theta=0:{grid[-1]:.3g}:{_more_points(grid, 2)}."
        )
    count = int((theta[:, 1:-1] > 0.95).sum())
    if count > 0.25 * np.count_nonzero(theta[:, 0] < 0.05) and np.allclose(np.diff(grid, 2), 0):
        warnings.append(
            f"{count} {of_all} single points of the theta grid, so their intervals are too "
            f"narrow: try --theta={grid[0]:.3g}:{grid[-1]:.3g}:{_more_points(grid, 4)}."
        )
    return warnings


def piled_up(probability: Floats) -> int:
    """How many rows pile up at the last point of their grid; 0 if too few to matter.

    A row does so if it peaks there, with over half of its mass in the last tenth of the grid. That
    matters for one row in twenty, or for a single row with nearly all of its mass on the point.
    """
    n_points = probability.shape[1]
    outer = probability[:, -max(n_points // 10, 1) :].sum(axis=1)
    piled = (probability.argmax(axis=1) == n_points - 1) & (outer > 0.5)
    matters = piled.sum() >= 0.05 * len(piled) or (probability[:, -1] > 0.95).any()
    return int(piled.sum()) if matters and n_points > 1 else 0


def _rho_warnings(posterior: Floats, rho: Floats) -> list[str]:
    reach = (rho[-1] - rho[0]) / 2
    wider = f"{rho[0] - reach:g}:{rho[-1] + reach:g}:{_more_points(rho, 2)}"
    return [
        f"{count} of {len(posterior)} pairs pile up at rho = {end:g}, the edge of the grid. Their "
        f"rho may lie beyond it: try --rho={wider}."
        for end, count in [(rho[0], piled_up(posterior[:, ::-1])), (rho[-1], piled_up(posterior))]
        if count
    ]


def _more_points(grid: Floats, times: int) -> int:
    """For a grid with so many `times` the steps, as far as every observer takes that."""
    return max(min(times * (len(grid) - 1) + 1, _MOST_ADVISED), len(grid))


def _share(flags: pd.Series) -> str:
    return f"In {flags.sum():,} of {len(flags):,} ties, no"
