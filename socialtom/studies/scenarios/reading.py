"""From a study file, or the name of a bundled one, to a study of scenes or of clips."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from socialtom.files.settings import read_toml, require_among
from socialtom.studies.scenarios.clip_study import ClipStudy, checked_clip_study
from socialtom.studies.scenarios.study_file import Study, checked_study

BUNDLED_STUDIES = {
    path.stem: path for path in sorted(Path(__file__).parents[1].glob("bundled/*.toml"))
}


def bundled_studies() -> pd.DataFrame:
    """The study files that come with socialtom.

    Returns
    -------
    DataFrame
        The columns `study` (a name that `study`, `collect` and `design` take), `description` and
        `file`.

    Example
    -------
    >>> bundled_studies()["study"].tolist()
    ['ullman']
    """
    rows = [
        (name, read_toml(path)["description"], str(path)) for name, path in BUNDLED_STUDIES.items()
    ]
    return pd.DataFrame(rows, columns=["study", "description", "file"])


def study_path(study: str | Path) -> Path:
    """The file of that name if there is one, or else the bundled study's."""
    path = Path(study)
    if path.is_file() or path.suffix:
        return path
    fault = f'There is no study file or bundled study "{study}".'
    require_among(str(study), BUNDLED_STUDIES, fault)
    return BUNDLED_STUDIES[str(study)]


def read_study(study: str | Path | Mapping[str, Any]) -> Study | ClipStudy:
    """Check a study file, a bundled study or a dict of their shape, before anything is planned."""
    if isinstance(study, Mapping):
        given, source, folder = study, "study", Path()
    else:
        path = study_path(study)
        given, source, folder = read_toml(path), str(study), path.parent
    checked = checked_clip_study if "clips" in given else checked_study
    return checked(given, source, folder)
