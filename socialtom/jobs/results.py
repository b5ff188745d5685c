"""What a job hands back besides its value: files in a folder, and warnings."""

import warnings
from collections.abc import Collection, Iterable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

import pandas as pd

from socialtom.errors import InferenceWarning
from socialtom.files.csv_output import write_tables
from socialtom.files.output import output_folder, write_json
from socialtom.inference.result import Inference
from socialtom.inference.review.result import usual_review
from socialtom.jobs.fits import FORMAT
from socialtom.jobs.runs import Run
from socialtom.progress import say

_TABLES = ("edges", "agents", "estimates", "effects", "conditions", "comparison", "fit")


def results_folder(
    out: str | Path | None, overwrite: bool, replaces: Collection[str]
) -> AbstractContextManager[Path | None]:
    """`output_folder`, or a context that gives None without `out`."""
    if out is None:
        return nullcontext()
    return output_folder(out, overwrite=overwrite, replaces=replaces)


def write_results(
    folder: Path,
    inferences: list[Inference],
    draw: bool,
    progress: bool,
    run: Run | None = None,
    scores: pd.DataFrame | None = None,
) -> None:
    """Write the first observer's tables, and pictures of them all beside the truth of any `run`."""
    main = inferences[0]
    history = next((each.history for each in inferences if each.history is not None), None)
    tables = {
        name: getattr(main, name) for name in (*_TABLES, "agent_effects", "types", "memberships")
    }
    write_tables(folder, **tables, social_relations=main.relations, history=history, scores=scores)
    write_tables(folder, diagnostics=main.diagnostics)
    main.draws.to_parquet(folder / "draws.parquet", index=False)
    if review := usual_review(main):
        write_tables(folder, **review.tables())
    said = {name: getattr(main, name) for name in ("warnings", "misfit", "limits", "notes")}
    record = {"format": FORMAT, "observer": main.observer, **said, **main.settings}
    write_json(record, folder / "inference.json")
    if draw:
        from socialtom.views.overview import Overview
        from socialtom.views.report import write_pictures

        say("drawing", progress)
        by_name = {inference.observer: inference for inference in inferences}
        truth, title = (run.truth, run.world.name) if run else (None, Path(main.log.name).name)
        outcomes = run.outcomes if run and run.has_outcomes else None
        write_pictures(folder, Overview(by_name, truth, title, scores, outcomes, review))


def warn_of(doubts: Iterable[str]) -> None:
    """Warn of each, at the line that called the job."""
    for message in doubts:
        warnings.warn(message, InferenceWarning, stacklevel=3)
