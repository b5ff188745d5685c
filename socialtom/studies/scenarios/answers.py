"""What each observer would answer in a study: every measure of every scenario, step by step."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from socialtom.arrays import Floats
from socialtom.errors import InputError, located
from socialtom.progress import Progress
from socialtom.scenes.characters import Characters, carry_over
from socialtom.scenes.counterfactuals import counterfactual
from socialtom.scenes.cues import CueObserver, all_cues, motion_cues, route_cue
from socialtom.scenes.envelope import for_simulation
from socialtom.scenes.goals import GoalEvidence, PairEvidence, weigh
from socialtom.scenes.hypotheses import MIND_KEYS, Hypotheses
from socialtom.scenes.playing import play
from socialtom.scenes.posterior import GoalPosterior
from socialtom.scenes.steps import is_possible, n_possible
from socialtom.scenes.trajectory import Trajectory
from socialtom.studies.scenarios.casts import PREFER, SECOND, by_role, compared
from socialtom.studies.scenarios.observer import StudyObserver, mixed, tempered
from socialtom.studies.scenarios.study_file import (
    CUE_MODELS,
    PARTNER_GOAL,
    TYPES_OF_MIND,
    Scenario,
    Study,
    ends_of,
    type_of_mind,
)
from socialtom.theory.choice import draw, normalise

BASELINES = dict(zip(CUE_MODELS, (motion_cues, route_cue, all_cues), strict=True))
_AFTER_PLANNING = {"observer.beta": None, "observer.evidence": None}
_Reading = tuple[GoalPosterior, Mapping[str, Floats]]  # of one scenario, with its counterfactuals


@dataclass(frozen=True, eq=False)
class Answers:
    """One observer's view of one scenario, by step."""

    goals: pd.DataFrame  # the chance of each goal of the actor
    measures: pd.DataFrame  # each measure that it can predict, on the scale of the ratings
    log_evidence: Floats | None = None  # the log chance of the moves so far, if it plans


def inverse_planning(
    study: Study, settings: Sequence[Mapping[str, Any]]
) -> list[dict[str, Answers]]:
    """For each setting, the answers in each scenario."""
    observers = [study.observer(setting) for setting in settings]
    # A scenario at a time, so that its states are searched once whatever the cache can hold.
    answers: list[dict[str, Answers]] = [{} for _ in settings]
    kept: list[list[_Reading]] = [[] for _ in settings]
    for scenario in study.file.scenarios:
        for k, reading in _invert(study, scenario, settings, observers):
            if study.casts:
                kept[k].append(reading)
            else:
                answers[k][scenario.name] = _answer(study, *reading, observers[k])
    casts = [scenario.characters for scenario in study.file.scenarios]
    for k, readings in enumerate(kept if study.casts else ()):
        with located(study.source):
            characters = carry_over([posterior for posterior, _ in readings], casts)
        for index, name in enumerate(study.trajectories):
            reading = characters.episodes[index], readings[index][1]
            answers[k][name] = _answer(study, *reading, observers[k], characters, index)
    return answers


def _answer(
    study: Study,
    posterior: GoalPosterior,
    alone: Mapping[str, Floats],
    hypotheses: Hypotheses,
    characters: Characters | None = None,
    episode: int = 0,
) -> Answers:
    goals, values = posterior.goal, {}
    for name, measure in study.measures.items():
        if characters and (names := compared(str(measure.asks))):
            values[name] = characters.preference(names[0], names[1], episode)
        else:
            values[name] = _quantity(posterior, goals, str(measure.asks), alone.get(name))
    measures = _scaled(study, values, goals.index, hypotheses)
    return Answers(goals, measures, posterior.log_evidence_by_step)


def _invert(
    study: Study,
    scenario: Scenario,
    settings: Sequence[Mapping[str, Any]],
    observers: Sequence[StudyObserver],
) -> Iterator[tuple[int, _Reading]]:
    alike: dict[str, list[int]] = {}  # settings that share their planning
    for k, setting in enumerate(settings):
        alike.setdefault(repr({**setting, **_AFTER_PLANNING}), []).append(k)
    for indices in alike.values():
        first = observers[indices[0]]
        scenes = first.scenes(settings[indices[0]])
        versions = [study.trajectory(scenario, scene) for scene in scenes]
        with located(study.place(scenario.name)):
            evidence = _weighed(versions, first)
            alone = {
                name: _alone([study.trajectory(scenario, scene, name) for scene in scenes])
                for name, measure in study.measures.items()
                if measure.asks == "counterfactual"
            }
            ideal: dict[tuple[float, ...], GoalPosterior] = {}
            for k in indices:
                if (beta := observers[k].beta) not in ideal:
                    ideal[beta] = mixed([each.posterior(beta) for each in evidence])
                yield k, (tempered(ideal[beta], observers[k].evidence), alone)


def _weighed(
    versions: Sequence[Trajectory], hypotheses: Hypotheses
) -> list[GoalEvidence | PairEvidence]:
    """The evidence in each version of a scene, for as long as its rules allow the moves."""
    if len(versions) == 1:
        return [weigh(versions[0], hypotheses)]
    allowed = [seen.states[: n_possible(seen.scene, seen.states)] for seen in versions]
    if (longest := max(map(len, allowed))) < len(versions[0].states):
        raise InputError(f"step {longest}: no scene of observer.scene allows it.")
    return [
        weigh(Trajectory(seen.game, states), hypotheses)
        for seen, states in zip(versions, allowed, strict=True)
        if states
    ]


def _alone(versions: Sequence[Trajectory]) -> Floats:
    """`(n_partner_goals,)`: the partner's chance without the actor, averaged over the scenes."""
    possible = [seen for seen in versions if is_possible(seen.scene, seen.states)] or versions
    goals = versions[0].scene.partner_goals
    return np.mean([[counterfactual(s, partner_goal=g) for g in goals] for s in possible], axis=0)


def _quantity(posterior: GoalPosterior, goals: pd.DataFrame, asks: str, alone: Any) -> Any:
    """What a measure asks, by step. A goal that a scenario does not offer has no chance."""
    key = asks.partition(":")[0]
    if asks == "intention":
        return posterior.intention
    if asks == "rho":
        return posterior.rho_mean
    if asks == "cost":
        return posterior.cost @ posterior.cost.columns.to_numpy()
    if asks == "counterfactual":
        return posterior.partner_goal @ alone
    if asks in goals:
        return goals[asks]
    if "second_rho" in posterior.motives and asks == PREFER:
        return posterior.preference
    if "second_rho" in posterior.motives and asks.startswith(SECOND):
        return _quantity(posterior.second, posterior.second.goal, asks.removeprefix(SECOND), None)
    if key in TYPES_OF_MIND and key != asks:
        return posterior.marginal(key).rename(columns=partial(type_of_mind, key)).get(asks, 0.0)
    return posterior.partner_goal.add_prefix(PARTNER_GOAL).get(asks, 0.0)


def _scaled(
    study: Study, values: Mapping[str, Any], steps: pd.Index, hypotheses: Hypotheses
) -> pd.DataFrame:
    """The measures of `values`, on their scales."""
    columns = {}
    for name, given in values.items():
        measure, column = study.measures[name], np.broadcast_to(given, len(steps))
        if measure.scale is not None:
            (least, most), (low, high) = ends_of(measure.asks, hypotheses), measure.scale
            column = low + (high - low) * (column - least) / (most - least)
        columns[name] = column
    return pd.DataFrame(columns, index=steps)


def simulated_cues(
    study: Study, models: Iterable[str] = CUE_MODELS, trained_in: Study | None = None
) -> dict[str, dict[str, Answers]]:
    """For each baseline, its answers after training on episodes simulated in the same scenes.

    The simulated actors are drawn from the observer's prior, so the cues learn from the same
    assumptions that inverse planning inverts. They never see the study's own moves. They are
    trained as they would be for another study if that is given.
    """
    training = trained_in or study
    hypotheses, rng = study.observer({}), np.random.default_rng(study.file.seed)
    each = -(-training.file.scoring.simulations // len(training.trajectories))
    goals: list[str] = []
    episodes: list[Trajectory] = []
    for name, seen in training.trajectories.items():
        with located(training.place(name)):
            for own, episode in from_prior(seen, hypotheses, seen.n_steps, each, rng):
                goals += own
                episodes += by_role(episode).values()
    covered = {
        name: str(measure.asks)
        for name, measure in study.measures.items()
        if str(measure.asks).removeprefix(SECOND) in ("intention", "help", "hinder", PREFER, *goals)
    }
    if not (covered and episodes):
        return {}
    observers = {model: CueObserver.train(episodes, goals, BASELINES[model]) for model in models}
    answers: dict[str, dict[str, Answers]] = {model: {} for model in observers}
    for name, seen in study.trajectories.items():
        views = by_role(seen)
        offered = {role: hypotheses.goals(view.scene.actor_goals) for role, view in views.items()}
        for model, observer in observers.items():
            judged = {role: _judged(observer, view, offered[role]) for role, view in views.items()}
            first = table = judged["actor"]
            if "second" in judged:
                table = table.join(judged["second"].add_prefix(SECOND))
                table[PREFER] = (1 + first.intention - judged["second"].intention) / 2
            values = {measure: table.get(asks, 0.0) for measure, asks in covered.items()}
            measures = _scaled(study, values, table.index, hypotheses)
            answers[model][name] = Answers(first[offered["actor"]], measures)
    return answers


def _judged(observer: CueObserver, seen: Trajectory, offered: list[str]) -> pd.DataFrame:
    """By step, the chance of each goal on offer, and the intention."""
    chances = observer.goal(seen).reindex(columns=offered, fill_value=0.0) + 1e-12
    chances = chances.div(chances.sum(axis=1), axis=0)
    return chances.assign(intention=(1 + chances.get("help", 0) - chances.get("hinder", 0)) / 2)


def from_prior(
    seen: Trajectory, hypotheses: Hypotheses, steps: int, count: int, rng: np.random.Generator
) -> Iterable[tuple[list[str], Trajectory]]:
    """Episodes in the scene of `seen`, and their actors' goals, drawn from the observer's prior."""
    if not count:
        return
    scene, game = seen.scene, for_simulation(seen.scene, seen.states[0])
    prior = weigh(Trajectory(game, seen.states[:1]), hypotheses).posterior(hypotheses.beta)
    # A partner cannot be played towards a goal on which it starts.
    start, ends = seen.frames[0].partner, scene.partner.reach is None
    over = [[ends and start in scene.goal_cells(goal)] for goal in prior.partner_goals]
    log_prior = normalise(np.where(over, -np.inf, prior.log_prob[0]), axis=None)
    tables = [prior.motives, *([prior.second.motives] if scene.has_second else [])]
    tables = [table.filter(regex="^(?!second_)") for table in tables]
    with Progress("simulating episodes", count, "episode") as progress:
        for _ in range(count if np.isfinite(log_prior).any() else 0):
            wanted, index = divmod(draw(log_prior.ravel(), rng), log_prior.shape[1])
            first, *others = motives = [table.iloc[index].to_dict() for table in tables]
            goals = [motive["goal"] for motive in motives]
            for motive in motives:
                motive["goal"] = motive["goal"] if motive["goal"] in scene.object_cells else None
            for other in others:
                first["second"] = {key: other[key] for key in other.keys() - {"theta", *MIND_KEYS}}
            given = {"partner_goal": prior.partner_goals[wanted], "witness": hypotheses.witness}
            episode = play(game, steps=steps, seed=rng, **given, **first)
            yield goals, Trajectory(scene, episode.states, episode.actions)
            progress.advance()


def probed(study: Study, view: Mapping[str, Answers]) -> dict[str, Floats]:
    """An observer's prediction of each item that is asked, by measure."""
    covered = next(iter(view.values())).measures.columns
    tables = {name: own.measures.to_numpy() for name, own in view.items()}
    return {
        measure: np.array([tables[item.scenario][item.probe, k] for item in study.asked[measure]])
        for k, measure in enumerate(covered)
    }
