"""JATOS's archive of results: a folder for each run of a study, and in it one for each part."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path, PurePath

from socialtom.errors import InputError
from socialtom.files.sheets import Sheet, stack
from socialtom.files.text import how_many

METADATA = "metadata.json"  # beside the results
_RESULT = re.compile(r"(?:^|/)study_result_(\d+)/comp-result_(\d+)/data\.txt$")


def results_among(paths: Iterable[str]) -> list[str]:
    """The paths that are of results, in the order in which JATOS made them."""
    found = {path: match for path in paths if (match := _RESULT.search(path))}
    return sorted(found, key=lambda path: (*map(int, found[path].groups()), path))


def results_in(folder: Path) -> list[str]:
    """The results anywhere under `folder`, by their paths from it."""
    paths = folder.rglob("comp-result_*/data.txt")
    return results_among(path.relative_to(folder).as_posix() for path in paths)


def from_results(
    name: str, results: Mapping[str, bytes], read: Callable[[str, bytes], Sheet]
) -> Sheet:
    """One table of the `results`, by their paths. The parts of a run count as one file."""
    parts = []
    for path, data in results.items():
        if data.strip():  # someone who left at once has an empty result
            sheet, run = read(f"{name}/{path}", data), PurePath(path).parts[-3]
            origins = tuple(replace(origin, run=run) for origin in sheet.places.origins)
            parts.append(replace(sheet, places=replace(sheet.places, origins=origins)))
    if not parts:
        raise InputError(f"{name}: every result of JATOS in it is empty.")
    sheet = replace(stack(name, parts), name=name)
    if n_empty := len(results) - len(parts):
        return sheet.noting(f"{name}: skipped {how_many(n_empty, 'empty result')} of JATOS.")
    return sheet
