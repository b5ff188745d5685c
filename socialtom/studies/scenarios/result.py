"""What the results of any study of scenarios have: notes, exclusions, and a page."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import pandas as pd

import socialtom
from socialtom import style
from socialtom.files.csv_output import write_csv
from socialtom.files.output import write_text
from socialtom.files.text import how_many
from socialtom.studies.scenarios.film import Film, web_file
from socialtom.studies.scoring.comparison import Comparison
from socialtom.studies.scoring.models import MAIN_MODEL

_SHOWN_ITEMS = 40
_MISSES_LISTED = 5


@dataclass(frozen=True, eq=False, repr=False)
class ScenarioComparison(Comparison):
    """A `Comparison` whose `predictions` also have the columns `scenario` and `probe`.

    `exclusions`: `rater, session, reason`, for each rater or session that was left out.
    """

    scales: Mapping[str, tuple[float, float]]  # by measure
    notes: tuple[str, ...]
    exclusions: pd.DataFrame
    scenarios: tuple[str, ...]  # in the study's order, through which beliefs carry
    name: str  # what its page is called

    def page(self) -> str:
        """The scores, the plots and a replay of each scenario, as HTML that needs no other file."""
        import jinja2

        scatter = style.png(self.figure(), 90) if len(self.scores) else None
        predictions = self.predictions
        by_scenario = dict(list(predictions.groupby("scenario")))
        shown = {name: self._shown(name) for name in self.scenarios if name in by_scenario}
        counts = len(shown), predictions["item"].nunique(), len(self.scales)
        return jinja2.Template(web_file("report.html"), autoescape=True, trim_blocks=True).render(
            title=self.name,
            version=socialtom.__version__,
            counts=", ".join(map(how_many, counts, ("scenario", "item", "measure"))),
            main=MAIN_MODEL,
            fitted=set(self.scores.model[(self.scores.n_fitted > 0) & self.scores.held_out]),
            blocks=self._blocks(),
            footnote=self._footnote(),
            scatter=scatter and style.data_url(scatter),
            misses=_misses(predictions, self.scales, list(shown)) if scatter else None,
            exclusions=self.exclusions,
            scenarios=[
                {
                    "name": name,
                    "picture": style.data_url(picture),
                    "table": _at_probes(by_scenario[name], self.scales),
                }
                for name, (_, picture) in shown.items()
            ],
            films=[asdict(film) for film, _ in shown.values()],
            player_css=web_file("player.css"),
            player_js=web_file("player.js"),
        )

    def save(self, folder: str | Path) -> None:
        """Write the comparison's files, report.html and, given ratings, exclusions.csv."""
        super().save(folder)
        if len(self.scores):
            write_csv(self.exclusions, Path(folder) / "exclusions.csv")
        write_text(self.page(), Path(folder) / "report.html")

    def _shown(self, scenario: str) -> tuple[Film, bytes]:
        """A scenario's replay, and a PNG of the observer's beliefs over time."""
        raise NotImplementedError

    def _blocks(self) -> Iterable[tuple[str, pd.DataFrame, list[str]]]:
        yield from super()._blocks()
        if self.scores.empty:
            main = self.predictions[self.predictions.model == MAIN_MODEL]
            main = main.iloc[main.scenario.map(self.scenarios.index).argsort(kind="stable")]
            table = main.pivot_table("prediction", "item", "measure", sort=False)
            table = table.reindex(index=main["item"].unique(), columns=list(self.scales)).map(
                lambda value: "" if pd.isna(value) else f"{value:z.2f}"
            )
            more = (
                [f"  ... and {len(table) - _SHOWN_ITEMS} more"] if len(table) > _SHOWN_ITEMS else []
            )
            shown = table.head(_SHOWN_ITEMS).rename_axis(columns=None)
            yield f"{MAIN_MODEL} predicts:", shown.reset_index(allow_duplicates=True), more

    def _footnote(self) -> str:
        return "\n".join(filter(None, [super()._footnote(), *self.notes]))


def _number(value: float, scale: tuple[float, float]) -> str:
    digits = 1 if abs(scale[1] - scale[0]) > 20 else 2
    return "" if pd.isna(value) else f"{value:z.{digits}f}"


def _at_probes(rows: pd.DataFrame, scales: Mapping[str, tuple[float, float]]) -> pd.DataFrame:
    table = []
    for (measure, probe), own in rows.groupby(["measure", "probe"], sort=False):
        people = [("people", own.human.iloc[0])] if rows.human.notna().any() else []
        values = [*people, *zip(own.model, own.prediction, strict=True)]
        shown = {name: _number(value, scales[str(measure)]) for name, value in values}
        table.append({"measure": measure, "probe": probe} | shown)
    return pd.DataFrame(table).fillna("")


def _misses(
    predictions: pd.DataFrame, scales: Mapping[str, tuple[float, float]], names: list[str]
) -> list[dict[str, Any]]:
    """The items with the largest errors, as shares of their scales."""
    main = predictions[predictions.model == MAIN_MODEL].dropna(subset="human")
    spans = main.measure.map({measure: high - low for measure, (low, high) in scales.items()})
    worst = ((main.prediction - main.human) / spans).abs().nlargest(_MISSES_LISTED).index
    rows: list[Any] = main.loc[worst].to_dict("records")
    return [
        row
        | {key: _number(row[key], scales[row["measure"]]) for key in ("human", "prediction")}
        | {"number": names.index(row["scenario"]) + 1}
        for row in rows
    ]
