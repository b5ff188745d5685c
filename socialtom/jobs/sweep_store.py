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
    write_json,
    write_text,
)
from socialtom.files.settings import check
from socialtom.jobs.sweep_file import Combination, Plan, Trial, describe
from socialtom.worlds.world import World

FORMAT = 1
MANIFEST, RUNS, RECORD = "sweep.json", "sweep-runs", "combination.json"
OUTCOMES = pa.schema(
    {"step": pa.int64(), "measure": pa.string(), "group": pa.string(), "value": pa.float64()}
)
_ADVICE = "Choose another folder, or pass --overwrite to start again."
_COSMETIC = {"name", "description", "outcomes"}  # none of which changes what happens in a run


class Finished(NamedTuple):
    """All that comes back from a run."""

    scores: list[dict[str, Any]]
    warnings: list[tuple[str, str]]  # observer, message
    outcomes: pa.Table | None  # None if a saved run has none for the periods that are wanted


class _Saved(BaseModel):
    seed: int
    combination: str  # the SHA-256 of its record, so that no run can pass for another world's
    scores: list[dict[str, Any]]
    warnings: list[tuple[str, str]]
    every: int | None = None  # the steps in a period of its outcomes
    outcomes: str | None = None  # the SHA-256 of their file; 0.1.0 wrote none


def other_release(folder: Path, plan: Plan) -> str | None:
    """The version of socialtom that made the plan's saved runs, unless it is this one."""
    for combination in plan.combinations:
        path = folder / RUNS / combination.name / RECORD
        if path.exists() and (folder / MANIFEST).exists():
            version = _read(path, {"socialtom": str})["socialtom"]
            return None if version == socialtom.__version__ else version
    return None


class SweepStore:
    """A sweep's folder. Opening it changes nothing, and refuses any other sweep.

    It must be locked, unless it is of another `release`: such a folder is only read.
    """

    def __init__(
        self, folder: Path, plan: Plan, overwrite: bool = False, release: str | None = None
    ) -> None:
        self.folder, self.plan = folder, plan
        self.damaged: list[Path] = []
        self._overwrite, self._release = overwrite, release
        # For each combination that has a record: its digest, and the observers that it names.
        self._recorded: dict[Combination, tuple[str, list[str]]] = {}
        self._resumes = not overwrite and (folder / MANIFEST).exists()
        if not self._resumes:
            claim(folder, RESULT_FILES, overwrite)
            return
        if release is None:
            claim(folder, SWEEP_FILES, overwrite=True)
        self._check()

    def saved(self) -> dict[Trial, Finished]:
        """The runs that are there and can be trusted."""
        return {trial: run for trial in self.plan.trials if (run := self._load(*trial))}

    def finished(self) -> dict[Trial, Finished]:
        """Another release's runs. If any is lacking, they are refused."""
        whole = {trial: run for trial, run in self.saved().items() if run.outcomes is not None}
        if len(whole) < len(runs := self.plan.trials):
            raise InputError(
                f"{self.folder}: holds {len(whole):,} of the {len(runs):,} runs of "
                f"{self.plan.source}, and they cannot be mixed with new ones: socialtom was "
                f"{self._release}, and is now {socialtom.__version__}. The release that began the "
                f"sweep can finish it. {_ADVICE}"
            )
        return whole

    def _load(self, combination: Combination, seed: int) -> Finished | None:
        """A saved run, or None if it is missing or cannot be trusted."""
        path = self._place(combination) / f"{seed}.json"
        if combination not in self._recorded or not path.exists():
            return None
        digest, observers = self._recorded[combination]
        try:
            saved = _Saved.model_validate_json(path.read_bytes())
            whole = [row.get("observer") for row in saved.scores] == observers
            if whole and (saved.seed, saved.combination) == (seed, digest):
                outcomes = self._outcomes(path.with_suffix(".parquet"), saved, combination)
                return Finished(saved.scores, saved.warnings, outcomes)
        except (OSError, ValidationError):
            pass
        self.damaged.append(path)
        return None

    def _outcomes(self, path: Path, saved: _Saved, combination: Combination) -> pa.Table | None:
        if saved.outcomes is None:
            return OUTCOMES.empty_table()
        if saved.every != combination.outcomes.every:
            return None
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
        manifest = {"format": FORMAT} | self.plan.file.model_dump(exclude={"world"})
        with growing_folder(self.folder, overwrite=overwrite, replaces=replaces):
            if not self._resumes:
                write_json(manifest, self.folder / MANIFEST)
            yield
            write_json(manifest, self.folder / MANIFEST)

    def save(self, combination: Combination, seed: int, run: Finished) -> None:
        place = self._place(combination)
        if combination not in self._recorded:
            place.mkdir(parents=True, exist_ok=True)
            record = _record(combination)
            write_text(json.dumps(record, ensure_ascii=False), place / RECORD)
            self._recorded[combination] = _digest(record), record["observers"]
        with whole_file(place / f"{seed}.parquet") as draft:
            pq.write_table(run.outcomes, draft, compression="zstd")
            digest = hashlib.sha256(draft.read_bytes()).hexdigest()
        saved = {"seed": seed, "combination": self._recorded[combination][0]}
        saved |= {"scores": run.scores, "warnings": run.warnings}
        saved |= {"every": combination.outcomes.every, "outcomes": digest}
        write_json(saved, place / f"{seed}.json")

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
                if change := self._change(record, combination, path):
                    runs = f"runs with {describe(combination.values)}".removesuffix(" with ")
                    raise InputError(
                        f"{self.folder}: holds {runs} that cannot be mixed with those of "
                        f"{self.plan.source}: {change}. {_ADVICE}"
                    )
                self._recorded[combination] = _digest(record), record["observers"]
        if not self._recorded and any((self.folder / RUNS).glob(f"*/{RECORD}")):
            raise InputError(
                f"{self.folder}: holds another sweep, which shares no combination with "
                f"{self.plan.source}. {_ADVICE}"
            )

    def _change(self, old: dict[str, Any], combination: Combination, path: Path) -> str | None:
        """The first thing that would make a new run differ from a saved one."""
        new = _record(combination)
        if old["socialtom"] != (self._release or new["socialtom"]):
            return f"socialtom was {old['socialtom']}, and is now {new['socialtom']}"
        if "python" in old or "python" in new:
            return "a folder stores no Python code, so it cannot tell whether that has changed"
        world = json.loads(check(World, old["world"], path).model_dump_json(exclude=_COSMETIC))
        now = {key: value for key, value in new["world"].items() if key not in _COSMETIC}
        if change := _difference(world, now, ""):
            return change
        if self._release and self.plan.file.observers is None:  # it had its own default
            return None
        return _difference(old["observers"], new["observers"], "observers")


def _record(combination: Combination) -> dict[str, Any]:
    return {
        "socialtom": socialtom.__version__,
        "values": combination.values,
        "observers": list(combination.observers),
        "world": json.loads(combination.world),
        **({"python": True} if combination.python else {}),
    }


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


def _digest(record: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(record).encode()).hexdigest()
