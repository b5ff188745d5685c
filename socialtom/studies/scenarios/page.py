"""A study's results as one page, which needs no other file and no network."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import Any

import pandas as pd

import socialtom
from socialtom import style
from socialtom.files.text import how_many
from socialtom.studies.scenarios.film import Film, web_file
from socialtom.studies.scoring.models import MAIN_MODEL

_MISSES_LISTED = 5


def render_page(
    result: Any,
    blocks: Iterable[tuple[str, pd.DataFrame, list[str]]],
    footnote: str,
    scatter: bytes | None,
    shown: Mapping[str, tuple[Film, bytes]],
) -> str:
    """The page of a `ScenarioComparison`. `shown` has each scenario's film and a PNG."""
    import jinja2

    predictions = result.predictions
    by_scenario = dict(list(predictions.groupby("scenario")))
    counts = len(shown), predictions["item"].nunique(), len(result.scales)
    return jinja2.Template(web_file("report.html"), autoescape=True, trim_blocks=True).render(
        title=result.name,
        version=socialtom.__version__,
        counts=", ".join(map(how_many, counts, ("scenario", "item", "measure"))),
        main=MAIN_MODEL,
        fitted=set(result.scores.model[(result.scores.n_fitted > 0) & result.scores.held_out]),
        blocks=blocks,
        footnote=footnote,
        scatter=scatter and style.data_url(scatter),
        misses=_misses(predictions, result.scales, list(shown)) if scatter else None,
        exclusions=result.exclusions,
        scenarios=[
            {
                "name": name,
                "picture": style.data_url(picture),
                "table": _at_probes(by_scenario[name], result.scales),
            }
            for name, (_, picture) in shown.items()
        ],
        films=[asdict(film) for film, _ in shown.values()],
        player_css=web_file("player.css"),
        player_js=web_file("player.js"),
    )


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
