"""Read helping and hindering from tracks in continuous space."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from socialtom import style
from socialtom.arrays import Floats
from socialtom.clips.clip import Arena, Clip
from socialtom.clips.clock import has_moved, paces
from socialtom.clips.cues import CueClassifier
from socialtom.clips.drawing import COLOURS, animate_clip, draw_clip, plot_clip
from socialtom.clips.minds import RELATIONSHIPS
from socialtom.clips.observer import ClipPosterior, infer_minds
from socialtom.clips.policy import Movers
from socialtom.clips.reading import clips_and_notes
from socialtom.clips.ties import MotionObserver, log_of, stretches
from socialtom.errors import InputError, one_of
from socialtom.files import settings
from socialtom.files.csv_output import write_tables
from socialtom.files.names import numbered_stem
from socialtom.files.output import MOTION_FILES, write_json
from socialtom.files.tables import ColumnMapping, Source, quoted
from socialtom.files.text import how_many
from socialtom.inference.result import Inference
from socialtom.inference.summaries import of_ties
from socialtom.jobs.results import results_folder, warn_of
from socialtom.progress import say

CLIPS_DRAWN = 60
CLIPS_LISTED = 10
_TABLES = ("relations", "cue_relations", "pairs", "goals", "frames", "edges")
_Reading = tuple[Clip, ClipPosterior]  # of one pair


@dataclass(frozen=True, eq=False, repr=False)
class MotionResult:
    """What `motion` found.

    Attributes
    ----------
    relations
        `clip, friendly, neutral, adversarial`: probabilities, by inverse planning, for each clip
        of two agents.
    cue_relations
        The same by the cue baseline, unless that was turned off.
    goals
        `clip, agent, goal, probability`, at each clip's end.
    frames
        `clip, frame, agent`; the agent's `rho`, the probabilities of `help` and `hinder`, and its
        likeliest `goal` with its `probability`; and the probabilities of the three relationships.
        If a clip has more than two agents, this and `goals` also name the `partner`.
    clips, posteriors
        Each `Clip`, and its `ClipPosterior`, by name. The pairs of a larger clip have their
        posteriors under `(clip, first, second)`.
    pairs
        `clip, first, second, friendly, neutral, adversarial`, for each two agents of every clip.
    inference
        The ties of agents who are named alike, pooled over the clips. `edges` is its table.

    Example
    -------
    >>> from socialtom import clips
    >>> tracks, arena = clips.clip_tables([clips.simulate_clip("a to ne", "b to sw")])
    >>> list(motion(tracks, arena, cues=False).goals.columns)
    ['clip', 'agent', 'goal', 'probability']
    """

    relations: pd.DataFrame
    cue_relations: pd.DataFrame | None
    goals: pd.DataFrame
    frames: pd.DataFrame
    clips: Mapping[str, Clip]
    posteriors: Mapping[str | tuple[str, ...], ClipPosterior]
    pairs: pd.DataFrame
    inference: Inference

    @property
    def edges(self) -> pd.DataFrame:
        """A row for each tie: the number of its clips, the posterior of rho, and the verdict."""
        return self.inference.edges

    def summary(self) -> str:
        """A few lines on what was found."""
        chances, count = self.pairs[list(RELATIONSHIPS)], len(self.pairs)
        likeliest, clips = chances.idxmax(axis=1), how_many(len(self.clips), "clip")
        counts = ", ".join(f"{(likeliest == name).sum():,} {name}" for name in RELATIONSHIPS)
        in_twos = count == len(self.clips)
        what = clips if in_twos else f"{count:,} pairs, in {clips}"
        lines = [f"The likeliest relationship {'in' if in_twos else 'of'} {what}: {counts}."]
        if unsure := (chances.max(axis=1) < 0.8).sum():
            lines.append(f"In {unsure:,} of them, its probability is below 0.8.")
        best = self.goals.drop_duplicates(self.goals.columns[:-2])  # of each agent of each pair
        wandering = self.goals["probability"][self.goals["goal"] == "wander"].to_numpy()
        if aimless := (wandering.reshape(-1, 2).min(axis=1) > 0.5).sum():
            about = "" if in_twos else " about the other, or about a place,"
            lines.append(f"In {aimless:,}, no goal{about} explains either agent's motion.")
        if self.cue_relations is not None:
            ours, theirs = (each.set_index("clip") for each in (self.relations, self.cue_relations))
            same = (ours.idxmax(axis=1) == theirs.idxmax(axis=1)).sum()
            lines.append(f"The cue baseline gives the same answer in {same:,} of {len(ours):,}.")
        if self.edges["n"].max() > 1:
            lines.append("Agents of one name are taken to be the same in every clip.")
            lines += of_ties("motion", self.edges, 0, 0)[1:]
        wants = list(
            map("; ".join, (best["agent"] + ": " + best["goal"]).to_numpy().reshape(-1, 2))
        )
        shown = self.pairs.round(2).assign(**{"likeliest goal of each": wants})
        if not in_twos:  # most of a group's pairs have nothing to do with each other
            shown = shown.sort_values("neutral", kind="stable")
        shown = shown.drop(columns=["first", "second"]).head(CLIPS_LISTED)
        lines += ["", shown.to_string(index=False)]
        if count > CLIPS_LISTED:
            lines.append(f"and {count - CLIPS_LISTED:,} more")
        return "\n".join(lines)

    def __repr__(self) -> str:
        return self.summary()


def motion(
    tracks: Source | Sequence[Source],
    arena: Source | Arena | None = None,
    out: str | Path | None = None,
    *,
    columns: ColumnMapping | None = None,
    confidence: float | None = None,
    movers: Movers | Mapping[str, Any] | None = None,
    cues: bool = True,
    draw: bool = True,
    animate: Sequence[str] = (),
    overwrite: bool = False,
    progress: bool = False,
) -> MotionResult:
    """Infer goals and relationships in clips of motion, and from those who helps or hinders whom.

    Parameters
    ----------
    tracks, arena, columns, confidence
        As for `clips.read_clips`.
    out
        A folder for the tables and pictures. By default, nothing is written.
    movers
        Changes to what the observer assumes, as in `{"beta": 2}`. See `clips.Movers`.
    cues
        Whether to run the cue baseline too. It takes some seconds to train, on simulated clips.
    draw
        Whether to write the report, the network, and clips.png with the first 60 clips.
    animate
        The names of clips to draw and animate beside their posteriors, in `out`.
    overwrite, progress
        Whether to replace earlier results, and to say what is being done.

    Returns
    -------
    MotionResult

    Example
    -------
    >>> from socialtom import clips
    >>> tracks, arena = clips.clip_tables([clips.simulate_clip("box to ne", "box to sw")])
    >>> motion(tracks, arena, cues=False).relations.adversarial.gt(0.5).tolist()
    [True]
    """
    if not isinstance(movers, Movers):
        movers = settings.check(Movers, movers or {}, "movers")
    clips, doubts = clips_and_notes(tracks, arena, columns, confidence)
    animate = [animate] if isinstance(animate, str) else list(map(str, animate))
    for name in animate:
        one_of("clip", name, clips)
    doubts += [
        f"In clip {quoted(name)} the agents hardly move, so the tracks say little."
        for name, clip in clips.items()
        if not has_moved(clip).any()
    ]
    if out is not None and Path(out, "inference.json").exists():
        raise InputError(f"{out}: holds the network of a log. Choose another folder.")
    with results_folder(out, overwrite, MOTION_FILES) as folder:
        say("inverse planning", progress)
        pairs = [pair for clip in clips.values() for pair in clip.pairs()]
        parts = [part for pair in pairs for part in stretches(pair)]
        everything = list(dict.fromkeys([*pairs, *parts]))
        found = {
            each: infer_minds(each, movers, pace=pace)
            for each, pace in zip(everything, paces(everything, among=pairs), strict=True)
        }
        read, in_parts = ([(each, found[each]) for each in some] for some in (pairs, parts))
        inference = MotionObserver(movers.model_dump()).observe(log_of(_title(tracks), in_parts))
        inference = replace(inference, warnings=tuple(doubts))
        by_cues = [clip for clip in clips.values() if cues and clip.n_agents == 2]
        say("training the cue baseline", progress and bool(by_cues))
        cue_relations = CueClassifier.simulated().relations(by_cues) if by_cues else None
        result = _result(clips, read, cue_relations, inference)
        if folder is not None:
            write_tables(folder, **{name: getattr(result, name) for name in _TABLES})
            write_json({"warnings": doubts, **result.inference.settings}, folder / "motion.json")
            say("drawing", progress and (draw or bool(animate)))
            if draw:
                _draw(result, folder)
            _animate(result, animate, folder / "animations")
    warn_of(doubts)
    return result


def _title(tracks: Source | Sequence[Source]) -> str:
    given = [tracks] if isinstance(tracks, str | Path) else tracks
    alone = isinstance(given, Sequence) and len(given) == 1 and isinstance(given[0], str | Path)
    return Path(given[0]).resolve().name if alone else "tracks"


def _result(
    clips: Mapping[str, Clip],
    read: Sequence[_Reading],
    cue_relations: pd.DataFrame | None,
    inference: Inference,
) -> MotionResult:
    ends = [(pair.name, *pair.agents, *found.relationship) for pair, found in read]
    pairs = pd.DataFrame(ends, columns=["clip", "first", "second", *RELATIONSHIPS])
    of_two = pairs[[pair.whole is None for pair, _ in read]].reset_index(drop=True)
    goals, frames = (
        pd.concat([table for each in read for table in tabulate(*each)], ignore_index=True)
        for tabulate in (_goals, _frames)
    )
    if len(read) == len(clips):
        goals, frames = goals.drop(columns="partner"), frames.drop(columns="partner")
    return MotionResult(
        of_two.drop(columns=["first", "second"]),
        cue_relations,
        goals,
        frames,
        clips,
        {(pair.name, *pair.agents) if pair.whole else pair.name: found for pair, found in read},
        pairs,
        inference,
    )


def _goals(pair: Clip, found: ClipPosterior) -> Iterator[pd.DataFrame]:
    for (agent, partner), (goals, chances) in _minds(pair, found):
        order = np.argsort(-chances[-1], kind="stable")
        whose = {"clip": pair.name, "agent": agent, "partner": partner}
        yield pd.DataFrame(whose | {"goal": goals[order], "probability": chances[-1, order]})


def _frames(pair: Clip, found: ClipPosterior) -> Iterator[pd.DataFrame]:
    each = []
    for (agent, partner), (goals, chances) in _minds(pair, found):
        helps, hinders = (chances[:, list(goals).index(goal)] for goal in ("help", "hinder"))
        table: dict[str, Any] = {
            "clip": pair.name,
            "frame": pair.frames,
            "agent": agent,
            "partner": partner,
        }
        table |= {"rho": helps - hinders, "help": helps, "hinder": hinders}
        table |= {"goal": goals[chances.argmax(axis=1)], "probability": chances.max(axis=1)}
        each.append(table | dict(zip(RELATIONSHIPS, found.course.to_numpy().T, strict=True)))
    first, second = each
    by_turns = {key: np.broadcast_arrays(first[key], second[key], pair.frames)[:2] for key in first}
    yield pd.DataFrame({key: np.ravel(both, order="F") for key, both in by_turns.items()})


def _minds(pair: Clip, found: ClipPosterior) -> Iterator[tuple[Sequence[str], tuple[Any, Floats]]]:
    """Each agent and its partner, with its goals and the chance of each by frame."""
    agents, goals = (found.goals.columns.get_level_values(k).to_numpy(object) for k in (0, 1))
    for two in pair.agents, pair.agents[::-1]:
        yield two, (goals[agents == two[0]], found.goals.to_numpy()[:, agents == two[0]])


def _draw(result: MotionResult, folder: Path) -> None:
    from socialtom.views.overview import Overview
    from socialtom.views.report import write_pictures

    write_pictures(folder, Overview({"motion": result.inference}, title=result.inference.log.name))
    names = list(result.clips)[:CLIPS_DRAWN]
    figure, axes = style.panels(len(names), 6 if len(names) > 4 else 4, (2.2, 2.4))
    # The panels are alike, and laying out dozens would take longer than the inference.
    figure.set_layout_engine(None)
    title = 0.5 / figure.get_figheight()
    figure.subplots_adjust(0.01, 0.01, 0.99, 1 - title, wspace=0.05, hspace=0.28)
    for name, ax in zip(names, axes, strict=True):
        draw_clip(result.clips[name], ax, names=False)
        answer, colour = f"{result.clips[name].n_agents} agents", style.INK
        if name in result.posteriors:
            chances = result.posteriors[name].relationship
            answer, colour = f"{chances.idxmax()} {chances.max():.2f}", COLOURS[chances.idxmax()]
        ax.set_title(f"{style.short(name)}\n{answer}", fontsize=10, color=colour)
    style.save(figure, folder / "clips.png", dpi=100)


def _animate(result: MotionResult, names: Sequence[str], folder: Path) -> None:
    for number, (name, clip) in enumerate(result.clips.items(), 1):
        if name in names:
            folder.mkdir(exist_ok=True)
            stem = numbered_stem(number, name)
            found = result.posteriors.get(name)  # a larger clip has none of its own
            picture: Any = draw_clip(clip).figure if found is None else plot_clip(clip, found)
            style.save(picture, folder / f"{stem}.png")
            animate_clip(clip, folder / f"{stem}.gif", found)
