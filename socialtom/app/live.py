"""A society that is observed while it runs."""

import re
import threading
import time
import warnings
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import pandas as pd

from socialtom.app.controls import moved
from socialtom.app.places import Places, current_ties, places_of
from socialtom.errors import InferenceWarning, InputError
from socialtom.inference.result import Inference
from socialtom.jobs.run import observe_run, observers_for
from socialtom.society.census import Census
from socialtom.society.model import Society
from socialtom.studies.networks.recovery import score_observers
from socialtom.worlds.idle import idle_settings
from socialtom.worlds.truth import Truth
from socialtom.worlds.world import World
from socialtom.worlds.world_file import load_world

PATIENCE = 2.0  # seconds that the page waits for a frame, before it goes on with the last one
_OTHER_OPTION = re.compile(r"(?<!\S)--(?!(?:set|agents|steps)\b)[a-z]")


def without_options(message: str) -> str:
    """An observer's message, less any advice to give an option that the live page does not take."""
    kept = []
    for sentence in re.split(r"(?<=\.) ", message):
        finding = sentence.rpartition(": ")[0]
        if not _OTHER_OPTION.search(sentence):
            kept.append(sentence)
        elif finding and not _OTHER_OPTION.search(finding):
            kept.append(f"{finding}.")
    return " ".join(kept)


@dataclass(frozen=True, eq=False)
class Frame:
    """One moment of a run. Before the first step, nothing is inferred."""

    step: int
    truth: Truth
    inferences: dict[str, Inference]
    scores: pd.DataFrame  # step, observer, r, rmse, coverage: of this frame and those before
    places: Places  # of those who are present
    ties: pd.DataFrame  # actor, partner, rho: who can meet whom now
    outcomes: pd.DataFrame  # so far


class LiveSociety(Society):
    """`world`, with the value of each of its sliders as a keyword, as SolaraViz resets a model.

    SolaraViz has no place for an error at a reset. So if the sliders make no valid world, this is
    `world` as it came, and `problem` says why. Once `stopping` is set, it does no more work.
    """

    def __init__(
        self, world: World, stopping: threading.Event | None = None, **values: Any
    ) -> None:
        self.problem = ""
        try:
            world = load_world(world, set=moved(world, values))
        except InputError as error:
            self.problem = str(error)
        with warnings.catch_warnings(action="ignore", category=InferenceWarning):
            super().__init__(world, collect=False)
        self.idle_settings = idle_settings(world)  # for the page, where those warnings belong
        # The cue observer would first have to be trained, on many other runs.
        self.observers = [name for name in observers_for(world) if name != "cues"]
        self._census = Census(self)
        where = places_of(self, {}), current_ties(self)
        self.last_frame = Frame(0, self.truth, {}, pd.DataFrame(), *where, self._census.table())
        self._lock = threading.Lock()  # the page plays in one thread, and may draw in another
        self._inferring = threading.Lock()
        self._worker: threading.Thread | None = None
        self._deadline = 0.0  # until which the page waits for the worker
        self.failure: Exception | None = None  # of the worker's last frame
        self.tried = 0  # the last step of which a frame was made, or failed
        self.drawing = threading.Lock()  # the page puts its own here, held while it is drawn
        self._stopping = stopping or threading.Event()
        # Mesa has wrapped `step` in its own count of steps, which must stop at the end too.
        self._counted_step = self.step
        self.step = self._step_if_running  # type: ignore[method-assign]

    def _step_if_running(self) -> None:
        # A page that changes while it is drawn starts again. Without this wait, a click during
        # play could leave it frozen, and deaf to Pause, until the run ends.
        with self.drawing:
            pass
        with self._lock:
            if self._stopping.is_set():
                self.running = False
            if self.running:  # SolaraViz takes a whole interval of steps without looking
                self._counted_step()
                self._census.note_step()

    def frame(self) -> Frame:
        """The truth now, and what each observer makes of the log so far. Play goes on meanwhile."""
        with self._inferring:
            with self._lock:
                if self.last_frame.step == self.clock:
                    return self.last_frame
                self.tried = step = self.clock
                self.log_buffer.chunks = [table := self.log.table().combine_chunks()]
                log, truth, is_empty = self.log, self.truth, not len(table)
                where = places_of(self, self.last_frame.places), current_ties(self)
                outcomes = self._census.table()
            found, course = {}, self.last_frame.scores
            for name in () if is_empty else self.observers:
                if self._stopping.is_set():
                    return self.last_frame
                # An episode keeps plans that actors and observers share, so they must take turns.
                with self._lock if log.episodes else nullcontext():
                    found[name] = observe_run(name, log, self.world)
            if found:
                scores = score_observers(found.values(), truth).assign(step=step)
                course = pd.concat([course, scores], ignore_index=True)
            self.last_frame = Frame(step, truth, found, course, *where, outcomes)
            return self.last_frame

    @property
    def is_inferring(self) -> bool:
        return self._worker is not None and self._worker.is_alive()

    def latest_frame(self) -> Frame:
        """`frame`, if it is ready soon. Otherwise the one before, while it is made in a thread."""
        if not self.is_inferring and self.tried != self.clock:
            self._deadline = time.monotonic() + PATIENCE
            self._worker = threading.Thread(target=self._make_frame, daemon=True)
            self._worker.start()
        if self._worker is not None:
            self._worker.join(max(self._deadline - time.monotonic(), 0))
        return self.last_frame

    def _make_frame(self) -> None:
        try:
            self.frame()
            self.failure = None
        except Exception as error:  # for the page's own thread to show
            self.failure = error
