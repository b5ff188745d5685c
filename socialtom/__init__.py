"""Multi-agent social simulation with theory of mind, and observers who invert it.

Names are imported when first used, so that the command starts at once and inference needs no Mesa.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # for editors and type checkers; a test holds this to `_HOMES`
    from socialtom import beliefs as beliefs
    from socialtom import clips as clips
    from socialtom import preferences as preferences
    from socialtom import scenes as scenes
    from socialtom import studies as studies
    from socialtom import views as views
    from socialtom.app.server import serve_app as serve_app
    from socialtom.errors import InferenceWarning as InferenceWarning
    from socialtom.errors import InputError as InputError
    from socialtom.files.script import experiment as experiment
    from socialtom.inference.contest.report import Check as Check
    from socialtom.inference.model import Model as Model
    from socialtom.inference.relations.model import social_relations as social_relations
    from socialtom.inference.result import Course as Course
    from socialtom.inference.result import Inference as Inference
    from socialtom.inference.review.result import Review as Review
    from socialtom.jobs.check import check as check
    from socialtom.jobs.collect import collect as collect
    from socialtom.jobs.cues import train_cues as train_cues
    from socialtom.jobs.design import design as design
    from socialtom.jobs.fits import open_fit as open_fit
    from socialtom.jobs.infer import infer as infer
    from socialtom.jobs.motion import MotionResult as MotionResult
    from socialtom.jobs.motion import motion as motion
    from socialtom.jobs.predict import Prediction as Prediction
    from socialtom.jobs.predict import predict as predict
    from socialtom.jobs.review import review as review
    from socialtom.jobs.run import Result as Result
    from socialtom.jobs.run import run as run
    from socialtom.jobs.runs import Run as Run
    from socialtom.jobs.runs import open_run as open_run
    from socialtom.jobs.simulate import simulate as simulate
    from socialtom.jobs.study import study as study
    from socialtom.jobs.sweep import SweepResult as SweepResult
    from socialtom.jobs.sweep import sweep as sweep
    from socialtom.logs.game_file import bundled_games as bundled_games
    from socialtom.logs.log import Log as Log
    from socialtom.logs.reading import read_log as read_log
    from socialtom.society.model import Person as Person
    from socialtom.society.model import Society as Society
    from socialtom.studies.networks.recovery import score_observers as score_observers
    from socialtom.studies.scenarios.reading import bundled_studies as bundled_studies
    from socialtom.theory.encounter import Encounter as Encounter
    from socialtom.theory.parameter import Parameter as Parameter
    from socialtom.theory.posterior import Posterior as Posterior
    from socialtom.theory.utility import Utility as Utility
    from socialtom.worlds.truth import Truth as Truth
    from socialtom.worlds.world import World as World
    from socialtom.worlds.world_file import bundled_worlds as bundled_worlds
    from socialtom.worlds.world_file import load_world as load_world

__version__ = "0.3.0"

_HOMES = {
    "Check": "inference.contest.report",
    "Course": "inference.result",
    "Encounter": "theory.encounter",
    "Inference": "inference.result",
    "InferenceWarning": "errors",
    "InputError": "errors",
    "Log": "logs.log",
    "Model": "inference.model",
    "MotionResult": "jobs.motion",
    "Parameter": "theory.parameter",
    "Person": "society.model",
    "Posterior": "theory.posterior",
    "Prediction": "jobs.predict",
    "Result": "jobs.run",
    "Review": "inference.review.result",
    "Run": "jobs.runs",
    "Society": "society.model",
    "SweepResult": "jobs.sweep",
    "Truth": "worlds.truth",
    "Utility": "theory.utility",
    "World": "worlds.world",
    "bundled_games": "logs.game_file",
    "bundled_studies": "studies.scenarios.reading",
    "bundled_worlds": "worlds.world_file",
    "check": "jobs.check",
    "collect": "jobs.collect",
    "design": "jobs.design",
    "experiment": "files.script",
    "infer": "jobs.infer",
    "load_world": "worlds.world_file",
    "motion": "jobs.motion",
    "open_fit": "jobs.fits",
    "open_run": "jobs.runs",
    "predict": "jobs.predict",
    "read_log": "logs.reading",
    "review": "jobs.review",
    "run": "jobs.run",
    "score_observers": "studies.networks.recovery",
    "serve_app": "app.server",
    "simulate": "jobs.simulate",
    "social_relations": "inference.relations.model",
    "study": "jobs.study",
    "sweep": "jobs.sweep",
    "train_cues": "jobs.cues",
}
_PARTS = ("beliefs", "clips", "preferences", "scenes", "studies", "views")

__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _PARTS:
        return import_module(f"socialtom.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'socialtom' has no attribute '{name}'")
    return getattr(import_module(f"socialtom.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, *_PARTS, "__version__"]
