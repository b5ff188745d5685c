"""Finding every table of ratings under a folder, and naming the tables that are something else."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path

from socialtom.errors import InputError
from socialtom.files import jatos
from socialtom.files.headers import is_near
from socialtom.files.sources import read_sheet, tables_in
from socialtom.files.tables import Source

_MAYBE_NOTES = {".txt", ".dat", ".json"}  # which need not be tables at all
_HEADER_BYTES = 10_000


def words_of(header: str) -> tuple[str, ...]:
    """What "door@4 help" and "Door_4_help" have in common, and "door4 help" does not."""
    return tuple(re.findall(r"[^\W_]+", header.casefold()))


def find_tables(
    source: Source | Sequence[Source], wanted: Collection[str], of_ratings: Collection[str]
) -> tuple[list[Source], list[Path]]:
    """Each table, with a folder's in its place; and those in a folder with none `of_ratings`.

    `wanted` are the headers by which a table is found in its file.
    """
    known = set(map(words_of, of_ratings))

    def is_rating(header: str) -> bool:
        return words_of(header) in known or is_near(header, "rating")

    found: list[Source] = []
    skipped: list[Path] = []
    for each in source if isinstance(source, list | tuple) else [source]:
        if not (isinstance(each, str | Path) and (folder := Path(each)).is_dir()):
            found.append(each)
            continue
        paths = [folder] if jatos.results_in(folder) else []
        paths += _files_under(folder)
        if not paths:
            raise InputError(f"{folder}: the folder holds no table of ratings.")
        rated = [path for path in paths if _has_ratings(path, wanted, is_rating)]
        found += rated or paths  # with none, the reader will say what they lack
        skipped += [path for path in paths if rated and path not in rated]
    if not found:
        raise InputError("Give at least one table of ratings.")
    return found, skipped


def _files_under(folder: Path) -> Iterator[Path]:
    yield from (path for path in tables_in(folder, every=True) if path.name != jatos.METADATA)
    for path in sorted(folder.iterdir()):
        is_hidden = path.name.startswith((".", "__MACOSX"))
        is_result = path.name.startswith("comp-result_")  # read with the whole of its archive
        # A link is not followed, since it may lead back up.
        if path.is_dir() and not (is_hidden or is_result or path.is_symlink()):
            yield from _files_under(path)


def _has_ratings(path: Path, wanted: Collection[str], is_rating: Callable[[str], bool]) -> bool:
    """A note that is no table has none. A table of ratings that is damaged is refused."""
    try:
        return any(map(is_rating, read_sheet(path, wanted).header))
    except InputError:
        if path.suffix.lower() not in _MAYBE_NOTES:
            raise
        with path.open("rb") as file:
            first_line = file.readline(_HEADER_BYTES).decode(errors="replace")
        if any(map(is_rating, re.split(r"[,;:\t]", first_line))):
            raise
        return False
