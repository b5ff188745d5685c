"""The main job: simulate, infer with every observer, score and draw."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from socialtom.errors import InputError
from socialtom.files.output import INFERENCE_FILES, RESULT_FILES, growing_folder
from socialtom.inference.blocks import Map
from socialtom.inference.model import Model
from socialtom.inference.observe import as_twin, observe
from socialtom.inference.relations.model import with_relations
from socialtom.inference.result import Inference
from socialtom.jobs.cues import cues_for
from socialtom.jobs.fits import write_fit
from socialtom.jobs.results import results_folder, warn_of, write_results
from socialtom.jobs.runs import Run
from socialtom.jobs.simulate import simulate
from socialtom.jobs.workers import spread
from socialtom.logs.log import Log
from socialtom.logs.recorder import run_schema
from socialtom.progress import say
from socialtom.society.census import Measures
from socialtom.studies.networks.recovery import score_observers
from socialtom.worlds.world import World
from socialtom.worlds.world_file import WorldLike, load_world


@dataclass(frozen=True, eq=False, repr=False)
class Result(Run):
    """A run, each observer's `Inference` by name, and their `scores` against the truth."""

    world: World
    inferences: dict[str, Inference]
    scores: pd.DataFrame

    @property
    def inference(self) -> Inference:
        """That of the first observer: by default the nested one or, if minds change, tracking."""
        return next(iter(self.inferences.values()))

    @property
    def edges(self) -> pd.DataFrame:
        return self.inference.edges

    @property
    def agents(self) -> pd.DataFrame:
        return self.inference.agents

    def summary(self) -> str:
        found = f"{super().summary()}\n{self.inference.summary()}"
        scores = self.scores.to_string(index=False, float_format="{:.3f}".format)
        return f"{found}\n\nAgainst the true rho:\n{scores}" if len(self.scores) else found

    def _repr_html_(self) -> str:
        from socialtom import style
        from socialtom.views import plot_network

        picture = style.data_url(style.png(plot_network(self.inference).figure))
        return f'{super()._repr_html_()}<img alt="the network of inferred rho" src="{picture}">'


def observers_for(world: World) -> list[str]:
    """The observers that it makes sense to compare in `world`."""
    names = ["tracking", "nested"] if world.changes else ["nested"]
    if world.depth != 1:
        names.append("depth_1")
    names += ["naive", "cues"]
    if world.errands:
        names.append("full_knowledge")
    return names


def check_observers(names: Sequence[str], world: World) -> None:
    """Refuse any that could not read the world's log, before that is simulated."""
    nothing_yet = Log.of(world.name, [run_schema(world.log_columns).empty_table()], world.rules)
    for name in names:
        Model(observer=name).settled(nothing_yet).require_support(nothing_yet)
    if "full_knowledge" in names and not world.errands:
        raise InputError(f"observers: full_knowledge needs errands, and {world.name} has none.")


def observe_run(name: str, log: Log, world: World, map: Map = map) -> Inference:
    """What one observer makes of a world's log, in `run` and on the live page alike."""
    return observe(log, Model(observer=name), partial(cues_for, world), map)


def run(
    world: WorldLike,
    out: str | Path | None = None,
    *,
    seed: int | None = None,
    agents: int | None = None,
    steps: int | None = None,
    set: Mapping[str, Any] | None = None,
    person: type | None = None,
    measures: Measures | None = None,
    observers: Sequence[str] | None = None,
    draw: bool = True,
    workers: int | None = None,
    overwrite: bool = False,
    progress: bool = False,
) -> Result:
    """`simulate` a world, `infer` with each of `observers`, and score them against the truth.

    With `out`, that folder gets the run, the first observer's tables, the scores and the pictures.
    `person` and `measures` are as for `simulate`.
    """
    world = load_world(world, seed=seed, agents=agents, steps=steps, set=set)
    observers = [observers] if isinstance(observers, str) else observers
    names = list(dict.fromkeys(observers or observers_for(world)))
    check_observers(names, world)
    # Without overwrite, a run that is already there may be this one, which `simulate` will tell.
    replaces = RESULT_FILES if overwrite else INFERENCE_FILES
    with (
        nullcontext()
        if out is None
        else growing_folder(Path(out), overwrite=overwrite, replaces=replaces)
    ):
        with spread(workers, None) as map_, spread(workers and 1, None) as meanwhile:
            simulated = simulate(
                world, out, person=person, measures=measures, overwrite=overwrite, progress=progress
            )

            done: dict[str, Inference] = {}

            def observed(name: str) -> Inference:
                say(f"inferring: {name}", progress)
                twin = as_twin(name, done.values())
                done[name] = twin or observe_run(name, simulated.log, world, map_)
                return done[name]

            found = list(meanwhile(with_relations, map(observed, names)))
        result = scored(simulated, world, dict(zip(names, found, strict=True)))
        with results_folder(out, overwrite, INFERENCE_FILES) as folder:
            if folder is not None and out is not None:
                write_results(folder, found, draw, progress, simulated, result.scores)
                write_fit(folder, Path(out), found[0], world)
    warn_of(found[0].warnings)
    return result


def scored(simulated: Run, world: World, inferences: dict[str, Inference]) -> Result:
    """A run, with what its observers found and how near to the truth that is."""
    truth = simulated.truth
    members = zip(truth.agents["agent"], truth.agents["group"], strict=True)
    scripted = [name for name, group in members if world.script_for(name, group)]
    scores = score_observers(list(inferences.values()), truth, scripted)
    return Result(world, simulated.log, truth, simulated.outcomes_source, inferences, scores)
