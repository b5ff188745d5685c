"""The finished runs of a sweep: two small files each, beside a record of what they were runs of."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import BaseModel, ValidationError

import socialtom
from socialtom.errors import InputError
from socialtom.files.output import (
    RESULT_FILES,
    SWEEP_FILES,
    SWEEP_TABLES,
    claim,
    growing_folder,
    whole_file,
)
from socialtom.files.settings import check
from socialtom.jobs.sweep_file import Combination, Plan, describe
from socialtom.worlds.world import World

FORMAT = 1
MANIFEST, RUNS, RECORD = "sweep.json", "sweep-runs", "combination.json"
_ADVICE = "Choose another folder, or pass --overwrite to start again."
_COSMETIC = {"name", "description", "outcomes"}  # none of which changes what happens in a run


class Finished(NamedTuple):
    """All that comes back from a run."""

    scores: list[dict[str, Any]]
    warnings: list[tuple[str, str]]  # observer, message
    outcomes: pa.Table | None  # None if a saved run has none for the periods that are wanted


class _Saved(BaseModel):
    scores: list[dict[str, Any]]
    warnings: list[tuple[str, str]]
    every: int | None = None  # the steps in a period of its outcomes
    outcomes: str | None = None  # the SHA-256 of their file; 0.1.0 wrote none
    seed: int
    combination: str  # the SHA-256 of its record, so that no run can pass for another world's


class SweepStore:
    """A sweep's locked folder. Opening it changes nothing, and refuses any other sweep."""

    def __init__(self, folder: Path, plan: Plan, overwrite: bool) -> None:
        self.folder, self.plan = folder, plan
        self.damaged: list[Path] = []
        self._overwrite = overwrite
        self._digests: dict[str, str] = {}  # of the combinations that have a record
        self._resumes = not overwrite and (folder / MANIFEST).exists()
        if self._resumes:
            claim(folder, SWEEP_FILES, overwrite=True)
            self._check()
        else:
            claim(folder, RESULT_FILES, overwrite)

    def load(self, combination: Combination, seed: int) -> Finished | None:
        """A saved run, or None if it is missing or cannot be trusted."""
        path = self._place(combination) / f"{seed}.json"
        if combination.name not in self._digests or not path.exists():
            return None
        try:
            saved = _Saved.model_validate_json(path.read_bytes())
            whole = tuple(row.get("observer") for row in saved.scores) == combination.observers
            if whole and (saved.seed, saved.combination) == (seed, self._digests[combination.name]):
                fits = saved.every == combination.outcomes.every
                table = self._outcomes(path.with_suffix(".parquet"), saved) if fits else None
                return Finished(saved.scores, saved.warnings, table)
        except (OSError, ValidationError):
            pass
        self.damaged.append(path)
        return None

    def _outcomes(self, path: Path, saved: _Saved) -> pa.Table | None:
        with suppress(OSError):
            contents = path.read_bytes()
            if hashlib.sha256(contents).hexdigest() == saved.outcomes:
                return pq.ParquetFile(pa.BufferReader(contents)).read(use_threads=False)
        self.damaged.append(path)
        return None

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Take the folder. Its tables go, and come back if the sweep writes none in their place."""
        replaces = SWEEP_TABLES if self._resumes else RESULT_FILES
        overwrite = self._resumes or self._overwrite
        manifest = {"format": FORMAT, "socialtom": socialtom.__version__}
        manifest |= self.plan.file.model_dump(exclude={"world"})
        with growing_folder(self.folder, overwrite=overwrite, replaces=replaces):
            if not self._resumes:
                _write(self.folder / MANIFEST, manifest)
            yield
            _write(self.folder / MANIFEST, manifest)

    def save(self, combination: Combination, seed: int, run: Finished) -> None:
        place = self._place(combination)
        if combination.name not in self._digests:
            place.mkdir(parents=True, exist_ok=True)
            self._digests[combination.name] = _write(place / RECORD, _record(combination))
        with whole_file(place / f"{seed}.parquet") as draft:
            pq.write_table(run.outcomes, draft, compression="zstd")
            digest = hashlib.sha256(draft.read_bytes()).hexdigest()
        saved = {"seed": seed, "combination": self._digests[combination.name]}
        saved |= {"scores": run.scores, "warnings": run.warnings}
        _write(
            place / f"{seed}.json",
            saved | {"every": combination.outcomes.every, "outcomes": digest},
        )

    def _place(self, combination: Combination) -> Path:
        return self.folder / RUNS / combination.name

    def _check(self) -> None:
        manifest = _read(self.folder / MANIFEST, {"format": int, "socialtom": str})
        if manifest["format"] > FORMAT:
            raise InputError(
                f"{self.folder / MANIFEST}: written by socialtom {manifest['socialtom']} in a "
                "newer format. Upgrade."
            )
        for combination in self.plan.combinations:
            path = self._place(combination) / RECORD
            if path.exists():
                record = _read(path, {"socialtom": str, "observers": list, "world": dict})
                if change := _change(record, combination, path):
                    runs = f"runs with {describe(combination.values)}".removesuffix(" with ")
                    raise InputError(
                        f"{self.folder}: holds {runs} that cannot be mixed with those of "
                        f"{self.plan.source}: {change}. {_ADVICE}"
                    )
                self._digests[combination.name] = _digest(record)
        if not self._digests and any((self.folder / RUNS).glob(f"*/{RECORD}")):
            raise InputError(
                f"{self.folder}: holds another sweep, which shares no combination with "
                f"{self.plan.source}. {_ADVICE}"
            )


def _record(combination: Combination) -> dict[str, Any]:
    return {
        "socialtom": socialtom.__version__,
        "values": combination.values,
        "observers": list(combination.observers),
        "world": json.loads(combination.world),
        **({"python": True} if combination.python else {}),
    }


def _change(old: dict[str, Any], combination: Combination, path: Path) -> str | None:
    """The first thing that would make a new run differ from a saved one."""
    new = _record(combination)
    if old["socialtom"] != new["socialtom"]:
        return f"socialtom was {old['socialtom']}, and is now {new['socialtom']}"
    if "python" in old or "python" in new:
        return "a folder stores no Python code, so it cannot tell whether that has changed"
    world = json.loads(check(World, old["world"], path).model_dump_json(exclude=_COSMETIC))
    now = {key: value for key, value in new["world"].items() if key not in _COSMETIC}
    return _difference(world, now, "") or _difference(
        old["observers"], new["observers"], "observers"
    )


def _difference(old: Any, new: Any, key: str) -> str | None:
    # As text, since the order of groups and menus matters to the draws.
    before, after = (json.dumps(value, ensure_ascii=False) for value in (old, new))
    if before == after:
        return None
    if isinstance(old, dict) and isinstance(new, dict) and list(old) == list(new):
        inner = (_difference(old[k], new[k], f"{key}.{k}".lstrip(".")) for k in old)
        return next(filter(None, inner))
    if max(len(before), len(after)) > 60:
        return f"{key} has changed"
    return f"{key} was {before}, and is now {after}"


def _read(path: Path, needs: dict[str, type]) -> dict[str, Any]:
    try:
        record = json.loads(path.read_bytes())
        if all(isinstance(record[key], kind) for key, kind in needs.items()):
            return record
    except (OSError, ValueError, KeyError, TypeError):
        pass
    raise InputError(f"{path}: is damaged. {_ADVICE}")


def _write(path: Path, record: dict[str, Any]) -> str:
    with whole_file(path) as draft:
        draft.write_text(json.dumps(record, ensure_ascii=False) + "\n", encoding="utf-8")
    return _digest(record)


def _digest(record: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(record).encode()).hexdigest()
