"""What a study of scenes and a study of clips share: items, measures, and people's ratings."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from socialtom.errors import InputError
from socialtom.files.tables import Source
from socialtom.studies.raters.screening import Screening
from socialtom.studies.raters.tables import Item, Questions, read_ratings
from socialtom.studies.scenarios.settings import Measure, SharedKeys
from socialtom.studies.scoring.comparison import Comparison
from socialtom.studies.scoring.models import rated_groups, targets_of
from socialtom.studies.scoring.ratings import MAX_ITEMS, Ratings

_GAPS_LISTED = 6


class Responses(NamedTuple):
    """The ratings of each measure, and who was left out. Without any, every rating is NaN."""

    ratings: list[Ratings]
    screening: Screening
    given: bool

    @property
    def learnable(self) -> list[str]:
        """The measures on which holding a group out leaves something to learn from."""
        targets = targets_of(self.ratings)
        return [measure for measure in targets if len(rated_groups([targets[measure]])) > 1]

    @property
    def notes(self) -> list[str]:
        if not self.given:
            return []
        return [note for note in [*map(_gaps, self.ratings), self.screening.note] if note]


@dataclass(frozen=True, eq=False)
class StudyPlan(Questions):
    """A study file that has been checked."""

    USUAL_MEASURE: ClassVar[str]

    source: str  # what messages call it
    folder: Path  # what its ratings file is relative to
    file: SharedKeys
    measures: Mapping[str, Measure]  # each with `asks` filled in

    def require_measures(self) -> None:
        if not self.file.measures:
            raise InputError(
                f"{self.source}: say what people rated, as in [measures.{self.USUAL_MEASURE}] "
                "with scale = [0, 100]."
            )

    def responses(self, source: Source | Sequence[Source] | None) -> Responses:
        """Those in `source`, or else in the file that the study names."""
        layout, screening = self.file.ratings, Screening(self.file.exclusions, self.source)
        if source is None and layout.file is not None:
            source = self.folder / layout.file
        if source is None:
            nobody = [
                Ratings(measure, [item.name for item in items], np.full(len(items), np.nan))
                for measure, items in self.asked.items()
            ]
            return Responses(nobody, screening, given=False)
        self.require_measures()
        return Responses(read_ratings(source, self, layout, screening), screening, given=True)

    def reported(
        self, comparison: Comparison, responses: Responses, notes: Iterable[str] = ()
    ) -> dict[str, Any]:
        """The fields of a `ScenarioComparison`."""
        items = pd.DataFrame(map(vars, self.items)).set_index("name")
        left_out = responses.screening.left_out
        described = [self.file.description] if self.file.description else []
        return {
            "predictions": comparison.predictions.join(items[["scenario", "probe"]], on="item"),
            "scores": comparison.scores,
            "parameters": comparison.parameters,
            "scales": self.scales,
            "notes": (*described, *responses.notes, *notes),
            "exclusions": pd.DataFrame(left_out, columns=["rater", "session", "reason"]),
            "scenarios": tuple(items.scenario.unique()),
            "name": Path(self.source).name,
        }


def items_of(scenario: str, probes: Sequence[int], group: str | None) -> list[Item]:
    """An item for each probe. A lone one has its scenario's name."""
    names = [f"{scenario}@{probe}" for probe in probes] if len(probes) > 1 else [scenario]
    return [Item(n, scenario, p, group or scenario) for n, p in zip(names, probes, strict=True)]


def check_item_count(count: int, source: str) -> None:
    if count > MAX_ITEMS:
        raise InputError(f"{source}: more probes in all than the limit of {MAX_ITEMS:,}.")


def _gaps(ratings: Ratings) -> str:
    """What was not rated, which is how a misspelt header of a wide table shows."""
    missing = np.array(ratings.items)[np.isnan(ratings.mean)]
    listed = ", ".join(missing[:_GAPS_LISTED])
    if len(missing) > _GAPS_LISTED:
        listed += f" and {len(missing) - _GAPS_LISTED} more"
    return f'Not scored, for want of ratings of "{ratings.measure}": {listed}.' if listed else ""
