import os
import runpy
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
os.environ.setdefault("MPLBACKEND", "Agg")


@pytest.fixture(scope="session")
def shared():
    """The folder of reference files and public data, which is not part of the project."""
    folder = Path(os.environ.get("SOCIALTOM_SHARED", ROOT.parent / "shared"))
    if not folder.is_dir():
        pytest.skip("no ../shared folder with the public data; set SOCIALTOM_SHARED to point at it")
    return folder


@pytest.fixture(scope="session")
def run_experiment(tmp_path_factory):
    """Run `experiments/NAME.py` with some arguments, and return its output folder."""

    def run(name, *arguments):
        out = tmp_path_factory.mktemp("experiment")
        script = str(ROOT / "experiments" / f"{name}.py")
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(sys, "argv", [script, "--out", str(out), *map(str, arguments)])
            runpy.run_path(script, run_name="__main__")
        return out

    return run
