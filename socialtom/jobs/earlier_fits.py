"""The results of `infer` from before they were a stored fit: tables, and no posterior or log."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from socialtom.errors import InputError
from socialtom.files.tables import Table, read_table
from socialtom.inference import summaries
from socialtom.inference.result import Inference
from socialtom.jobs.runs import open_run
from socialtom.logs.log import Log
from socialtom.logs.reading import is_run_folder

SENTENCES = ("warnings", "misfit", "limits", "notes")
_FILES = {"relations": "social_relations"} | {
    name: name
    for name in (
        *("edges", "agents", "estimates", "effects", "conditions"),
        *("comparison", "fit", "history", "agent_effects"),
    )
}
_WORDS = {
    *("actor", "partner", "agent", "verdict", "reason", "parameter", "column", "level"),
    *("among", "model", "component"),
}


class EarlierInference(Inference):
    """Whatever needs the posterior itself is refused."""

    @property
    def posterior(self) -> NoReturn:  # type: ignore[override]
        raise InputError(self.unfitted)

    @posterior.setter
    def posterior(self, _: Any) -> None:
        pass

    def summary(self) -> str:
        """Its sentences were not stored, and its tables lack what today's findings rest on."""
        lines = [f"The {self.observer} observer read {self.n_choices:,} choices."]
        if "verdict" in self.edges:
            lines = summaries.of_ties(self.observer, self.edges, self.n_choices, len(self.agents))
        said = (line for key in SENTENCES for line in getattr(self, key))
        return "\n".join([*lines, *said, self.unfitted])

    def courses(self, pairs: Any) -> NoReturn:
        raise InputError(self.unfitted)

    @property
    def diagnostics(self) -> pd.DataFrame:
        return refusing(self.unfitted)() if "r_hat" in self.settings else super().diagnostics

    @property
    def draws(self) -> pd.DataFrame:
        return refusing(self.unfitted)() if "r_hat" in self.settings else super().draws


def refusing(why: str) -> Callable[..., NoReturn]:
    def refuse(*_: Any) -> NoReturn:
        raise InputError(why)

    return refuse


def said_in(record: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of an `Inference` that `inference.json` holds."""
    others = ("socialtom", "format", "observer", *SENTENCES)
    settings = {key: value for key, value in record.items() if key not in others}
    sentences = {key: tuple(record.get(key, ())) for key in SENTENCES}
    return {"observer": record["observer"], "settings": settings, **sentences}


def open_earlier(
    folder: Path, record: Mapping[str, Any], encounters: Mapping[str, Any] | None
) -> Inference:
    why = (
        f"{folder}: was written by an earlier release, which stored a fit's tables "
        "and not its posterior or its choices. For more than those, infer again from the source."
    )
    paths = {field: folder / f"{name}.csv" for field, name in _FILES.items()}
    tables = {
        field: _frame(path)
        for field, path in paths.items()
        if path.exists() or field in ("edges", "agents")
    }
    log = Log(str(folder), refusing(why))
    return EarlierInference(
        log=open_run(folder, encounters=encounters).log if is_run_folder(folder) else log,
        rho=np.array(record.get("grids", {}).get("rho", ()), float),
        posterior=np.empty(0),
        again=refusing(why),
        unfitted=why,
        **said_in(record),
        **tables,  # type: ignore[arg-type]
    )


def _frame(path: Path) -> pd.DataFrame:
    if path.is_file() and len(lines := path.read_bytes().splitlines()) == 1:
        return pd.DataFrame(columns=lines[0].decode().split(","))
    table = read_table(path)
    return pd.DataFrame({key: _column(table, key) for key in table.header})


def _column(table: Table, key: str) -> np.ndarray:
    text, numbers = table.text(key, allow_empty=True), table.numbers_if_any(key)
    if key in _WORDS:
        return text
    if set(text) <= {"True", "False"}:
        return text == "True"
    if (np.isnan(numbers) & (text != "")).any():
        return text
    is_whole = all(cell.lstrip("-").isdecimal() for cell in text)
    return numbers.astype(np.int64) if is_whole else numbers
