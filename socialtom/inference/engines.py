"""Which engine fits a model."""

from socialtom.inference.blocks import Survey
from socialtom.inference.deep.engine import DeepEngine
from socialtom.inference.default_grids import candidates_for
from socialtom.inference.engine import Engine
from socialtom.inference.general.engine import UtilityEngine
from socialtom.inference.grids.engine import GridEngine
from socialtom.inference.model import Model
from socialtom.inference.result import Inference
from socialtom.inference.tracking.engine import TrackingEngine
from socialtom.inference.tracking.utility_engine import UtilityTrackingEngine
from socialtom.logs.log import Log


def engine_for(model: Model, survey: Survey) -> Engine:
    """What does not combine is refused here, before any work."""
    log = survey.log
    model = model.settled(log)
    model.require_support(log, survey.witnessed)
    candidates, tracks = candidates_for(model, survey), model.observer == "tracking"
    if not model.is_on_grids(log):
        return (UtilityTrackingEngine if tracks else UtilityEngine).of(model, candidates, survey)
    if tracks:
        return TrackingEngine(model, candidates)
    if model.depth != 1:
        return DeepEngine(model, candidates)
    return GridEngine(model, candidates)


def observe_by(model: Model, log: Log) -> Inference:
    """What a model that is settled makes of a log."""
    return engine_for(model, Survey.of(log)).observe(log)
