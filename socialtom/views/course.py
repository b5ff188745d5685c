"""One tie's posterior over time."""

from typing import Any

from socialtom import style
from socialtom.errors import InputError
from socialtom.inference.result import Course
from socialtom.style import Axes


def plot_tie(course: Course, ax: Axes | None = None, *, label: str | None = None) -> Axes:
    """The mean and 90% interval of one tie's rho, as the log unfolds.

    Parameters
    ----------
    course
        From `inference.course(actor, partner)`.
    ax
        Where to draw. Draw several courses on one Axes to compare observers or pairs.
    label
        For the legend; by default the two names.

    Returns
    -------
    matplotlib.axes.Axes

    Example
    -------
    >>> import socialtom as st
    >>> found = st.infer(st.simulate("village", agents=8, steps=10), observer="naive")
    >>> plot_tie(found.course(*found.edges.loc[0, ["actor", "partner"]])).get_ylabel()
    'rho'
    """
    if not isinstance(course, Course):
        raise InputError(f"expected inference.course(actor, partner); got {course!r:.60}.")
    ax, table = style.axes(ax), course.table
    drawn = [line for line in ax.lines if line.get_gid() == "course"]
    colour = style.series_colour(len(drawn))
    band: dict[str, Any] = {"step": "post", "color": colour, "alpha": 0.18, "linewidth": 0}
    ax.fill_between(table["step"], table["rho_low"], table["rho_high"], **band)
    name = f"{style.short(course.actor)} → {style.short(course.partner)}"
    look: dict[str, Any] = {"where": "post", "color": colour, "gid": "course"}
    drawn += ax.step(
        table["step"], table["rho_mean"], label=style.plain(label or "") or name, **look
    )
    ax.axhline(0, color=style.NEUTRAL, linewidth=0.6, zorder=0)
    ax.set(xlabel="step", ylabel="rho")
    ax.legend(drawn, [str(line.get_label()) for line in drawn], frameon=False, fontsize=9)
    return ax
