"""From a study file to a study of scenes, or of clips."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from socialtom.files.settings import read_toml
from socialtom.studies.scenarios.clip_study import ClipStudy, checked_clip_study
from socialtom.studies.scenarios.study_file import Study, checked_study


def read_study(study: str | Path | Mapping[str, Any]) -> Study | ClipStudy:
    """Check a study file, or a dict of the same shape, before anything is planned."""
    if isinstance(study, Mapping):
        given, source, folder = study, "study", Path()
    else:
        given, source, folder = read_toml(Path(study)), str(study), Path(study).parent
    checked = checked_clip_study if "clips" in given else checked_study
    return checked(given, source, folder)
