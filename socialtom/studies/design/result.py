"""What `design` gives back."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from socialtom import style
from socialtom.studies.scoring.comparison import aligned
from socialtom.style import Axes

ENOUGH = 0.8  # power
_EFFECT, _MOST_DRAWN = ["parameter", "column", "level"], 4
_OF_EFFECTS = ("difference", "se", "smallest")


@dataclass(frozen=True, eq=False, repr=False)
class DesignResult:
    """What a planned study could find.

    Attributes
    ----------
    power
        `size, power` and more, as in power.csv. The size counts `unit`.
    unit
        "raters" for a study, and "choices for each pair" for a world or a set of menus.
    findings
        Sentences on what was simulated and what it shows.
    limits
        Sentences on what the design cannot show.
    scenarios, correlation, study
        For a study: each item's prediction by both models, the r between those, and the study file
        as a dict, which `study` and `collect` take.
    recovery
        For choices: how well each parameter is recovered at each size.
    effects
        For a fit with conditions or covariates: each effect's standard error and power, by size.

    Example
    -------
    >>> power = pd.DataFrame({"size": [5, 10], "power": [0.6, 0.9]})
    >>> DesignResult(power, "raters").size_for(0.8)
    10
    """

    power: pd.DataFrame
    unit: str
    findings: tuple[str, ...] = ()
    limits: tuple[str, ...] = ()
    scenarios: pd.DataFrame | None = None
    correlation: float | None = None
    study: Mapping[str, Any] | None = None
    recovery: pd.DataFrame | None = None
    effects: pd.DataFrame | None = None

    def size_for(self, power: float = ENOUGH) -> int | None:
        """The smallest of the sizes tried from which on the power is at least `power`, if any."""
        enough = (self.power.power >= power)[::-1].cummin()[::-1]
        return int(self.power["size"][enough].iloc[0]) if enough.any() else None

    def summary(self) -> str:
        """The tables and the sentences."""
        power = self.power.rename(columns={"size": self.unit})
        size = self.size_for()
        verdict = f"Of the sizes tried, the smallest with a power of {ENOUGH} is {size}."
        parts = [
            "\n".join(self.findings),
            _text(power),
            verdict if size else f"Power does not reach {ENOUGH} at any size tried.",
        ]
        if self.recovery is not None:
            cells = self.recovery.r.map(_shown) + " / " + self.recovery.rmse.map(_shown)
            wide = self.recovery.assign(cell=cells).pivot(
                index="size", columns="parameter", values="cell"
            )
            table = wide[self.recovery.parameter.unique()].rename_axis(self.unit).reset_index()
            if self.effects is not None:  # which bring a parameter for each condition
                table = wide.T.loc[self.recovery.parameter.unique()].add_prefix("at ").reset_index()
            parts.append(f"Each parameter's estimates against the truth, r / RMSE:\n{_text(table)}")
        if self.effects is not None:
            shown = self.effects[["size", *_EFFECT]].assign(
                **{name: self.effects[name].map("{:z.3g}".format) for name in _OF_EFFECTS},
                power=self.effects["power"],
            )
            parts.append(
                "Effects. Power is the chance that the 90% interval shows the sign of a difference "
                f"as large as the fit's. The smallest is the one with a power of {ENOUGH}.\n"
                + _text(shown)
            )
        return "\n\n".join(filter(None, [*parts, "\n".join(self.limits)]))

    def __repr__(self) -> str:
        return self.summary()

    def plot(self, ax: Axes | None = None) -> Axes:
        """Each kind of power against the size, and that of the first few effects."""
        ax = style.axes(ax, (4.8, 3.4))
        names = [name for name in self.power.dropna(axis=1, how="all") if name.startswith("power")]
        for index, name in enumerate(names):
            colour, marker = style.series_colour(index), "os^"[index % 3]
            line = self.power["size"], self.power[name], f"{marker}-"
            ax.plot(*line, color=colour, label=name.replace("_", " "), clip_on=False)
        effects = [] if self.effects is None else list(self.effects.groupby(_EFFECT, sort=False))
        for index, (key, rows) in enumerate(effects[:_MOST_DRAWN], len(names)):
            label = style.short("{}: {}={}".format(*key).removesuffix("="), 26)
            line = rows["size"], rows["power"], "x--"
            ax.plot(*line, color=style.series_colour(index), label=label, clip_on=False)
        ax.axhline(ENOUGH, color=style.FAINT, zorder=0)
        ax.set(xscale="log", xlabel=self.unit, ylabel="power", ylim=(0, 1))
        if len(sizes := self.power["size"]) == 1:
            ax.set_xlim(sizes.item() / 2, sizes.item() * 2)
        ax.set_xticks(self.power["size"], self.power["size"].astype(str))
        ax.minorticks_off()
        if names:
            ax.legend(
                frameon=False,
                fontsize=9,
                loc="lower left",
                bbox_to_anchor=(0, 1),
                ncols=2 if effects else 3,
            )
        return ax


def _shown(value: Any) -> str:
    return "-" if pd.isna(value) else f"{value:z.2f}" if isinstance(value, float) else str(value)


def _text(table: pd.DataFrame) -> str:
    return aligned(table.astype(object).map(_shown))
