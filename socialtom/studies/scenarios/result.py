"""What the results of any study of scenarios have: notes, exclusions, and a page."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from socialtom import style
from socialtom.files.csv_output import write_csv
from socialtom.files.output import write_text
from socialtom.studies.scenarios.film import Film
from socialtom.studies.scenarios.page import render_page
from socialtom.studies.scoring.comparison import Comparison
from socialtom.studies.scoring.models import MAIN_MODEL

_SHOWN_ITEMS = 40


@dataclass(frozen=True, eq=False, repr=False)
class ScenarioComparison(Comparison):
    """A `Comparison` whose `predictions` also have the columns `scenario` and `probe`.

    `exclusions`: `rater, session, reason`, for each rater or session that was left out.
    """

    scales: Mapping[str, tuple[float, float]]  # by measure
    notes: tuple[str, ...]
    exclusions: pd.DataFrame
    name: str  # what its page is called

    def page(self) -> str:
        """The scores, the plots and a replay of each scenario, as HTML that needs no other file."""
        scatter = style.png(self.figure(), 90) if len(self.scores) else None
        shown = {name: self._shown(name) for name in self._in_order().scenario.unique()}
        return render_page(self, self._blocks(), self._footnote(), scatter, shown)

    def save(self, folder: str | Path) -> None:
        """Write the comparison's files, report.html and, given ratings, exclusions.csv."""
        super().save(folder)
        if len(self.scores):
            write_csv(self.exclusions, Path(folder) / "exclusions.csv")
        write_text(self.page(), Path(folder) / "report.html")

    def _in_order(self) -> pd.DataFrame:
        """The predictions in the order of the study's scenarios, through which beliefs carry."""
        places = {name: k for k, name in enumerate(self._scenarios)}
        return self.predictions.sort_values(
            "scenario", key=lambda names: names.map(places), kind="stable"
        )

    @property
    def _scenarios(self) -> Iterable[str]:
        raise NotImplementedError

    def _shown(self, scenario: str) -> tuple[Film, bytes]:
        """A scenario's replay, and a PNG of the observer's beliefs over time."""
        raise NotImplementedError

    def _blocks(self) -> Iterable[tuple[str, pd.DataFrame, list[str]]]:
        yield from super()._blocks()
        if self.scores.empty:
            main = self._in_order().loc[lambda rows: rows.model == MAIN_MODEL]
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
