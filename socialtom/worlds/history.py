"""The true minds of a changing world over time, in parts that can wait on disk."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from socialtom.errors import damaged
from socialtom.files.output import whole_file, write_text

SCHEMA = pa.schema(
    [
        ("step", pa.int64()),  # the first step in which these values held
        ("actor", pa.string()),
        ("partner", pa.string()),
        ("rho", pa.float64()),
        ("theta", pa.float64()),  # the actor's
    ]
)
_PAIR = ["actor", "partner"]
_INDEX = "_parts.json"  # Parquet readers skip a name that starts with _


@dataclass
class History:
    """A row for every tie at step 1, and another whenever any of its values changes.

    After the columns of `SCHEMA` come the utility's other parameters, and under evolution the
    actor's `group`.

    A part is a table or a Parquet file, under the last step that it covers.
    """

    parts: dict[int, pa.Table | Path] = field(default_factory=dict)

    @classmethod
    def read(cls, folder: Path) -> "History":
        """The whole history that `write` left in `folder`."""
        found = cls({**_parts_in(folder)})
        try:
            listed = json.loads((folder / _INDEX).read_bytes())
        except (OSError, ValueError):
            raise damaged(folder / _INDEX, "it cannot be read") from None
        if listed != list(found.parts):
            raise damaged(folder, f"its parts are not those that {_INDEX} lists")
        return found

    @classmethod
    def resumed(cls, folder: Path, step: int) -> "History":
        """The parts in `folder` up to `step`. Any later ones are deleted."""
        kept = cls({last: part for last, part in _parts_in(folder).items() if last <= step})
        kept.save(folder)
        return kept

    def add(self, step: int, table: pa.Table) -> None:
        """Append rows, none of which is later than `step`."""
        earlier = [_table(self.parts[step])] if step in self.parts else []
        self.parts[step] = pa.concat_tables([*earlier, table])

    def write(self, folder: Path) -> None:
        """`save` a finished history, with a list of its parts so that a lost one is noticed."""
        self.save(folder)
        write_text(json.dumps(list(self.parts)), folder / _INDEX)

    def save(self, folder: Path) -> None:
        """Move the parts to `folder`, and so out of memory. Any other parts there are deleted."""
        for step, stale in _parts_in(folder).items():
            if step not in self.parts:
                stale.unlink()
        for step, part in self.parts.items():
            path = folder / f"until-{step:010}.parquet"
            if not (isinstance(part, Path) and part == path):
                folder.mkdir(parents=True, exist_ok=True)
                with whole_file(path) as draft:
                    pq.write_table(
                        _table(part), draft, compression="zstd", write_page_checksum=True
                    )
                self.parts[step] = path

    def tables(self) -> Iterator[pa.Table]:
        return map(_table, self.parts.values())

    def to_frame(self) -> pd.DataFrame:
        return pa.concat_tables([*self.tables()] or [SCHEMA.empty_table()]).to_pandas()

    def at(self, step: int) -> pd.DataFrame:
        """The row of each tie that held during `step`, read a part at a time."""
        held = None
        for last, table in zip(self.parts, self.tables(), strict=True):
            rows = table.filter(pc.less_equal(table["step"], step))
            rows = rows if held is None else pa.concat_tables([held, rows])
            numbered = rows.select(_PAIR).append_column("row", pa.array(np.arange(len(rows))))
            latest = numbered.group_by(_PAIR, use_threads=False).aggregate([("row", "max")])
            held = rows.take(latest["row_max"])
            if last >= step:
                break
        return (SCHEMA.empty_table() if held is None else held).to_pandas()


def _parts_in(folder: Path) -> dict[int, Path]:
    """Whatever parts `folder` holds: those of an interrupted run, say."""
    paths = sorted(folder.glob("until-" + "[0-9]" * 10 + ".parquet"))
    return {int(path.stem.removeprefix("until-")): path for path in paths}


def _table(part: pa.Table | Path) -> pa.Table:
    if not isinstance(part, Path):
        return part
    try:
        return pq.ParquetFile(part, page_checksum_verification=True).read()
    except (OSError, ValueError):
        raise damaged(part, "this part of the truth cannot be read") from None
