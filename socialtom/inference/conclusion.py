"""The one way from an observer's marginals to its `Inference`, with what they leave open."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from socialtom.arrays import Floats
from socialtom.inference.findings import EDGE_COLUMNS
from socialtom.inference.limits import (
    contradictions,
    limits_of,
    limits_of_envy,
    limits_of_noise,
    misread_as_noise,
)
from socialtom.inference.mixing import Mixing
from socialtom.inference.model import Sampling
from socialtom.inference.result import Inference
from socialtom.logs.log import Log


@dataclass(frozen=True, kw_only=True)
class Conclusion:
    """What an observer found in a whole log. Agents have their names."""

    ties: pd.DataFrame  # see `tie_table`
    agents: pd.DataFrame
    estimates: pd.DataFrame
    grid: Floats
    posterior: Floats  # of each tie's rho, on that
    settings: Mapping[str, Any]
    watched: bool
    knows_beta: bool = True  # or has its own word on what the choices cannot tell from beta
    random: Sequence[str] = ()  # the actors whose choices it takes for noise
    envious: bool = False  # whether the utility minds unequal payoffs
    mixing: Mixing | None = None
    sampling: Sampling = field(default_factory=Sampling)
    limits: Sequence[str] = ()
    warnings: Sequence[str] = ()
    misfit: Sequence[str] = ()

    def inference(
        self, observer: str, log: Log, again: Callable[[Log], Inference], **more: Any
    ) -> Inference:
        """`more` are other fields of `Inference`."""
        ties, limits = self.ties, []
        misfit: list[str] = []
        if ties["rho_mean"].notna().any():
            limits += limits_of(ties, self.watched, self.knows_beta)
            limits += limits_of_noise(ties, self.random, len(self.agents))
            misfit += misread_as_noise(ties, self.random)
        if self.envious:
            limits += limits_of_envy(ties)
        else:
            misfit += contradictions(ties)
        openings = {key: bool(ties[key].any()) for key in ("could_help", "could_hinder")}
        settings, warnings = {"watched": self.watched, **self.settings, **openings}, []
        if self.mixing is not None:
            settings |= self.mixing.record() | self.sampling.model_dump(include={"effort", "seed"})
            warnings += self.mixing.warnings(self.sampling.effort)
        return Inference(
            observer,
            log,
            self.grid,
            self.posterior,
            ties[[*EDGE_COLUMNS, *ties.columns.intersection(["weight", "r_hat", "ess"])]],
            self.agents,
            (*warnings, *self.warnings),
            settings,
            again,
            estimates=self.estimates,
            limits=(*limits, *self.limits),
            misfit=(*misfit, *self.misfit),
            mixing=self.mixing,
            **more,
        )
