"""Examples in docstrings run, the public API is described, and a class name has one meaning."""

import ast
import doctest
import inspect
import subprocess
import sys
from collections import defaultdict
from importlib import import_module
from pathlib import Path

import pytest

import socialtom as st

PACKAGE = Path(st.__file__).parent
SOURCES = {path: path.read_text(encoding="utf-8") for path in sorted(PACKAGE.rglob("*.py"))}


def module_of(path):
    return ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(
        ".__init__"
    )


@pytest.mark.slow
@pytest.mark.parametrize("name", [module_of(p) for p, text in SOURCES.items() if ">>> " in text])
def test_the_examples_in_docstrings_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    failed, attempted = doctest.testmod(import_module(name), verbose=False, optionflags=flags)
    assert attempted
    assert not failed


@pytest.mark.parametrize("part", ["scenes", "beliefs", "preferences", "clips"])
def test_public_names_have_parameters_returns_and_an_example(part):
    module, lacking = getattr(st, part), []
    for name in module.__all__:
        thing = getattr(module, name)
        headings = set(inspect.getdoc(thing).splitlines())
        described = {"Parameters", "Returns"} <= headings
        if inspect.isclass(thing):
            described = bool({"Parameters", "Attributes"} & headings)
        if not (described and "Example" in headings):
            lacking.append(name)
    assert lacking == []


def test_no_two_classes_share_a_name():
    homes = defaultdict(list)
    for path, text in SOURCES.items():
        for node in ast.walk(ast.parse(text)):
            if isinstance(node, ast.ClassDef):
                homes[node.name.lstrip("_")].append(module_of(path))
    del homes["Fit"]  # that of ratings is documented as `studies.Fit`
    assert {name: modules for name, modules in homes.items() if len(modules) > 1} == {}


def test_the_topics_import_no_library_for_drawing_simulating_or_regression():
    code = (
        "import sys; from socialtom import scenes, beliefs, preferences, clips; print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"matplotlib", "mesa", "sklearn", "PIL", "scipy.stats"}.isdisjoint(loaded)
