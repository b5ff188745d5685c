"""The cue observer, trained on simulated runs whose minds are known."""

from typing import Any

from socialtom.baselines.cues import CueBaseline
from socialtom.errors import located
from socialtom.inference.blocks import Survey
from socialtom.inference.default_grids import candidates_for
from socialtom.inference.model import Model
from socialtom.logs.log import Log
from socialtom.society.training import other_runs, training_runs
from socialtom.theory.rules import rho_grid
from socialtom.theory.support import Feature, require_support
from socialtom.worlds.world import World
from socialtom.worlds.world_file import WorldLike, load_world

TRAINING_BETAS = (0.5, 32.0)  # over the stakes


def train_cues(world: WorldLike, **changes: Any) -> CueBaseline:
    """The cue observer, trained on runs of a world under seeds other than its own.

    Parameters
    ----------
    world, **changes
        As for `load_world`.

    Returns
    -------
    observer
        Pass it to `infer` as the `observer`, of this world or of another.

    Example
    -------
    >>> import socialtom as st
    >>> st.infer(st.simulate("village", steps=3), observer=train_cues("village", steps=3))
    <Inference: the cues observer on ... pairs>
    """
    world = load_world(world, **changes)
    return CueBaseline.train(other_runs(world), rho_grid(world.grids.rho))


def cues_for(world: World | None, model: Model, log: Log) -> CueBaseline:
    """Trained on other runs of the log's world or, with none, on the log's own menus."""
    survey = Survey.of(log)
    candidates = candidates_for(model, survey)
    rho, reputation = candidates.rho.grid, candidates.reputation
    if world is not None:
        return CueBaseline.train(other_runs(world, dict(log.episodes)), rho)
    with located(log.name):
        require_support({*model.features(log), Feature.CUES_OF_A_LOG})
    low, high = (candidates.beta or multiple / survey.stake for multiple in TRAINING_BETAS)
    reputation.check_plans(survey.most_options)
    runs = training_runs(log, rho, candidates.theta.grid, (low, high), reputation)
    return CueBaseline.train(runs, rho)
