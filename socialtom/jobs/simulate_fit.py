"""Simulate the people of a fit, in memory or into a run folder."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import Field, StrictInt

from socialtom.errors import InputError
from socialtom.files.csv_output import write_csv
from socialtom.files.output import output_folder
from socialtom.files.settings import Settings, check
from socialtom.inference.model import Model
from socialtom.inference.result import Inference
from socialtom.jobs.results import warn_of
from socialtom.jobs.runs import OUTCOMES, Run, open_run, open_store, read_record, write_record
from socialtom.society.fitted.outcomes import beside_the_log, conduct_in, outcomes_of
from socialtom.society.fitted.society import FittedSociety
from socialtom.society.fitted.world import FittedWorld
from socialtom.theory.formula import Formula
from socialtom.theory.utility import Utility

_PUBLIC = ("utility", "beta", "rho", "theta", "reputation", "depth", "damping")


class Extent(Settings):
    """What `simulate` takes for a fit besides its changes. `--set` may give them too."""

    seed: StrictInt = Field(default=0, ge=0)
    agents: StrictInt | None = Field(default=None, ge=1)
    steps: StrictInt | None = Field(default=None, ge=1)


def split_changes(
    set: Mapping[str, Any] | None, **given: int | None
) -> tuple[Extent, dict[str, Any]]:
    """The extent that is `given` or `set`, and the other changes."""
    if not isinstance(set, Mapping | None):
        raise InputError(f'set: give a dict, such as {{"theta": 0}}; got {set!r:.60}.')
    changes = dict(set or {}) | {key: value for key, value in given.items() if value is not None}
    extent = {key: changes.pop(key) for key in Extent.model_fields if key in changes}
    return check(Extent, extent, "simulate"), changes


def simulate_fit(
    fit: Inference, out: str | Path | None, extent: Extent, changes: dict[str, Any], overwrite: bool
) -> Run:
    society = FittedSociety(fit, changes, "simulate")
    if out is None:
        run = _enacted(fit, society, extent, changes)
    else:
        with output_folder(out, overwrite=overwrite) as folder:
            run = _enacted(fit, society, extent, changes)
            _write(run, folder)
        run = replace(run, log=replace(open_run(out).log, rules=run.log.rules))
    warn_of(doubts_of(fit))
    return run


def doubts_of(fit: Inference) -> list[str]:
    """Those of a fit's doubts that bear on whatever is made from it."""
    return [*(fit.mixing.warnings(fit.settings["effort"]) if fit.mixing else ()), *fit.misfit]


def limits_of(fit: Inference) -> list[str]:
    if "rates" not in fit.settings:
        return []
    return ["Minds change in this fit. Here each stays as it was at its actor's last choice."]


def _enacted(
    fit: Inference, society: FittedSociety, extent: Extent, changes: dict[str, Any]
) -> Run:
    made = society.enact(extent.seed, extent.steps, extent.agents)
    by = [name for name in society.columns if name in _conditions(fit)]
    simulated, real = (conduct_in(table, by) for table in (made.log.table(), society.menus.table))
    lines = ["They were drawn from the fit's posterior, and chose on the menus of its log."]
    if changes:
        lines.append(f"What if: {', '.join(f'{key} = {value}' for key, value in changes.items())}.")
    public = Model(**society.model.given(*_PUBLIC))
    world = FittedWorld(
        Path(fit.log.name).stem,
        len(made.truth.agents),
        simulated["step"].nunique(),
        extent.seed,
        changes,
        made.log.timed,
        society.rules,
        replace(public, depth=None) if public.depth == 1 else public,
        (*lines, *limits_of(fit), *beside_the_log(simulated, real)),
    )
    return Run(world, made.log, made.truth, outcomes_of(simulated, len(made.log.agents)))


def _conditions(fit: Inference) -> list[str]:
    hierarchy = getattr(fit.fitted, "hierarchy", None)
    return list(hierarchy.conditions.columns) if hierarchy else []


def _write(run: Run, folder: Path) -> None:
    world = run.world
    assert isinstance(world, FittedWorld)
    if world.rules and _is_code(world.rules.utility):
        world = replace(world, rules=world.rules.replace(utility=None))
    if _is_code(world.model.utility):
        world = replace(world, model=replace(world.model, utility=None))
    write_record(folder, world)
    store = open_store(folder, read_record(folder))
    store.rewind(0)
    for chunk in run.log.chunks():
        store.append(chunk, world.steps)
    run.truth.write(folder / "truth")
    write_csv(run.outcomes, folder / OUTCOMES)
    store.finish()


def _is_code(utility: Any) -> bool:
    return isinstance(utility, Utility) and not isinstance(utility.formula, Formula)
