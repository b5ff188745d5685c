"""Check the model against a log: which observer predicts held-out choices, and does any fit?"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Unpack

from pydantic import Field

from socialtom.files import settings
from socialtom.files.csv_output import write_tables
from socialtom.files.output import CHECK_FILES, write_json
from socialtom.files.tables import ColumnMapping
from socialtom.inference.blocks import Survey
from socialtom.inference.contest.checking import check_models
from socialtom.inference.contest.report import Check
from socialtom.inference.contest.split import HELD_OUT
from socialtom.inference.model import Model, SharedKeywords, as_tuple
from socialtom.inference.unread import without_unread
from socialtom.jobs.infer import LogLike, read_source
from socialtom.jobs.results import results_folder, warn_of
from socialtom.jobs.workers import spread
from socialtom.logs.game_file import GameLike
from socialtom.progress import say
from socialtom.theory.utility import UtilityLike


class _Holding(settings.Settings):
    held_out: float = Field(ge=0.05, le=0.9)


def check(
    source: LogLike,
    out: str | Path | None = None,
    *,
    utility: UtilityLike | Sequence[UtilityLike] | None = None,
    model: Model | None = None,
    held_out: float = HELD_OUT,
    columns: ColumnMapping | None = None,
    game: GameLike | None = None,
    draw: bool = True,
    overwrite: bool = False,
    progress: bool = False,
    **keywords: Unpack[SharedKeywords],
) -> Check:
    """Find which model best predicts held-out choices, and whether any fits.

    The naive observer always competes, the nested one if anyone was watched, and the tracking one
    if the log has an order. A long log is checked on a random sample of its actors.

    Parameters
    ----------
    source, out
        As for `infer`.
    utility
        One utility or model's name, or several, to compete too. By default a run's own utility does
        or, for a choice log, those that "auto" tries.
    held_out
        The share of each actor's choices to predict: the last or, with no order, a random part.
    depth
        Where partners also act, an observer of this depth competes: by default a deep run's own,
        or 2 if beta is known.
    model, **keywords
        As for `infer`: what every competitor supposes. If `model` has a utility, it competes too.

    Returns
    -------
    Check

    Example
    -------
    >>> import socialtom as st
    >>> st.check(st.simulate("factions", agents=12, steps=10), depth=1).scores.shape
    (5, 5)
    """
    held_out = settings.check(_Holding, {"held_out": held_out}, "check").held_out
    model = Model.of(model, keywords)
    shared = replace(model, utility=None, observer=None, rates=None, forgetting=False)
    asked = [replace(shared, utility=each) for each in as_tuple(utility)]
    if model.utility is not None:
        asked.append(model)
    log = without_unread(read_source(source, columns, game)[0])
    with results_folder(out, overwrite, CHECK_FILES) as folder, spread(None, None) as map_:
        result = check_models(
            Survey.of(log),
            shared,
            asked,
            held_out,
            lambda name: say(f"forecasting: {name}", progress),
            map_,
        )
        if folder is not None:
            _write(result, folder, draw)
    warn_of(result.warnings)
    return result


def _write(result: Check, folder: Path, draw: bool) -> None:
    write_tables(folder, checks=result.scores, misfits=result.misfits, forecasts=result.forecasts)
    verdict = {"best": result.best, "fits": result.fits, "warnings": result.warnings}
    write_json({**verdict, **result.settings}, folder / "check.json")
    if draw and len(result.fit):
        from socialtom import style
        from socialtom.views import plot_fit

        style.save(
            plot_fit(result.fit, title=f"{result.best}, on held-out choices"), folder / "check.png"
        )
