"""The log that a stored fit keeps, so that it needs no source."""

import io
import shutil
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from socialtom.files.output import STORED_FIT, is_same_folder
from socialtom.files.settings import check
from socialtom.inference.portable import plain_values
from socialtom.inference.result import Inference
from socialtom.inference.unread import MOST_LEVELS
from socialtom.jobs.runs import open_run, with_encounters
from socialtom.logs.log import SEEN, Log
from socialtom.logs.store import Store, as_written
from socialtom.scenes.encounter import SceneEpisode
from socialtom.scenes.stored import read_tables, written_tables
from socialtom.society.fitted.world import FittedWorld
from socialtom.worlds.episodes import episodes_of
from socialtom.worlds.utility import is_storable
from socialtom.worlds.world import World

_TABLE, _RUN = "log.parquet", "run"


def write_kept_log(
    store: Path, out: Path, inference: Inference, world: World | FittedWorld | None
) -> dict[str, Any]:
    """Write it to `store`, unless it is that of the run in `out`. Returns how to read it back."""
    log = inference.log
    known = {"name": Path(log.name).name, "episodes": sorted(log.episodes)}
    if (parts := Store.of(log)) is not None:
        if is_same_folder(parts.folder.parent, out):
            return known | {"in": "folder"}
        shutil.copytree(parts.folder, store / _RUN / "log")
        shutil.copyfile(parts.folder.parent / "run.json", store / _RUN / "run.json")
        return known | {"in": _RUN}
    personal = _personal(log, inference.settings.get("columns", ()))
    with pq.ParquetWriter(
        store / _TABLE, log.schema.empty_table().drop_columns(personal).schema
    ) as file:
        for chunk in log.chunks():
            file.write_table(chunk.drop_columns(personal))
    rules = log.rules
    if rules and rules.utility and not is_storable(rules.utility):
        rules = rules.replace(utility=None)
    plans = world.model_dump(mode="json") if log.episodes and isinstance(world, World) else None
    return known | {
        "in": _TABLE,
        "timed": log.timed,
        "notes": list(log.notes),
        "limits": list(log.limits),
        "unused": [name for name in log.unused if name not in personal],
        "left_out": personal,
        "rules": plain_values.written(rules),
        "world": plans,
        "games": _write_games(store, log) if plans is None else {},
    }


def _write_games(store: Path, log: Log) -> dict[str, Any]:
    """The tables of the scenes and games that no world describes."""
    records: dict[str, Any] = {}
    for name, episode in log.episodes.items():
        if type(episode) is SceneEpisode:
            record, arrays = written_tables(episode.tables)
            file = f"game-{len(records)}.npz"
            np.savez_compressed(store / file, allow_pickle=False, **arrays)
            records[name] = record | {"file": file}
    return records


def _personal(log: Log, read: Any) -> list[str]:
    """The columns that the model does not read, and that could tell who someone is.

    An export may hold addresses, dates of birth and free text, and results are passed around.
    """
    found = []
    unread = [name for name in log.extras if name not in (*read, SEEN) and log.rules is None]
    table = log.table() if unread else log.schema.empty_table()
    actor = table["actor"].to_pandas()
    for name in unread:
        first = pc.list_element(table[name], 0)
        cells = pd.Series(pc.dictionary_encode(first.combine_chunks()).indices.to_pandas())
        of_person, n_values = cells.groupby(actor).nunique().max() <= 1, cells.nunique()
        is_text = pa.types.is_string(first.type)
        names_them = is_text and of_person and n_values >= actor[cells.notna()].nunique()
        if names_them or (n_values > MOST_LEVELS and (is_text or of_person)):
            found.append(name)
    return found


def read_kept_log(
    folder: Path,
    record: Mapping[str, Any],
    contents: Callable[[str], io.BytesIO],
    encounters: Mapping[str, Any] | None,
) -> Log:
    """`contents` gives a file of the `folder`, once it has checked it."""
    if record["in"] == "folder":
        return open_run(folder, encounters=encounters).log
    if record["in"] == _RUN:
        log = open_run(folder / STORED_FIT / _RUN, encounters=encounters).log
        return replace(log, name=record["name"])
    episodes = dict(encounters or {})
    for name, game in record.get("games", {}).items():
        with np.load(contents(f"{STORED_FIT}/{game['file']}"), allow_pickle=False) as arrays:
            episodes[name] = SceneEpisode(read_tables(game, arrays, str(folder / STORED_FIT)))
    if record["world"] is not None:
        world = check(World, record["world"], folder / STORED_FIT)
        episodes = episodes_of(with_encounters(world, encounters))
    table = as_written(pq.read_table(contents(f"{STORED_FIT}/{_TABLE}")))
    log = Log.of(record["name"], [table], plain_values.read(record["rules"]), episodes)
    said: dict[str, Any] = {
        key: tuple(record.get(key, ())) for key in ("notes", "limits", "unused")
    }
    return replace(log, timed=record["timed"], **said)
