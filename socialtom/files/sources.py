"""From a path or a DataFrame to a sheet: which reader takes it, and what a folder holds."""

import bz2
import gzip
import lzma
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path, PurePath
from typing import Any, TypeAlias

import pandas as pd

from socialtom.errors import InputError
from socialtom.files import exports, frames, sheets
from socialtom.files.delimited import from_text
from socialtom.files.headers import fold
from socialtom.files.output import RECORDS
from socialtom.files.sheets import Origin, Sheet, check_bytes
from socialtom.files.workbooks import from_workbook

Source: TypeAlias = str | Path | pd.DataFrame

_COMPRESSED: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_TYPED = {
    ".parquet": frames.from_parquet,
    ".pq": frames.from_parquet,
    ".dta": frames.from_stata,
    ".json": frames.from_json,
    ".jsonl": frames.from_json,
}
_WORKBOOKS = {".xlsx", ".xlsm"}
_TABLES = {".csv", ".tsv", ".xls", ".zip", *_WORKBOOKS, *_TYPED, *_COMPRESSED}
_UNREADABLE = {".xlsb", ".ods", ".numbers", ".sav", ".rds", ".rdata", ".psydat", ".zip", ".tar"}
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"  # z-Tree's .xls is text, and Excel's own begins with this


def read_sheet(source: Source, wanted: Collection[str], unheaded: Sequence[str] = ()) -> Sheet:
    """The table in `source`. Its header is the first row that holds the most of `wanted`.

    `unheaded` names the first columns of a text file that has no header.
    """
    folded = {fold(name) for name in wanted} - {""}
    if isinstance(source, pd.DataFrame):
        return exports.plain(frames.from_frame(source, Origin("DataFrame")), folded)
    if not isinstance(source, str | Path):
        raise InputError(f"Expected a file's path or a DataFrame; got {type(source).__name__}.")
    name = str(Path(source))
    suffix, data = _contents(Path(source))
    if not data:
        raise InputError(f"{name}: the file is empty.")
    if suffix in _UNREADABLE or (suffix == ".xls" and data.startswith(_OLD_EXCEL)):
        raise InputError(f"{name}: {suffix} is not read. Save it as CSV, .xlsx or Parquet.")
    if suffix in _TYPED:
        sheet = _TYPED[suffix](name, data)
    elif suffix in _WORKBOOKS:
        sheet = from_workbook(name, data, folded)
    else:
        sheet = from_text(name, data, folded, unheaded)
    return exports.plain(sheet, folded)


def _contents(path: Path) -> tuple[str, bytes]:
    """The suffix and the bytes of a file, or of the table that is packed in it."""
    suffix = path.suffix.lower()
    try:
        size = path.stat().st_size
        if not path.is_file():
            raise InputError(f"{path}: not a file.")
        check_bytes(path, size)
        if size and suffix == ".zip":
            return _only_table(path)
        if size and suffix in _COMPRESSED:
            with _COMPRESSED[suffix](path) as file:
                # Seeking unpacks without keeping, so the size is known before memory is spent.
                check_bytes(path, file.seek(sheets.MAX_BYTES + 1), "bytes once unpacked")
                file.seek(0)
                return PurePath(path.stem).suffix.lower(), file.read()
        return suffix, path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror or error}.") from None
    # zipfile raises RuntimeError for a password, or for a method that it lacks.
    except (EOFError, RuntimeError, lzma.LZMAError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path}: cannot be unpacked: {error}.") from None


def _only_table(path: Path) -> tuple[str, bytes]:
    with zipfile.ZipFile(path) as archive:
        members = _tables(member.filename for member in archive.infolist() if not member.is_dir())
        if len(members) != 1:
            raise InputError(
                f"{path}: holds {len(members)} tables, and a zip file is read if it holds one. "
                "Unpack it, and give the table or the folder."
            )
        check_bytes(path, archive.getinfo(members[0]).file_size, "bytes once unpacked")
        return PurePath(members[0]).suffix.lower(), archive.read(members[0])


def _tables(names: Iterable[str]) -> list[str]:
    """The names that are of tables. A .txt beside other tables is taken to be a note on them."""
    # Hidden files, and those that Excel and macOS leave beside the real ones.
    shown = [name for name in names if not PurePath(name).name.startswith((".", "~$"))]
    for suffixes in (_TABLES, {".txt", ".dat"}):
        if found := [name for name in shown if PurePath(name).suffix.lower() in suffixes]:
            return sorted(found)
    return []


def tables_in(folder: Path) -> list[Path]:
    """The tables directly in `folder`, by name, without any results that were written there."""
    try:
        names = {path.name for path in folder.iterdir() if path.is_file()}
    except OSError as error:
        raise InputError(f"{folder}: cannot be read: {error.strerror}.") from None
    results = (files for record, files in RECORDS.items() if record in names)
    return [folder / name for name in _tables(names.difference(*results))]


def short_names(sources: Sequence[Source]) -> list[str]:
    """A distinct name for each source: its file's, with as many folders as it takes."""
    paths = [
        PurePath(f"table {number}") if isinstance(source, pd.DataFrame) else _bare(Path(source))
        for number, source in enumerate(sources, start=1)
    ]
    first: dict[PurePath, int] = {}
    for number, path in enumerate(paths):
        if first.setdefault(path, number) != number:
            raise InputError(
                f"{sources[first[path]]} and {sources[number]} have one name, so their choices "
                "may be the same. Give one of them, or rename one."
            )
    depth = 1
    while len({path.parts[-depth:] for path in paths}) < len(paths):
        depth += 1
    return ["/".join(path.parts[-depth:]) for path in paths]


def _bare(path: Path) -> Path:
    path = path.absolute()
    return (path.with_suffix("") if path.suffix.lower() in _COMPRESSED else path).with_suffix("")
