"""A log on disk: Parquet parts, and a manifest that vouches for each of them."""

import zlib
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import BaseModel, ValidationError

from socialtom.errors import damaged
from socialtom.files.output import whole_file, write_text
from socialtom.logs.log import NAME_COLUMNS, NAME_LISTS, SCHEMA, Log, names_in
from socialtom.threads import ahead

T = TypeVar("T")

MANIFEST = "_manifest.json"  # Parquet readers skip a name that starts with _
_NAMES = ["actor", "partner", "scene", *(f"{name}.list.element" for name in NAME_LISTS)]


class Part(BaseModel):
    rows: int
    steps: int  # how many of the run's steps had been taken when it was written
    crc32: int


class Manifest(BaseModel):
    world: str | None = None  # the SHA-256 of the world in run.json; 0.1.0 wrote none
    complete: bool = False
    parts: list[Part] = []


class Store:
    """The folder `log/` of a run. A part counts only once the manifest lists it."""

    def __init__(self, folder: Path, world: str | None = None) -> None:
        """The log that is there, or else an empty one for the `world` with that digest."""
        self.folder, self.manifest = folder, Manifest(world=world)
        self._coming: tuple[Future[pa.Buffer], int, int] | None = None  # its rows and steps
        if (path := folder / MANIFEST).exists():
            try:
                self.manifest = Manifest.model_validate_json(_read(path))
            except ValidationError:
                raise damaged(path, "it is not a manifest") from None

    @classmethod
    def of(cls, log: Log) -> "Store | None":
        """The one that `log` is the whole of, if there is one."""
        owner = getattr(log.read, "__self__", None)
        return owner if isinstance(owner, cls) else None

    @property
    def steps(self) -> int:
        """How many steps the parts cover."""
        return self.manifest.parts[-1].steps if self.manifest.parts else 0

    def append(self, table: pa.Table, steps: int) -> None:
        """Add a part. It is encoded while the caller goes on, and written by the next `flush`."""
        self.flush()
        thread = ThreadPoolExecutor(1)
        self._coming = thread.submit(_encoded, table), len(table), steps
        thread.shutdown(wait=False)

    def flush(self) -> None:
        if self._coming:
            (encoding, rows, steps), self._coming = self._coming, None
            contents = encoding.result()
            with whole_file(self._path(len(self.manifest.parts))) as draft:
                draft.write_bytes(contents)
            self.manifest.parts.append(Part(rows=rows, steps=steps, crc32=zlib.crc32(contents)))
            self._save()

    def finish(self) -> None:
        self.flush()
        self.manifest.complete = True
        self._save()

    def rewind(self, steps: int) -> None:
        """Forget the parts after `steps`. They stay on disk until they are written again."""
        self.folder.mkdir(exist_ok=True)
        kept = [part for part in self.manifest.parts if part.steps <= steps]
        self.manifest = Manifest(world=self.manifest.world, parts=kept)
        self._save()

    def verify(self) -> None:
        """Refuse a store with a part that is missing or changed."""
        for number in range(len(self.manifest.parts)):
            self._contents(number)

    def read(self) -> Iterator[pa.Table]:
        """The parts in order."""
        return self._each(_decoded)

    def names(self) -> Iterator[pa.Array]:
        """Those in each part."""
        return self._each(_names)

    def _each(self, decode: Callable[[pa.BufferReader], T]) -> Iterator[T]:
        parts = range(len(self.manifest.parts))
        return ahead(lambda number: decode(pa.BufferReader(self._contents(number))), parts)

    def _contents(self, number: int) -> bytes:
        path = self._path(number)
        contents = _read(path)
        if zlib.crc32(contents) != self.manifest.parts[number].crc32:
            raise damaged(path, "it has changed since it was written")
        return contents

    def _path(self, number: int) -> Path:
        return self.folder / f"part-{number:06}.parquet"

    def _save(self) -> None:
        write_text(self.manifest.model_dump_json(indent=1), self.folder / MANIFEST)


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise damaged(path, f"it cannot be read ({error.strerror})") from None


def _encoded(table: pa.Table) -> pa.Buffer:
    buffer = pa.BufferOutputStream()
    pq.write_table(table, buffer, use_dictionary=_NAMES, write_statistics=False)
    return buffer.getvalue()


def _decoded(contents: pa.BufferReader) -> pa.Table:
    return as_written(pq.ParquetFile(contents).read(use_threads=False))


def as_written(table: pa.Table) -> pa.Table:
    """Rows of a log from Parquet, which has its own name for the entries of a list."""
    more = [
        each.with_type(pa.list_(each.type.value_type)) if pa.types.is_list(each.type) else each
        for each in list(table.schema)[len(SCHEMA) :]
    ]
    return table.cast(pa.schema([*SCHEMA, *more]))


def _names(contents: pa.BufferReader) -> pa.Array:
    part = pq.ParquetFile(contents, read_dictionary=_NAMES)
    columns = [name for name in NAME_COLUMNS if name in part.schema_arrow.names]
    return names_in(part.read(columns, use_threads=False))
