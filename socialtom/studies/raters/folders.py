"""Finding every table of ratings under a folder, and naming the tables that are something else."""

import re
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

from socialtom.errors import InputError
from socialtom.files import jatos
from socialtom.files.sources import read_sheet, tables_in

_MAYBE_NOTES = {".txt", ".dat", ".json"}  # which need not be tables at all
_HEADER_BYTES = 10_000


def ratings_in(
    folder: Path, wanted: Collection[str], is_rating: Callable[[str], bool]
) -> tuple[list[Path], list[Path]]:
    """The sources that have a column whose header `is_rating`, and the others.

    `wanted` are the headers by which a table is found in its file.
    """
    sources = [folder] if jatos.results_in(folder) else []
    sources += _files_under(folder)
    rated = [path for path in sources if any(map(is_rating, _headers(path, wanted, is_rating)))]
    if not sources:
        raise InputError(f"{folder}: the folder holds no table of ratings.")
    if not rated:  # the reader will say what they lack
        return sources, []
    return rated, [path for path in sources if path not in rated]


def _files_under(folder: Path) -> Iterator[Path]:
    yield from (path for path in tables_in(folder, every=True) if path.name != jatos.METADATA)
    for path in sorted(folder.iterdir()):
        is_hidden = path.name.startswith((".", "__MACOSX"))
        is_result = path.name.startswith("comp-result_")  # read with the whole of its archive
        # A link is not followed, since it may lead back up.
        if path.is_dir() and not (is_hidden or is_result or path.is_symlink()):
            yield from _files_under(path)


def _headers(path: Path, wanted: Collection[str], is_rating: Callable[[str], bool]) -> list[str]:
    """A note that is no table has none. A table of ratings that is damaged is refused."""
    try:
        return read_sheet(path, wanted).header
    except InputError:
        if path.suffix.lower() not in _MAYBE_NOTES:
            raise
        with path.open("rb") as file:
            first_line = file.readline(_HEADER_BYTES).decode(errors="replace")
        if any(map(is_rating, re.split(r"[,;:\t]", first_line))):
            raise
        return []
