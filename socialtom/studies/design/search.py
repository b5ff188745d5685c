"""Searching maps and moves for the scenarios that tell two models apart.

The candidates are episodes that are simulated from the observer's own prior, on variations of the
study's maps, and cut at each length. The least plausible are dropped, and `selection` chooses among
the rest.
"""

import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from socialtom.arrays import Bools, Floats, Ints
from socialtom.errors import InputError, located
from socialtom.files.settings import check
from socialtom.games.joint import ACTOR
from socialtom.scenes.steps import is_possible
from socialtom.scenes.trajectory import Trajectory
from socialtom.studies.design import layouts
from socialtom.studies.design.rating_power import Contrast
from socialtom.studies.design.selection import CandidatePool
from socialtom.studies.raters.tables import Item
from socialtom.studies.scenarios import answers
from socialtom.studies.scenarios.rating_models import cue_tables
from socialtom.studies.scenarios.study_file import (
    Scenario,
    Study,
    StudyFile,
    checked_study,
    observer_of,
    planners_of,
    scene_of,
)
from socialtom.studies.scoring.models import MAIN_MODEL
from socialtom.studies.scoring.statistics import FEWEST_GROUPS, pearson

_TRIES = 200  # at each map
_RESTARTS = 4
_MOST_STILL = 1 / 6  # of the scenarios
# Against the cues, up to this many further batches of episodes are tried while |r| is above that.
_BATCHES, _LOW_ENOUGH = 4, 0.2
_FINAL_PRICE = 20.0

Counted = Callable[[Sequence[Any]], Iterable[Any]]  # shows progress through the maps


def search(
    given: Mapping[str, Any], source: str, counted: Counted = iter
) -> tuple[list[dict[str, Any]], int]:
    """The `[[scenarios]]` that `[design]` asks for, and the number of candidates weighed."""
    found = _Episodes(given, source)
    settings = found.file.design
    for index in counted(range(len(found.layouts))):
        found.add(index)
    if not found.studies:
        raise InputError(
            f"{source}: design: in no episode did the partner move and play last "
            f"{settings.rounds[0]} rounds. Lower design.rounds, or give the partner further to go."
        )
    table = found.table
    least = table.plausibility[table.is_new].quantile(1 - settings.plausible)
    chooser = _Chooser(table, least, settings.scenarios, source)
    longest = table.groupby("on_map").steps.idxmax()
    chosen = chooser.best(found.pool(longest), found.rng)

    # `study` trains the cues in the chosen scenes, on episodes of the chosen lengths. So the moves
    # are chosen once more, against those very cues, with each place's map and length held fixed.
    for batch in range(1 + _BATCHES if found.contrast.is_cues else 0):
        for index in found.table.on_map[chosen].unique() if batch else ():
            found.add(index, 2 * settings.episodes)
        pool = replace(found.pool(chosen), price=_FINAL_PRICE)
        chosen = pool.improved(chosen, _Chooser(found.table, least, len(chosen), source).in_place)
        if abs(pearson(pool.main[chosen], pool.rival[chosen])) < _LOW_ENOUGH:
            break
    return found.written(chosen), int(found.table.is_new.sum())


def _layouts(file: StudyFile, source: str, rng: np.random.Generator) -> list[Scenario]:
    """The study's own maps, and then variations on each in turn."""
    own = [s.model_copy(update={"map": s.map or s.scene.get("map")}) for s in file.scenarios]
    first = file.scene.get("map") or layouts.starting_map(file.scene.get("objects") or "S")
    found: dict[str, Scenario] = {}
    for layout in own or [Scenario(name="design")]:
        layout = layout.model_copy(update={"map": layout.map or first})
        scene = scene_of(file, layout, {}, source)
        with located(f"{source}: design.search"):
            if scene.has_second or layout.characters:
                raise InputError(
                    "the search is for two movers without named characters. Set search = false "
                    "to find the power of your own scenarios."
                )
            Trajectory.from_moves(scene)  # refuses a map with several starts
        found.setdefault(scene.model_dump_json(), layout)
    templates = list(found.values())
    for attempt in range(_TRIES * file.design.maps):
        if len(found) >= file.design.maps or not file.design.vary_maps:
            break
        template = templates[attempt % len(templates)]
        layout = template.model_copy(update={"map": layouts.varied(str(template.map), rng)})
        try:
            scene = scene_of(file, layout, {}, source)
        except InputError:  # a piece that is listed by its cell now stands in a wall
            continue
        if layouts.is_playable(scene):
            found.setdefault(scene.model_dump_json(), layout)
    return list(found.values())


def plausibility(items: Sequence[Item], view: Mapping[str, answers.Answers]) -> Floats:
    """For each item, the geometric mean of the chance that an observer gave to each next step."""
    so_far = [np.asarray(view[item.scenario].log_evidence)[item.probe] for item in items]
    return np.exp(np.divide(so_far, [max(item.probe, 1) for item in items]))


class _Episodes:
    """The candidates so far. Each batch is a study on one map, with a probe at every length."""

    def __init__(self, given: Mapping[str, Any], source: str) -> None:
        self.source, self.file = source, check(StudyFile, dict(given), source)
        self.contrast = Contrast.of(self.file, source)
        self.rng = np.random.default_rng([self.file.seed, 1])  # not the stream that trains the cues
        self.layouts = _layouts(self.file, source, self.rng)
        # The candidates need only the one measure and the one rival, and fit nothing.
        measure, rival = self.contrast.measure, self.contrast.rival
        self.shared = {k: given[k] for k in ("scene", "observer", "scoring", "seed") if k in given}
        self.shared["measures"] = {measure: {**given["measures"][measure], "scenarios": []}}
        self.shared["rivals"] = {k: v for k, v in self.file.rivals.items() if k == rival}
        planners = planners_of(self.file, source)
        self.rival_changes = planners.get(rival, {})
        names = [name for name in (MAIN_MODEL, rival) if name in planners]
        self.observers = [observer_of(self.file, planners[name], source) for name in names]
        self.studies: list[Study] = []
        self.tables: list[pd.DataFrame] = []

    @property
    def table(self) -> pd.DataFrame:
        """A row for each candidate, in the order in which they were added."""
        table = pd.concat(self.tables, ignore_index=True)
        return table.assign(is_new=~table.duplicated(["on_map", "states"]))

    def add(self, index: int, count: int | None = None) -> None:
        """Simulate episodes on one map, and find what the observers who plan make of them."""
        layout, scenarios = self.layouts[index], {}
        start = Trajectory.from_moves(scene_of(self.file, layout, {}, self.source))
        rival = scene_of(self.file, layout, self.rival_changes, self.source)  # its rules may differ
        turns = start.scene.turns_per_round
        fewest, most = (rounds * turns for rounds in self.file.design.rounds)
        with located(f"{self.source}: design: map {index + 1}"):
            for seen in self._simulated(start, most, count or self.file.design.episodes):
                lengths = range(fewest, seen.n_steps + 1, turns)
                if lengths and (rival == start.scene or is_possible(rival, seen.states)):
                    own = {"map": layout.map, "scene": layout.scene, **seen.moves}
                    scenarios[seen.states] = own | {"probes": [*lengths, seen.n_steps]}
        if not scenarios:
            return
        batch = f"candidate {len(self.studies) + 1}"
        named = [own | {"name": f"{batch}.{k}"} for k, own in enumerate(scenarios.values(), 1)]
        study = checked_study(self.shared | {"scenarios": named}, self.source)
        views = answers.inverse_planning(study, list(study.planners.values()))
        so_far = [study.trajectories[i.scenario].states[: i.probe + 1] for i in study.items]
        table = {
            "on_map": index,
            "episode": [item.scenario for item in study.items],
            "steps": [item.probe for item in study.items],
            "states": pd.Series(so_far),
            "main": self.contrast.unit(study, views[0]),
            "rival": self.contrast.unit(study, views[-1]),
            "plausibility": np.min([plausibility(study.items, view) for view in views], axis=0),
            "still": [len({state[ACTOR] for state in states}) == 1 for states in so_far],
        }
        self.studies.append(study)
        self.tables.append(pd.DataFrame(table))

    def _simulated(self, start: Trajectory, steps: int, count: int) -> Iterator[Trajectory]:
        """Episodes in which the partner moves. Each observer's prior gives its share."""
        share = -(-count // len(self.observers))
        for observer in self.observers:
            for _, seen in answers.from_prior(start, observer, steps, share, self.rng):
                if len({frame.partner for frame in seen.frames}) > 1:
                    yield seen

    def pool(self, trained_in: Iterable[int]) -> CandidatePool:
        """Both models' predictions. Cues are trained as for a study of some of the candidates."""
        table, contrast = self.table, self.contrast
        if not contrast.is_cues:
            return CandidatePool(table.main.to_numpy(), table.rival.to_numpy(), None)
        items = tuple(item for study in self.studies for item in study.items)
        seen = {name: own for study in self.studies for name, own in study.trajectories.items()}
        whole = replace(self.studies[0], trajectories=seen, asked={contrast.measure: items})
        rival = contrast.cue_predictions(whole, replace(whole, trajectories=self._cut(trained_in)))
        cues = cue_tables(whole, contrast.rival, [contrast.measure])[contrast.measure]
        return CandidatePool(table.main.to_numpy(), rival, cues)

    def _cut(self, rows: Iterable[int]) -> dict[str, Trajectory]:
        """Some candidates, each as far as its probe."""
        games = {k: seen.game for study in self.studies for k, seen in study.trajectories.items()}
        cut = self.table.loc[list(rows), ["episode", "states"]].to_numpy()
        return {episode: Trajectory(games[episode], states) for episode, states in cut}

    def written(self, chosen: Ints) -> list[dict[str, Any]]:
        """Some candidates as a study file has them. Those on one map are held out together."""
        maps, written = self.table.on_map[chosen], []
        on_maps = zip(self._cut(chosen).values(), maps, strict=True)
        for number, (seen, index) in enumerate(on_maps, 1):
            layout = self.layouts[index]
            scenario: dict[str, Any] = {"map": layout.map, **seen.moves}
            # With a checksum in its name, ratings of one design are not taken for another's.
            name = f"s{number:02}-{zlib.crc32(repr(scenario).encode()) % 16**4:04x}"
            scenario |= {"scene": layout.scene} if layout.scene else {}
            if (maps == index).sum() > 1 and maps.nunique() >= FEWEST_GROUPS:
                scenario["group"] = f"map {index + 1}"
            written.append({"name": name} | scenario)
        return written


class _Chooser:
    """Which candidates may stand together in a set of `size`."""

    def __init__(self, table: pd.DataFrame, least_plausible: float, size: int, source: str) -> None:
        self.usable = (table.is_new & (table.plausibility >= least_plausible)).to_numpy()
        self.on_map, self.steps, self.still = (
            table[k].to_numpy() for k in ("on_map", "steps", "still")
        )
        self.episode, self.size = pd.factorize(table.episode)[0], size
        counts = table[self.usable].groupby("on_map").episode.nunique()
        if counts.sum() < size:
            raise InputError(
                f"{source}: design: only {counts.sum()} distinct episodes were found for {size} "
                "scenarios. Raise design.maps, design.episodes or design.plausible."
            )
        # Scenarios are spread over the maps as evenly as their episodes allow.
        self.most = next(k for k in range(1, size + 1) if counts.clip(upper=k).sum() >= size)

    def allowed(self, chosen: Ints, place: int) -> Bools:
        others = np.delete(chosen, place)
        room = np.bincount(self.on_map[others], minlength=self.on_map.max() + 1) < self.most
        return self._preferring_movers(others, room[self.on_map])

    def in_place(self, chosen: Ints, place: int) -> Bools:
        now = chosen[place]
        alike = (self.on_map == self.on_map[now]) & (self.steps == self.steps[now])
        return self._preferring_movers(np.delete(chosen, place), alike)

    def _preferring_movers(self, others: Ints, among: Bools) -> Bools:
        """An actor who never moves is the most plausible of all, and would fill the study."""
        free = among & self.usable & ~np.isin(self.episode, self.episode[others])
        movers = free & (~self.still | (self.still[others].sum() < _MOST_STILL * self.size))
        return movers if movers.any() else free

    def best(self, pool: CandidatePool, rng: np.random.Generator) -> Ints:
        tried = np.array([pool.improved(self._drawn(rng), self.allowed) for _ in range(_RESTARTS)])
        return tried[pool.worth(tried).argmax()]

    def _drawn(self, rng: np.random.Generator) -> Ints:
        chosen = np.zeros(1, np.int64)  # the last place is the one to be filled
        for _ in range(self.size):
            chosen = np.insert(chosen, -1, rng.choice(np.flatnonzero(self.allowed(chosen, -1))))
        return chosen[:-1]
