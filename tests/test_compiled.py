"""Kernels compile once, say so, and work where nothing can be written."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest

import socialtom
from socialtom._kernels.elementary import exp_of_regret, log_of_positive
from socialtom._kernels.lanes import LANES, largest, load, pad, store, total
from socialtom.planning.sweeps import _dot
from socialtom.theory.numbering import number, table_for

CALL = "from socialtom.theory.reputation import count_plans; print(count_plans(3, 2))"


@pytest.mark.slow
@pytest.mark.parametrize(("home_is_writable", "compilations"), [(True, 1), (False, 2)])
def test_a_read_only_install_works(tmp_path, home_is_writable, compilations):
    # Root ignores permissions, so a file stands where each folder for a cache would go.
    package, home = tmp_path / "socialtom", tmp_path / "home"
    shutil.copytree(Path(socialtom.__file__).parent, package, ignore=lambda *_: ["__pycache__"])
    for module in list(package.rglob("__init__.py")):
        module.with_name("__pycache__").touch()
    home.mkdir() if home_is_writable else home.touch()
    names = {"HOME": str(home), "XDG_CACHE_HOME": str(home), "NUMBA_CACHE_DIR": ""}
    options = {"cwd": tmp_path, "env": os.environ | names, "capture_output": True, "text": True}
    runs = [subprocess.run([sys.executable, "-c", CALL], **options) for _ in range(2)]
    assert [run.stdout for run in runs] == ["12\n", "12\n"]
    assert sum("compiling kernels" in run.stderr for run in runs) == compilations


@pytest.mark.slow
def test_an_upgrade_in_place_neither_runs_old_kernels_nor_fails_on_them(tmp_path):
    package = tmp_path / "socialtom"
    kernels = Path(socialtom.__file__).with_name("_kernels")
    shutil.copytree(kernels, package / "_kernels", ignore=lambda *_: ["__pycache__"])
    head = "from socialtom._kernels.decorators import kernel\n"
    calls = "from socialtom.inner import inner\n@kernel\ndef outer(pair): return inner(pair.x)"
    (package / "outer.py").write_text(head + calls)
    (package / "__init__.py").touch()

    def call(added, named):
        (package / "inner.py").write_text(f"{head}@kernel\ndef inner(x): return x + {added}")
        made = f"import collections\n{named} = collections.namedtuple('{named}', 'x y')"
        (package / "types.py").write_text(made)
        code = f"from socialtom import outer, types; print(outer.outer(types.{named}(1, 2)))"
        done = subprocess.run([sys.executable, "-Bc", code], cwd=tmp_path, capture_output=True)
        return int(done.stdout), b"compiling" in done.stderr

    found = [call(1, "Old"), call(1, "Old"), call(5, "Old"), call(5, "New")]
    assert found == [(2, True), (2, False), (6, True), (6, True)]


@numba.njit
def _by_runs(rows, sums, tops, exps, logs):
    for k in range(len(rows)):
        sums[k], tops[k] = total(load(rows, (k, 0))), largest(load(rows, (k, 0)))
        store(exps, (k, 0), exp_of_regret(0.0 - load(rows, (k, 0))))
        store(logs, (k, 0), log_of_positive(load(rows, (k, 0))))
    return exp_of_regret(0.0), exp_of_regret(-np.inf), log_of_positive(1.0)


@pytest.fixture(scope="module")
def by_runs():
    rng = np.random.default_rng(0)
    rows = np.vstack([rng.exponential(50, (300, LANES)), 10 ** rng.uniform(-300, 2, (300, LANES))])
    found = *np.empty((2, len(rows))), *np.empty((2, *rows.shape))
    return rows, *found, _by_runs(rows, *found)


def test_lanes_are_summed_in_a_fixed_order(by_runs):
    """Or a process that compiles a kernel could disagree with one that loads it from the cache."""
    rows, sums, tops, *_ = by_runs
    assert (rows.reshape(-1, 2, 2, 2).sum(axis=1).sum(axis=1).sum(axis=1) == sums).all()
    assert (rows.max(axis=1) == tops).all()


def test_a_row_is_padded_with_its_last_number():
    assert pad(np.arange(LANES + 2.0)).tolist() == [*range(LANES + 2), *[LANES + 1] * (LANES - 2)]


def test_our_dot_product_is_numpys():
    for size in range(10):
        one, other = np.random.default_rng(size).normal(size=(2, size))
        assert _dot(one, other) == pytest.approx(one @ other, abs=1e-14)


def test_our_exponential_and_logarithm_are_numpys(by_runs):
    rows, _, _, exps, logs, at_the_ends = by_runs
    np.testing.assert_allclose(exps, np.exp(-rows), rtol=7e-16)
    np.testing.assert_allclose(logs, np.log(rows), rtol=7e-16)
    assert at_the_ends == (1, 0, 0)


def test_keys_are_numbered_as_a_dict_would():
    keys, known = np.random.default_rng(0).integers(400, size=1000) * 2**40, {}
    expected = [known.setdefault(key + 7, len(known) + 1) for key in keys.tolist()]
    table, entered, found = table_for(400), keys.copy(), np.append(keys, -5)
    listed = np.zeros(401, np.int64)
    count = number(table, listed, 0, entered, 7, True)
    assert number(table, listed, count, found, 7, False) == count
    assert entered.tolist() == expected and found.tolist() == [*expected, 0]
    assert listed[1 : count + 1].tolist() == list(known)
