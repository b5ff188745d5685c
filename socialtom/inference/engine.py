"""What every engine offers: a `Model` set up for a log, which it fits and concludes from."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace

from socialtom.inference.blocks import Map, Survey
from socialtom.inference.excerpt import Excerpt
from socialtom.inference.fit import Fit
from socialtom.inference.likelihood import Candidates
from socialtom.inference.model import Model
from socialtom.inference.result import Inference
from socialtom.logs.log import Log


@dataclass(frozen=True)
class Engine(ABC):
    model: Model  # settled
    candidates: Candidates

    @property
    def name(self) -> str:
        """That of its observer."""
        return str(self.model.observer)

    def columns(self, log: Log) -> list[str]:
        """The extra columns of `log` that it reads."""
        return []

    def admit(self, survey: Survey) -> None:
        """Refuse a log that is past a limit."""
        self.candidates.reputation.check_plans(survey.most_options)

    @abstractmethod
    def fit(self, excerpt: Excerpt, brief: bool = False, map: Map = map) -> Fit:
        """The posterior given choices that are in memory. A `brief` one is only to forecast by."""

    @abstractmethod
    def read(self, survey: Survey, map: Map = map) -> Inference:
        """The marginals and verdicts of a whole log. `map` spreads the work."""

    def observe(self, log: Log, map: Map = map) -> Inference:
        """The same, of another log."""
        return replace(self.read(Survey.of(log), map), model=self.model)
