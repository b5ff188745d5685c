"""A fit on grids is kept as the prior that it learned. The rest is a sum over its log."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd

from socialtom.inference.blocks import Survey
from socialtom.inference.excerpt import Excerpt
from socialtom.inference.fit import Draws
from socialtom.inference.grids.fit import GridFit, WholeLogFit
from socialtom.inference.likelihood import Candidates
from socialtom.inference.model import Model
from socialtom.inference.people import People
from socialtom.inference.portable.portable import Portable, named_pairs
from socialtom.inference.result import Inference
from socialtom.inference.tracking.engine import WholeLogTracks


class PortableGrids(Portable[WholeLogFit]):
    kind = "grids"

    @property
    def cells(self) -> int:
        return self.fit.cells

    @property
    def candidates(self) -> Candidates:
        return self.fit.candidates

    def state(self) -> dict[str, Any]:
        fit, left_out = self.fit, self.fit.prior.left_out
        return {
            "candidates": fit.candidates,
            "prior": fit.prior.for_others(),
            "first": fit.first,
            "cells": fit.cells,
            "learned_from": np.array(list(left_out), np.int64),
            "left_out": np.array(list(left_out.values())),
        }

    @classmethod
    def restored(cls, state: Mapping[str, Any], model: Model, found: Inference) -> Self:
        left_out = dict(zip(state["learned_from"].tolist(), state["left_out"], strict=True))
        prior, survey = replace(state["prior"], left_out=left_out), Survey.of(found.log)
        fit = WholeLogFit(survey, state["candidates"], prior, state["first"], state["cells"])
        return cls(fit, model)

    def readers(self, found: Inference) -> dict[str, Any]:
        numbers = pd.Index(found.log.agents).get_indexer(pd.Index(found.agents["agent"]))
        return self.fit.for_inference(found.rho, found.agents.assign(agent=numbers))

    def people(self, excerpt: Excerpt, n: int, rng: np.random.Generator) -> People:
        """Of pairs that are in the log, which is read a block at a time."""
        fit, wanted = self.fit, named_pairs(excerpt.log.agents, excerpt.decisions.pairs)
        values = {name: np.zeros((n, len(wanted))) for name in ("beta", "theta", "rho")}
        for made in fit.survey.blocks(fit.n_blocks, fit.candidates.grids):
            even = (rng.random((n, len(each))) for each in (made.actors, made.pairs))
            place = wanted.get_indexer(named_pairs(fit.survey.log.agents, made.pairs))
            for name, drawn in fit.weigh(made).whole_minds(fit.prior, *even).items():
                values[name][:, place[place >= 0]] = drawn[:, place >= 0]
        return People.of_linear(excerpt, fit.candidates, values)

    def forecaster(self, excerpt: Excerpt, n: int, whole: bool) -> Draws:
        fit, number = self.fit, {name: k for k, name in enumerate(excerpt.log.agents)}
        named = {fit.survey.log.agents[k]: kinds for k, kinds in fit.prior.left_out.items()}
        left_out = {number[name]: named[name] for name in named.keys() & number.keys()}
        part = GridFit(excerpt, fit.weigh(excerpt.decisions), replace(fit.prior, left_out=left_out))
        return part.whole_draws(n) if whole else part.draws(n)


class PortableTracks(PortableGrids):
    kind = "tracks"
    fit: WholeLogTracks

    def state(self) -> dict[str, Any]:
        return {"tracker": self.fit.tracker}

    @classmethod
    def restored(cls, state: Mapping[str, Any], model: Model, found: Inference) -> Self:
        return cls(WholeLogTracks.of(Survey.of(found.log), state["tracker"]), model)
