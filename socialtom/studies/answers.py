"""What each observer would answer in a study: every measure of every scenario, step by step."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from socialtom.arrays import Floats
from socialtom.errors import located
from socialtom.scenes.compiling import tabulate
from socialtom.scenes.counterfactuals import counterfactual
from socialtom.scenes.cues import CueObserver, all_cues, motion_cues, route_cue
from socialtom.scenes.goals import weigh
from socialtom.scenes.hypotheses import Hypotheses
from socialtom.scenes.playing import play
from socialtom.scenes.posterior import GoalPosterior
from socialtom.scenes.trajectory import Trajectory
from socialtom.studies.design import PARTNER_GOAL, TYPES_OF_MIND, Design, Scenario, type_of_mind
from socialtom.theory.choice import draw, normalise

BASELINES = {"cues": motion_cues, "route": route_cue, "all_cues": all_cues}


@dataclass(frozen=True, eq=False)
class Answers:
    """One observer's view of one scenario, by step."""

    goals: pd.DataFrame  # the chance of each goal of the actor
    measures: pd.DataFrame  # each measure that it can predict, on the scale of the ratings


def inverse_planning(
    design: Design, settings: Sequence[Mapping[str, Any]]
) -> list[dict[str, Answers]]:
    """For each setting, the answers in each scenario."""
    # A scenario at a time, so that its states are searched once whatever the cache can hold.
    by_scenario = {s.name: _invert(design, s, settings) for s in design.file.scenarios}
    return [{name: own[k] for name, own in by_scenario.items()} for k in range(len(settings))]


def _invert(
    design: Design, scenario: Scenario, settings: Sequence[Mapping[str, Any]]
) -> list[Answers]:
    # Settings that differ only in the actor's beta share their planning.
    alike: dict[str, list[int]] = {}
    for k, setting in enumerate(settings):
        alike.setdefault(repr({**setting, "observer.beta": None}), []).append(k)
    asked = {measure.asks for measure in design.measures.values()}
    answers = {}
    for indices in alike.values():
        seen = design.trajectory(scenario, settings[indices[0]])
        considered = [design.hypotheses(settings[k]) for k in indices]
        with located(design.place(scenario.name)):
            evidence, alone = weigh(seen, considered[0]), None
            if "counterfactual" in asked:
                alone = np.array(
                    [counterfactual(seen, partner_goal=g) for g in evidence.partner_goals]
                )
            for k, hypotheses in zip(indices, considered, strict=True):
                posterior = evidence.posterior(hypotheses.beta)
                goals = posterior.goal
                answers[k] = Answers(
                    goals, _scaled(design, _quantities(posterior, alone), hypotheses)
                )
    return [answers[k] for k in range(len(settings))]


def _quantities(posterior: GoalPosterior, alone: Floats | None) -> pd.DataFrame:
    cost, wanted = posterior.cost, posterior.partner_goal
    types = (posterior.marginal(k).rename(columns=partial(type_of_mind, k)) for k in TYPES_OF_MIND)
    table = pd.concat([posterior.goal, wanted.add_prefix(PARTNER_GOAL), *types], axis=1).assign(
        intention=posterior.intention, rho=posterior.rho_mean, cost=cost @ cost.columns.to_numpy()
    )
    return table if alone is None else table.assign(counterfactual=wanted @ alone)


def scales(design: Design) -> dict[str, tuple[float, float]]:
    """The ends of each measure's scale: by default, those of the quantity that it asks about."""
    hypotheses = design.hypotheses({})
    return {name: m.scale or _ends(m.asks, hypotheses) for name, m in design.measures.items()}


def _ends(asks: str | None, hypotheses: Hypotheses) -> tuple[float, float]:
    """A probability runs from 0 to 1, and rho about 0, so that indifference is mid-scale."""
    if asks == "rho":
        most = max(map(abs, hypotheses.rho), default=0.0) or 1.0
        return -most, most
    varies = asks == "cost" and len(hypotheses.cost) > 1
    return (hypotheses.cost[0], hypotheses.cost[-1]) if varies else (0.0, 1.0)


def _scaled(design: Design, quantities: pd.DataFrame, hypotheses: Hypotheses) -> pd.DataFrame:
    """The measures on their scales. A goal that a scenario does not offer has no chance."""
    columns = {}
    for name, measure in design.measures.items():
        values = quantities.get(measure.asks, 0.0)
        if measure.scale is not None:
            (least, most), (low, high) = _ends(measure.asks, hypotheses), measure.scale
            values = low + (high - low) * (values - least) / (most - least)
        columns[name] = values
    return pd.DataFrame(columns, index=quantities.index)


def simulated_cues(design: Design) -> dict[str, dict[str, Answers]]:
    """For each baseline, its answers after training on episodes simulated in the same scenes.

    The simulated actors are drawn from the observer's prior, so the cues learn from the same
    assumptions that inverse planning inverts. They never see the study's own moves.
    """
    hypotheses, rng = design.hypotheses({}), np.random.default_rng(design.file.seed)
    each = -(-design.file.scoring.simulations // len(design.trajectories))
    episodes, goals, offered = [], [], {}
    for name, seen in design.trajectories.items():
        with located(design.place(name)):
            prior = weigh(Trajectory(seen.game, seen.states[:1]), hypotheses).posterior(
                hypotheses.beta
            )
            offered[name] = prior.goal.columns
            for goal, episode in _simulate(seen, prior, hypotheses, each, rng):
                goals.append(goal)
                episodes.append(episode)
    covered = [
        name
        for name, measure in design.measures.items()
        if measure.asks in ("intention", "help", "hinder", *goals)
    ]
    answers: dict[str, dict[str, Answers]] = {}
    for model, cues in BASELINES.items() if covered and episodes else ():
        observer = CueObserver.train(episodes, goals, cues)
        for name, seen in design.trajectories.items():
            chances = observer.goal(seen).reindex(columns=offered[name], fill_value=0.0) + 1e-12
            chances = chances.div(chances.sum(axis=1), axis=0)
            intention = (1 + chances.get("help", 0) - chances.get("hinder", 0)) / 2
            measures = _scaled(design, chances.assign(intention=intention), hypotheses)
            answers.setdefault(model, {})[name] = Answers(chances, measures[covered])
    return answers


def _simulate(
    seen: Trajectory,
    prior: GoalPosterior,
    hypotheses: Hypotheses,
    count: int,
    rng: np.random.Generator,
) -> Iterable[tuple[str, Trajectory]]:
    # A partner cannot be played towards a goal on which it starts.
    log_prior = normalise(
        np.where(tabulate(seen.game).over[:, :1], -np.inf, prior.log_prob[0]), axis=None
    )
    for _ in range(count if np.isfinite(log_prior).any() else 0):
        wanted, index = divmod(draw(log_prior.ravel(), rng), log_prior.shape[1])
        motive = prior.motives.iloc[index].to_dict()
        goal = motive.pop("goal")
        episode = play(
            seen.game,
            goal=goal if goal in seen.scene.object_cells else None,
            partner_goal=prior.partner_goals[wanted],
            witness=hypotheses.witness,
            steps=seen.n_steps,
            seed=rng,
            **motive,
        )
        yield goal, episode


def at_probes(design: Design, tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """A row for each item, from each scenario's table by step. What a scenario lacks is 0."""
    rows = [tables[item.scenario].iloc[item.probe] for item in design.items]
    return pd.DataFrame(rows, index=[item.name for item in design.items]).fillna(0.0)
