"""The folder that `infer` writes, as a fit that can be opened again.

Its tables are for people, and a spreadsheet may have saved them anew. So whatever is read back is
in `stored-fit/`, but for `inference.json` and `draws.parquet`.
"""

import hashlib
import io
import json
import zlib
from collections.abc import Mapping
from dataclasses import fields, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from socialtom.errors import InputError, located
from socialtom.files.output import STORED_FIT, write_json
from socialtom.files.sources import sources_in
from socialtom.inference.engines import observe_by
from socialtom.inference.mixing import Mixing
from socialtom.inference.observe import all_seeing
from socialtom.inference.portable import plain_values
from socialtom.inference.portable.kinds import KINDS, is_portable, portable_of
from socialtom.inference.result import Inference
from socialtom.jobs.earlier_fits import open_earlier, refusing, said_in
from socialtom.jobs.fit_logs import read_kept_log, write_kept_log
from socialtom.jobs.runs import read_record
from socialtom.logs.reading import is_run_folder
from socialtom.society.fitted.world import FittedWorld
from socialtom.theory.utility import Utility
from socialtom.worlds.world import World
from socialtom.worlds.world_file import BUNDLED

FORMAT = 1
RECORD, DRAWS = "inference.json", "draws.parquet"
_INDEX, _ARRAYS = f"{STORED_FIT}/fit.json", f"{STORED_FIT}/arrays.npz"
_MIXINGS = {"mixing": "", "relations_mixing": "relations_"}  # and how their arrays' names start
_OF_MIXING = ("shared", "r_hat", "bulk", "tail")
# What a file that was edited by hand can raise, once it has passed for JSON.
_MALFORMED = (KeyError, TypeError, ValueError, AttributeError, IndexError, RecursionError)


def holds_fit(source: Any) -> bool:
    """Whether `source` is a folder that `infer` or `run` has written to."""
    return isinstance(source, str | Path) and (Path(source) / RECORD).is_file()


def is_only_a_fit(source: Any) -> bool:
    """The same, where the folder is no run's and has no choice logs of its own."""
    return holds_fit(source) and not (is_run_folder(Path(source)) or sources_in(Path(source)))


def fit_or_world(source: Any) -> Any:
    """What `simulate` and `design` make of a folder: a run's world, or else its fit."""
    if not isinstance(source, str | Path) or source in BUNDLED:
        return source
    if not is_run_folder(Path(source)):
        return open_fit(source) if holds_fit(source) else source
    if not isinstance(world := read_record(Path(source)).world, World):
        raise InputError(f"{source}: is a run of a fit's people, and has no world. Give that fit.")
    return world


def write_fit(
    draft: Path, out: Path, inference: Inference, world: World | FittedWorld | None
) -> None:
    """Add `stored-fit/` to the results in `draft`, which are on their way to `out`."""
    store, arrays = draft / STORED_FIT, {"rho": inference.rho, "posterior": inference.posterior}
    store.mkdir()
    tables = [each.name for each in fields(inference)]
    tables = [name for name in tables if isinstance(getattr(inference, name), pd.DataFrame)]
    for name in tables:
        getattr(inference, name).to_parquet(store / f"{name}.parquet")
    for field, prefix in _MIXINGS.items():
        if (mixing := getattr(inference, field)) is not None:
            arrays |= {prefix + name: getattr(mixing, name) for name in _OF_MIXING}
    fit = portable_of(inference, "") if is_portable(inference) and len(inference.edges) else None
    index = {
        "format": FORMAT,
        "record": _digest(json.loads((draft / RECORD).read_bytes())),
        "log": write_kept_log(store, out, inference, world),
        "tables": tables,
        "model": plain_values.written(inference.model, arrays),
        "kind": fit and fit.kind,
        "state": plain_values.written(fit and fit.state(), arrays),
    }
    np.savez(draft / _ARRAYS, allow_pickle=False, **arrays)
    files = [draft / DRAWS, *sorted(path for path in store.iterdir() if path.is_file())]
    checks = {path.relative_to(draft).as_posix(): zlib.crc32(path.read_bytes()) for path in files}
    index["crc32"] = checks
    write_json(index | {"sha256": _digest(index)}, draft / _INDEX)


def open_fit(
    folder: str | Path,
    *,
    utility: Utility | None = None,
    encounters: Mapping[str, Any] | None = None,
) -> Inference:
    """The `Inference` that `infer` or `run` wrote to a folder. Nothing is fitted again.

    Parameters
    ----------
    folder
        Of this release or an earlier one. One that is damaged is refused.
    utility, encounters
        Any `Utility` whose formula is a Python function, and any `Encounter` that was written in
        Python, by name. A folder stores no code. Without them, its tables still open.

    Returns
    -------
    Inference
        `predict`, `simulate` and `design` take it, as they take the folder.

    Example
    -------
    >>> import tempfile, socialtom as st
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = st.infer(st.Log.example(), folder, beta=1, draw=False)
    ...     st.open_fit(folder)
    <Inference: the nested observer on 2 pairs>
    """
    if not isinstance(folder, str | Path):
        raise InputError(f"Give the folder of a fit; got {folder!r:.60}.")
    if not holds_fit(folder := Path(folder)):
        raise InputError(f"{folder}: is not a fit: it has no {RECORD}. infer --out writes one.")
    if not isinstance(utility, Utility | None):
        raise InputError(f"utility: give the Utility that was fitted; got {utility!r:.60}.")
    record = _read_record(folder, RECORD)
    try:
        if "format" not in record:
            return open_earlier(folder, record, encounters)
        return _opened(folder, record, utility, encounters)
    except InputError:
        raise
    except _MALFORMED as error:
        raise _damaged(folder, f"it cannot be read ({type(error).__name__}: {error})") from None


def is_whole_fit(folder: Path) -> bool:
    """Whether a folder that `holds_fit` has more of it than the tables of an earlier release."""
    return "format" in _read_record(folder, RECORD)


def _opened(
    folder: Path, record: dict[str, Any], utility: Utility | None, encounters: Any
) -> Inference:
    index = _read_record(folder, _INDEX)
    if index.pop("sha256") != _digest({k: v for k, v in index.items() if k != "socialtom"}):
        raise _damaged(folder / _INDEX, "it has changed since it was written")
    if index["record"] != _digest(record):
        raise _damaged(folder / RECORD, "it has changed since it was written")
    contents = partial(_contents, folder, index["crc32"])
    with np.load(contents(_ARRAYS), allow_pickle=False) as saved:
        arrays = dict(saved)
    log = read_kept_log(folder, index["log"], contents, encounters)
    tables = {
        name: pd.read_parquet(contents(f"{STORED_FIT}/{name}.parquet")) for name in index["tables"]
    }
    found = Inference(
        log=all_seeing(log) if record["observer"] == "full_knowledge" and log.episodes else log,
        rho=arrays["rho"],
        posterior=arrays["posterior"],
        again=refusing(f"{folder}: holds what this observer concluded, and not the observer."),
        **_mixings(pd.read_parquet(contents(DRAWS)), arrays),
        **said_in(record),
        **tables,
    )
    if index["kind"] is None:
        return found
    try:
        read = partial(plain_values.read, arrays=arrays, utility=utility)
        with located(str(folder)):
            model, state = read(index["model"]), read(index["state"])
        found = replace(found, model=model, again=partial(observe_by, model))
        if lacking := set(index["log"]["episodes"]) - set(log.episodes):
            return _unfitted(found, folder, f'its encounter "{min(lacking)}"', "encounters")
        return replace(found, **KINDS[index["kind"]].restored(state, model, found).readers(found))
    except plain_values.MissingFunctionError as missing:
        return _unfitted(found, folder, f'its utility\'s function "{missing}"', "utility")


def _unfitted(found: Inference, folder: Path, what: str, keyword: str) -> Inference:
    why = (
        f"{folder}: {what} is Python code, which a folder does not store. Give it again, as in "
        f"open_fit(folder, {keyword}=...)."
    )
    return replace(found, again=refusing(why), posterior_of=refusing(why), unfitted=why)


def _mixings(draws: pd.DataFrame, arrays: Mapping[str, np.ndarray]) -> dict[str, Any]:
    """Each has the next columns of `draws`."""
    found, first = {}, 2
    for field, prefix in _MIXINGS.items():
        if f"{prefix}r_hat" in arrays:
            values = draws.iloc[:, first : first + len(arrays[f"{prefix}r_hat"])]
            by_chain = values.to_numpy().reshape(draws.iloc[-1:, 0].item() + 1, -1, values.shape[1])
            diagnosed = (arrays[prefix + name] for name in _OF_MIXING)
            found[field], first = (
                Mixing(by_chain, list(values), *diagnosed),
                first + values.shape[1],
            )
    return found


def _digest(record: Mapping[str, Any]) -> str:
    """Of what it says, however its lines end."""
    return hashlib.sha256(json.dumps(record, sort_keys=True).encode()).hexdigest()


def _read_record(folder: Path, name: str) -> dict[str, Any]:
    path = folder / name
    try:
        record = json.loads(path.read_bytes())
        newer = record.get("format", 0) > FORMAT
    except OSError as error:
        raise _damaged(path, f"it cannot be read ({error.strerror})") from None
    except _MALFORMED as error:
        raise _damaged(path, f"it cannot be read ({type(error).__name__}: {error})") from None
    if newer:
        version = record.get("socialtom")
        raise InputError(f"{path}: written by socialtom {version} in a newer format. Upgrade.")
    return record


def _contents(folder: Path, checks: Mapping[str, int], name: str) -> io.BytesIO:
    try:
        contents = (folder / name).read_bytes()
    except OSError as error:
        raise _damaged(folder / name, f"it cannot be read ({error.strerror})") from None
    if zlib.crc32(contents) != checks[name]:
        raise _damaged(folder / name, "it has changed since it was written")
    return io.BytesIO(contents)


def _damaged(path: Path, cause: str) -> InputError:
    return InputError(
        f"{path}: the fit is damaged: {cause}. Restore it, or infer again with --overwrite."
    )
