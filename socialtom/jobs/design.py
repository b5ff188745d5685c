"""What a planned study could find: of ratings of scenarios, or of choices."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from socialtom import style
from socialtom.errors import InputError
from socialtom.files.csv_output import write_tables
from socialtom.files.output import DESIGN_FILES, is_same_folder, write_json
from socialtom.files.settings import check, read_toml
from socialtom.files.tables import ColumnMapping
from socialtom.inference.result import Inference
from socialtom.jobs.design_choices import DesignOptions, design_menus, design_world
from socialtom.jobs.design_fit import design_fit
from socialtom.jobs.fits import fit_or_world
from socialtom.jobs.results import results_folder
from socialtom.logs.game_file import GameLike
from socialtom.logs.reading import read_log
from socialtom.progress import counted, say
from socialtom.studies.design.rating_study import design_study
from socialtom.studies.design.result import DesignResult
from socialtom.studies.scenarios.reading import BUNDLED_STUDIES, study_path
from socialtom.studies.scenarios.study_file import StudyFile
from socialtom.theory.utility import Utility, UtilityLike
from socialtom.worlds.world import World
from socialtom.worlds.world_file import WorldLike, load_world

_OF_STUDIES = StudyFile.model_fields.keys() - World.model_fields.keys()
# The options that each kind of source takes, besides `sizes`, `repeats` and `seed`.
_TAKES = {
    "a study": (),
    "a world": ("agents", "set"),
    "a fit": ("agents", "set"),
    "a set of menus": ("agents", "utility", "beta", "columns", "game"),
}


def design(
    source: WorldLike | pd.DataFrame | Inference,
    out: str | Path | None = None,
    *,
    sizes: Iterable[int] = (),
    repeats: int | None = None,
    seed: int | None = None,
    agents: int | None = None,
    set: Mapping[str, Any] | None = None,
    utility: UtilityLike | None = None,
    beta: float | None = None,
    columns: ColumnMapping | None = None,
    game: GameLike | None = None,
    overwrite: bool = False,
    progress: bool = False,
) -> DesignResult:
    """Find what a planned study could show, and how large it must be.

    For a study, this simulates raters of its scenarios. If it has none, or its `[design]` asks for
    a search, it first finds those that best tell two models apart. For a world or a set of menus,
    it simulates choices and infers from them. So it does for a fit, with that fit's people, menus,
    conditions and model.

    Parameters
    ----------
    source
        A study or a world, as a TOML file or a dict; a bundled one; a run folder, for its world;
        a fit or its folder; or a table of menus, which is a choice log that needs no `chosen`.
    out
        A folder for the tables, the pictures and a designed study's file.
    sizes
        The numbers of raters to try, or of choices for each pair. For a fit, by default its own.
    repeats
        How many times the study is simulated. By default, 200 times for ratings, and for choices as
        many as make 400 pairs, up to 20.
    seed
        In place of the file's.
    agents
        How many agents a world has, or how many people take the menus (by default 100).
    set
        Changes to a world or to a fit, as for `simulate`.
    utility, beta
        Those of the people who take a set of menus. By default the utility is linear, and beta is
        such that the best option of a typical menu is about 150 times as likely as the worst.
    columns, game
        How to read a table of menus, as in `read_log`.
    overwrite
        Whether to replace an earlier design in `out`.
    progress
        Whether to show progress.

    Returns
    -------
    DesignResult
        `power` by size, and `scenarios` and `study` or else `recovery` and `limits`. For a fit
        with conditions or covariates, also `effects`.

    Example
    -------
    >>> menus = pd.DataFrame({"event": 1, "actor_payoff": [1, 0], "partner_payoff": [0, 3]})
    >>> planned = design(menus, sizes=[10], repeats=1, agents=20)
    >>> planned.power.power_hinders.tolist()
    [0.0]
    """
    given = {"sizes": tuple(sizes), "repeats": repeats, "seed": seed, "agents": agents}
    options = check(DesignOptions, given | {"beta": beta}, "design")
    kind, name, keys = _kind_of(source := fit_or_world(source))
    others = {"agents": agents, "set": set, "utility": utility, "beta": beta}
    for key, value in (others | {"columns": columns, "game": game}).items():
        if key not in _TAKES[kind] and value is not None and value != {}:
            raise InputError(f"{name}: is {kind}, and {key} is not for that.")
    is_like_a_result = Path(name).name in DESIGN_FILES and Path(name).exists()
    if out is not None and is_like_a_result and is_same_folder(Path(name).parent, out):
        raise InputError(f"{name}: would be replaced by its own design. Choose another folder.")

    with results_folder(out, overwrite, DESIGN_FILES) as folder:
        if kind == "a study":
            check(StudyFile, keys, name)
            changes = {"raters": sorted({*options.sizes}), "repeats": repeats}
            own = {**keys.get("design", {}), **{k: v for k, v in changes.items() if v}}
            keys |= {"design": own} | ({} if seed is None else {"seed": seed})
            searching = partial(counted, doing="searching", unit="map", show=progress)
            result = design_study(keys, name, folder, searching, partial(say, show=progress))
        elif isinstance(source, Inference):
            result = design_fit(source, options, set, progress)
        elif isinstance(source, pd.DataFrame) or kind == "a set of menus":
            menus = read_log(source, columns=columns, game=game, menus=True)  # type: ignore[arg-type]
            result = design_menus(menus, Utility.load(utility or "linear"), options, progress)
        else:
            world = load_world(source, seed=seed, agents=agents, set=set)
            result = design_world(world, options, progress)
        if folder is not None:
            _save(result, folder)
    return result


def _kind_of(source: Any) -> tuple[str, str, dict[str, Any]]:
    """A key of `_TAKES`, the source's name in messages, and its keys if it has any."""
    if isinstance(source, pd.DataFrame):
        return "a set of menus", "DataFrame", {}
    if isinstance(source, Inference):
        return "a fit", source.log.name, {}
    name, keys = "design", dict(source) if isinstance(source, Mapping) else {}
    if isinstance(source, str | Path):
        name, suffix = str(source), Path(source).suffix.lower()
        if suffix not in ("", ".toml"):
            return "a set of menus", name, {}
        keys = read_toml(study_path(source)) if suffix or name in BUNDLED_STUDIES else {}
    if "clips" in keys:
        raise InputError(f"{name}: is a study of clips, and design takes studies of grid scenes.")
    # A key that is misspelt or misplaced must not change what the file is taken for.
    of_worlds = keys.keys() & World.model_fields.keys() - StudyFile.model_fields.keys()
    return "a study" if len(keys.keys() & _OF_STUDIES) > len(of_worlds) else "a world", name, keys


def _save(result: DesignResult, folder: Path) -> None:
    write_tables(folder, power=result.power, recovery=result.recovery, effect_power=result.effects)
    style.save(result.plot(), folder / "power.png")
    said = {"size": result.unit, "findings": result.findings, "limits": result.limits}
    write_json(said, folder / "design.json")
