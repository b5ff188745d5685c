"""Read helping and hindering from tracks in continuous space."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from socialtom import style
from socialtom.clips.clip import Arena, Clip
from socialtom.clips.clock import STEP, paces
from socialtom.clips.cues import CueClassifier
from socialtom.clips.drawing import COLOURS, animate_clip, draw_clip, plot_clip
from socialtom.clips.minds import RELATIONSHIPS
from socialtom.clips.observer import ClipPosterior, infer_minds
from socialtom.clips.policy import Movers
from socialtom.clips.reading import read_clips
from socialtom.errors import one_of
from socialtom.files import settings
from socialtom.files.csv_output import write_tables
from socialtom.files.names import numbered_stem
from socialtom.files.output import MOTION_FILES, write_json
from socialtom.files.tables import ColumnMapping, Source, quoted
from socialtom.files.text import how_many
from socialtom.jobs.results import results_folder, warn_of
from socialtom.progress import say

CLIPS_DRAWN = 60
CLIPS_LISTED = 10
_TABLES = ("relations", "cue_relations", "goals", "frames")


@dataclass(frozen=True, eq=False, repr=False)
class MotionResult:
    """What `motion` found.

    Attributes
    ----------
    relations
        `clip, friendly, neutral, adversarial`: probabilities, by inverse planning.
    cue_relations
        The same by the cue baseline, unless that was turned off.
    goals
        `clip, agent, goal, probability`, at each clip's end.
    frames
        `clip, frame, agent`; the agent's `rho`, the probabilities of `help` and `hinder`, and its
        likeliest `goal` with its `probability`; and the probabilities of the three relationships.
    clips, posteriors
        Each `Clip`, and its `ClipPosterior`, by name.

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
    posteriors: Mapping[str, ClipPosterior]

    def summary(self) -> str:
        """A few lines on what was found."""
        chances = self.relations.set_index("clip")
        likeliest, count = chances.idxmax(axis=1), len(chances)
        counts = ", ".join(f"{(likeliest == name).sum():,} {name}" for name in RELATIONSHIPS)
        lines = [f"The likeliest relationship in {how_many(count, 'clip')}: {counts}."]
        if unsure := (chances.max(axis=1) < 0.8).sum():
            lines.append(f"In {unsure:,} of them, its probability is below 0.8.")
        best = self.goals.groupby(["clip", "agent"], sort=False).head(1)
        if aimless := (best.goal == "wander").groupby(best["clip"]).all().sum():
            lines.append(f"In {aimless:,}, no goal explains either agent's motion.")
        if self.cue_relations is not None:
            same = (self.cue_relations.set_index("clip").idxmax(axis=1) == likeliest).sum()
            lines.append(f"The cue baseline gives the same answer in {same:,} of {count:,}.")
        shown = chances.head(CLIPS_LISTED).round(2)
        wants = (best.agent + ": " + best.goal).groupby(best["clip"]).agg("; ".join)
        shown = shown.assign(**{"likeliest goals": wants}).reset_index()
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
    """Infer each agent's goal and rho, and the pair's relationship, from clips of their motion.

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
        Whether to write clips.png, with the tracks and the answer for each of the first 60 clips.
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
    clips = read_clips(tracks, arena, columns=columns, confidence=confidence)
    animate = [animate] if isinstance(animate, str) else list(map(str, animate))
    for name in animate:
        one_of("clip", name, clips)
    doubts = [
        f"In clip {quoted(name)} the agents hardly move, so its answer is close to the prior."
        for name, clip in clips.items()
        if np.abs(clip.places[:, :2] - clip.places[0, :2]).max() < STEP * clip.arena.size
    ]
    with results_folder(out, overwrite, MOTION_FILES) as folder:
        say("inverse planning", progress)
        found = {
            name: infer_minds(clip, movers, pace=pace)
            for (name, clip), pace in zip(clips.items(), paces(clips.values()), strict=True)
        }
        say("training the cue baseline", progress and cues)
        result = MotionResult(
            _stacked({name: each.course.tail(1) for name, each in found.items()}, drop="frame"),
            CueClassifier.simulated().relations(clips.values()) if cues else None,
            _stacked({name: _goals(each) for name, each in found.items()}),
            _stacked({name: _frames(each) for name, each in found.items()}),
            clips,
            found,
        )
        if folder is not None:
            write_tables(folder, **{name: getattr(result, name) for name in _TABLES})
            write_json({"warnings": doubts, "movers": movers.model_dump()}, folder / "motion.json")
            say("drawing", progress and (draw or bool(animate)))
            if draw:
                _draw(result, folder / "clips.png")
            _animate(result, animate, folder / "animations")
    warn_of(doubts)
    return result


def _stacked(tables: Mapping[str, pd.DataFrame], drop: str | None = None) -> pd.DataFrame:
    return pd.concat(tables, names=["clip"]).reset_index().drop(columns=drop or [])


def _goals(found: ClipPosterior) -> pd.DataFrame:
    last = found.goals.iloc[-1].rename("probability")
    ranked = {agent: last[agent].sort_values(ascending=False, kind="stable") for agent in found.rho}
    return pd.concat(ranked, names=["agent"]).to_frame()


def _frames(found: ClipPosterior) -> pd.DataFrame:
    tables = {}
    for agent, rho in found.rho.items():
        goals = found.goals[agent]
        mind = {"rho": rho, "help": goals["help"], "hinder": goals["hinder"]}
        mind |= {"goal": goals.idxmax(axis=1), "probability": goals.max(axis=1)}
        tables[agent] = pd.DataFrame(mind).join(found.course)
    table = pd.concat(tables, names=["agent"]).swaplevel()
    return table.iloc[np.argsort(table.index.get_level_values("frame"), kind="stable")]


def _draw(result: MotionResult, path: Path) -> None:
    names = list(result.clips)[:CLIPS_DRAWN]
    figure, axes = style.panels(len(names), 6 if len(names) > 4 else 4, (2.2, 2.4))
    # The panels are alike, and laying out dozens would take longer than the inference.
    figure.set_layout_engine(None)
    title = 0.5 / figure.get_figheight()
    figure.subplots_adjust(0.01, 0.01, 0.99, 1 - title, wspace=0.05, hspace=0.28)
    for name, ax in zip(names, axes, strict=True):
        draw_clip(result.clips[name], ax, names=False)
        chances = result.posteriors[name].relationship
        answer = f"{style.short(name)}\n{chances.idxmax()} {chances.max():.2f}"
        ax.set_title(answer, fontsize=10, color=COLOURS[chances.idxmax()])
    style.save(figure, path, dpi=100)


def _animate(result: MotionResult, names: Sequence[str], folder: Path) -> None:
    for number, (name, clip) in enumerate(result.clips.items(), 1):
        if name in names:
            folder.mkdir(exist_ok=True)
            stem = numbered_stem(number, name)
            style.save(plot_clip(clip, result.posteriors[name]), folder / f"{stem}.png")
            animate_clip(clip, folder / f"{stem}.gif", result.posteriors[name])
