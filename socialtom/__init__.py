"""Multi-agent social simulation with theory of mind, and observers who invert it.

Names are imported when first used, so that the command starts at once and inference needs no Mesa.
"""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

_HOMES = {
    "Check": "studies.fit",
    "Course": "inference.result",
    "Inference": "inference.result",
    "InferenceWarning": "errors",
    "InputError": "errors",
    "Log": "logs.log",
    "Person": "society.model",
    "Result": "jobs.run",
    "Run": "jobs.runs",
    "Society": "society.model",
    "SweepResult": "jobs.sweep",
    "Truth": "worlds.truth",
    "World": "worlds.world",
    "bundled_worlds": "worlds.world_file",
    "check": "jobs.check",
    "experiment": "files.script",
    "infer": "jobs.infer",
    "load_world": "worlds.world_file",
    "open_run": "jobs.runs",
    "run": "jobs.run",
    "score_observers": "studies.recovery",
    "serve_app": "app.server",
    "simulate": "jobs.simulate",
    "study": "jobs.study",
    "sweep": "jobs.sweep",
    "train_cues": "jobs.observers",
}
_PARTS = ("beliefs", "preferences", "scenes", "studies", "views")

__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _PARTS:
        return import_module(f"socialtom.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'socialtom' has no attribute '{name}'")
    return getattr(import_module(f"socialtom.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, *_PARTS, "__version__"]
