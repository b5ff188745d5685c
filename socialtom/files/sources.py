"""From a path or a DataFrame to a sheet: which reader takes it, and what a folder holds."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePath
from typing import Any, TypeAlias

import pandas as pd

from socialtom.errors import InputError
from socialtom.files import exports, frames, jatos, sheets, statistical
from socialtom.files.delimited import from_text, text_of_file
from socialtom.files.headers import fold
from socialtom.files.output import recorded_results
from socialtom.files.sheets import Origin, Sheet, check_bytes
from socialtom.files.workbooks import from_workbook

Source: TypeAlias = str | Path | pd.DataFrame

_COMPRESSED: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_PACKED_AS = {b"\x1f\x8b": ".gz", b"BZh": ".bz2", b"\xfd7zXZ": ".xz"}  # by a file's first bytes
_SPSS, _R = {".sav", ".zsav"}, {".rds", ".rda", ".rdata"}
_TYPED = {
    ".parquet": frames.from_parquet,
    ".pq": frames.from_parquet,
    ".dta": statistical.from_stata,
    **dict.fromkeys(_SPSS, statistical.from_spss),
}
_JSON, _WORKBOOKS, _ZIPS = {".json", ".jsonl"}, {".xlsx", ".xlsm"}, {".zip", ".jrzip"}
_TABLES = {".csv", ".tsv", ".xls", *_JSON, *_WORKBOOKS, *_ZIPS, *_TYPED, *_COMPRESSED} - _SPSS
_UNREADABLE = {".xlsb", ".ods", ".numbers", ".psydat", ".tar", ".7z", ".rar", *_ZIPS}
_UNREADABLE |= {".sas7bdat", ".por", ".mat", ".pkl", ".pickle", ".npy", ".npz", ".feather", ".h5"}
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
    contents = _contents(Path(source))
    if isinstance(contents, dict):
        read = partial(_from_bytes, suffix=".txt", wanted=folded, unheaded=unheaded)
        return exports.plain(jatos.from_results(name, contents, read), folded)
    suffix, data = contents
    return exports.plain(_from_bytes(name, data, suffix, folded, unheaded), folded)


def _from_bytes(
    name: str, data: bytes, suffix: str, wanted: set[str], unheaded: Sequence[str]
) -> Sheet:
    if not data:
        raise InputError(f"{name}: the file is empty.")
    if suffix in _UNREADABLE or (suffix == ".xls" and data.startswith(_OLD_EXCEL)):
        raise InputError(f"{name}: {suffix} is not read. Save it as CSV, .xlsx or Parquet.")
    if suffix in _TYPED:
        return _TYPED[suffix](name, data)
    if suffix in _WORKBOOKS:
        return from_workbook(name, data, wanted)
    if suffix in _R:
        with _unpacking(name):
            packed = [kind for start, kind in _PACKED_AS.items() if data.startswith(start)]
            data = _unpacked(name, io.BytesIO(data), packed[0]) if packed else data
        return statistical.from_r(name, data, wanted)
    text = text_of_file(name, data)
    if suffix in _JSON or frames.JSON_START.match(text):  # JATOS calls whatever it exports .txt
        return frames.from_json(name, text)
    return from_text(name, text, wanted, unheaded)


def _contents(path: Path) -> tuple[str, bytes] | dict[str, bytes]:
    """The suffix and the bytes of a file or of the table packed in it, or else JATOS's results."""
    suffix = path.suffix.lower()
    with _unpacking(str(path)):
        size = path.stat().st_size
        if path.is_dir() and (results := jatos.results_in(path)):
            check_bytes(path, sum((path / result).stat().st_size for result in results))
            return {result: (path / result).read_bytes() for result in results}
        if not path.is_file():
            raise InputError(f"{path}: not a file.")
        check_bytes(path, size)
        if size and suffix in _ZIPS:
            return _zipped(path)
        if size and suffix in _COMPRESSED:
            return PurePath(path.stem).suffix.lower(), _unpacked(str(path), path, suffix)
        return suffix, path.read_bytes()


@contextmanager
def _unpacking(name: str) -> Iterator[None]:
    """Turn the block's failure to read or to unpack `name` into an error that names it."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{name}: cannot be read: {error.strerror or error}.") from None
    # zipfile raises RuntimeError for a password, or for a method that it lacks.
    except (EOFError, RuntimeError, lzma.LZMAError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{name}: cannot be unpacked: {error}.") from None


def _unpacked(name: str, packed: Path | io.BytesIO, suffix: str) -> bytes:
    with _COMPRESSED[suffix](packed) as file:
        # Seeking unpacks without keeping, so the size is known before memory is spent.
        check_bytes(name, file.seek(sheets.MAX_BYTES + 1), "bytes once unpacked")
        file.seek(0)
        return file.read()


def _zipped(path: Path) -> tuple[str, bytes] | dict[str, bytes]:
    with zipfile.ZipFile(path) as archive:
        names = [member.filename for member in archive.infolist() if not member.is_dir()]
        results = jatos.results_among(names)
        members = results or _tables(names)
        if not results and len(members) != 1:
            raise InputError(
                f"{path}: holds {len(members)} tables, and a zip file is read if it holds one. "
                "Unpack it, and give the table or the folder."
            )
        size = sum(archive.getinfo(member).file_size for member in members)
        check_bytes(path, size, "bytes once unpacked")
        if results:
            return {result: archive.read(result) for result in results}
        return PurePath(members[0]).suffix.lower(), archive.read(members[0])


def _tables(names: Iterable[str]) -> list[str]:
    """The names that are of tables.

    Beside other tables, a file of R or SPSS is taken to be their analysis, and a .txt a note.
    """
    # Hidden files, and those that Excel and macOS leave beside the real ones.
    shown = [name for name in names if not PurePath(name).name.startswith((".", "~$"))]
    for suffixes in (_TABLES, _R | _SPSS, {".txt", ".dat"}):
        if found := [name for name in shown if PurePath(name).suffix.lower() in suffixes]:
            return sorted(found)
    return []


def tables_in(folder: Path, *, every: bool = False) -> list[Path]:
    """The tables directly in `folder`, by name, without any results that were written there.

    With `every`, also the files that may be notes on those or their analysis.
    """
    with _unpacking(str(folder)):
        names = {path.name for path in folder.iterdir() if path.is_file()}
    own = names - recorded_results(names)
    found = sorted(name for name in own if _tables([name])) if every else _tables(own)
    return [folder / name for name in found]


def sources_in(folder: Path) -> list[Path]:
    """The tables in `folder` and, if JATOS's results were unpacked in it, the folder for those."""
    tables = tables_in(folder)
    if not jatos.results_in(folder):
        return tables
    # The archive that they were unpacked from would give each result again.
    return [folder, *(t for t in tables if t.name != jatos.METADATA and not _is_unpacked(t))]


def _is_unpacked(path: Path) -> bool:
    if path.suffix.lower() not in _ZIPS:
        return False
    with _unpacking(str(path)), zipfile.ZipFile(path) as archive:
        unpacked = {PurePath(each).parts[-3:] for each in jatos.results_in(path.parent)}
        results = {PurePath(each).parts[-3:] for each in jatos.results_among(archive.namelist())}
    return bool(results) and results <= unpacked


def file_names(origins: Sequence[Origin]) -> list[str]:
    """The short name of the file that each of `origins` is in, or of its run of a study."""
    # The name of a worksheet or a data frame follows its file's.
    paths = [re.sub(r', (sheet|data frame) ".*"$', "", origin.name) for origin in origins]
    return [origin.run or name for origin, name in zip(origins, short_names(paths), strict=True)]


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
