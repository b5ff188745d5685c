import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest


@pytest.fixture(scope="session")
def people():
    return SimpleNamespace(**runpy.run_path(str(Path(__file__).with_name("rule_followers.py"))))
