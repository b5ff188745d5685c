"""What a job hands back besides its value: files in a folder, and warnings."""

import warnings
from collections.abc import Collection, Iterable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

import pandas as pd

from socialtom.errors import InferenceWarning
from socialtom.files.csv_output import write_csv
from socialtom.files.output import output_folder, write_json
from socialtom.inference.result import Inference
from socialtom.jobs.progress import say
from socialtom.worlds.truth import Truth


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
    truth: Truth | None = None,
    scores: pd.DataFrame | None = None,
    *,
    draw: bool,
    progress: bool,
    title: str | None = None,
    outcomes: pd.DataFrame | None = None,
) -> None:
    """Write the first observer's tables, and pictures of them all."""
    main = inferences[0]
    write_csv(main.edges, folder / "edges.csv")
    write_csv(main.agents, folder / "agents.csv")
    write_csv(main.estimates, folder / "estimates.csv")
    tables = {
        name: getattr(main, name)
        for name in ("effects", "conditions", "comparison", "fit", "agent_effects")
    }
    for name, table in (tables | {"social_relations": main.relations}).items():
        if table is not None:
            write_csv(table, folder / f"{name}.csv")
    for tracked in [each.history for each in inferences if each.history is not None][:1]:
        write_csv(tracked, folder / "history.csv")
    if scores is not None:
        write_csv(scores, folder / "scores.csv")
    said = {name: getattr(main, name) for name in ("warnings", "misfit", "limits", "notes")}
    write_json({"observer": main.observer, **said, **main.settings}, folder / "inference.json")
    if draw:
        from socialtom.views.report import write_pictures

        say("drawing", progress)
        by_name = {inference.observer: inference for inference in inferences}
        write_pictures(folder, by_name, truth, scores, title or Path(main.log.name).name, outcomes)


def warn_of(doubts: Iterable[str]) -> None:
    """Warn of each, at the line that called the job."""
    for message in doubts:
        warnings.warn(message, InferenceWarning, stacklevel=3)
