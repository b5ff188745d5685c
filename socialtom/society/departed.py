"""The truth about those who have left, in parts that can wait on disk."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from socialtom.files.csv_output import write_csv
from socialtom.files.output import whole_file
from socialtom.worlds.history import History

PART_ROWS = 20_000


class Departed:
    """The rows of one table of the truth that can no longer change."""

    def __init__(self, columns: list[str]) -> None:
        self._columns = columns
        self._rows: list[tuple[Any, ...]] = []
        self._parts = History()
        self._folder: Path | None = None

    def add(self, rows: list[tuple[Any, ...]], step: int) -> None:
        self._rows += rows
        if len(self._rows) >= PART_ROWS:
            self.flush(step)

    def flush(self, step: int) -> None:
        """Close the part that is being filled."""
        if self._rows:
            columns = [pa.array(column) for column in zip(*self._rows, strict=True)]
            self._parts.add(step, pa.table(columns, names=self._columns))
            self._rows = []
        if self._folder is not None:
            self._parts.save(self._folder)

    def keep_in(self, folder: Path, step: int) -> None:
        """From now on write the parts to `folder`, where what follows `step` is dropped."""
        self._folder, self._parts = folder, History.resumed(folder, step)

    def frame(self, present: list[tuple[Any, ...]]) -> pd.DataFrame:
        """The whole table: these rows, and then those of the `present`."""
        frames = list(self._frames(present))
        return pd.concat([one for one in frames if len(one)] or frames, ignore_index=True)

    def write(self, present: list[tuple[Any, ...]], path: Path) -> None:
        """The same as a CSV file, with one part in memory at a time."""
        with whole_file(path) as draft, draft.open("wb") as whole:
            piece = draft.with_name(f"{draft.name}.part")
            for number, frame in enumerate(self._frames(present)):
                write_csv(frame, piece)
                with piece.open("rb") as written:
                    if number:
                        written.readline()  # the header
                    shutil.copyfileobj(written, whole)
                piece.unlink()

    def _frames(self, present: list[tuple[Any, ...]]) -> Iterator[pd.DataFrame]:
        yield from (part.to_pandas() for part in self._parts.tables())
        yield pd.DataFrame(self._rows + present, columns=self._columns)
