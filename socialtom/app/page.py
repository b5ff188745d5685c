"""The Solara components. Each browser tab has a society of its own."""

import threading
from typing import Any

import pandas as pd
import solara
from mesa.visualization import SolaraViz
from mesa.visualization.utils import force_update, update_counter
from reacton.core import get_render_context

from socialtom import style
from socialtom.app import server
from socialtom.app.controls import sliders
from socialtom.app.live import Frame, LiveSociety, without_options
from socialtom.app.pictures import course_picture, network_picture, outcomes_picture
from socialtom.errors import InputError

KEY = (
    f'Arrows go from actor to partner: <b style="color: {style.HELP}">helps</b> or '
    f'<b style="color: {style.HINDER}">hinders</b>, wider with |rho| and fainter with doubt. '
    f'A <b style="color: {style.IMAGE}">ring</b> is concern for one\'s image (theta). '
    "The sliders take effect at Reset."
)
MAP_KEY = "Each agent stands in its cell, with arrows to those nearby whom it has met. "
# SolaraViz gives a component half of its width and a fixed height, on one of several tabs.
CSS = """
.vue-grid-layout, .vue-grid-item { height: auto !important; width: 100% !important; }
.vue-grid-item { position: static !important; transform: none !important; }
.vue-resizable-handle, .vue-grid-placeholder, .v-tabs { display: none !important; }
.live { max-width: 1500px; margin: auto; padding: 8px; }
.live img { display: block; width: 100%; }
.live .networks { display: grid; grid-template-columns: 1fr 1fr; gap: 4px 12px; }
.live .networks img { height: max(54vh, 320px); object-fit: contain; background: white; }
.live .v-alert { margin: 0; }
.live .v-alert.theme--light .v-alert__content { color: #222; }
/* Its sliders show their values only while they are held. */
.v-slider__thumb-label-container { display: block !important; transform: none !important; }
.v-slider .v-slider__thumb-label {
    background: none !important; color: inherit; transform: translate(-50%, 0) !important;
}
.v-slider .v-slider__thumb-label > * { transform: none !important; }
.v-input__slider { margin-top: 6px; }
"""
QUIET_SECONDS = 0.3  # with no step for this long, the last one is drawn if it has not been


class ServedSociety(LiveSociety):
    """The served world. SolaraViz resets a model from plain values, which a world is not."""

    def __init__(self, **kwargs: Any) -> None:  # Mesa 3.3 looks for this very name
        assert server.served is not None
        super().__init__(server.served, server.stopping, **kwargs)


@solara.component
def Page() -> None:
    world = server.served
    assert world is not None
    society = solara.use_memo(ServedSociety, [])
    solara.Title(f"socialtom: {world.name}")
    solara.Style(CSS)
    SolaraViz(
        society,
        components=[Networks],
        model_params=sliders(world),
        name=f"socialtom: {world.name}",
        play_interval=51,
    )


@solara.component
def Networks(society: LiveSociety) -> None:
    """The true network, the inferred one, and how each observer's scores have grown."""
    update_counter.get()
    society.drawing = get_render_context().thread_lock
    picked = solara.use_reactive(society.observers[0])
    frame, error = society.latest_frame(), society.failure
    if error and not isinstance(error, InputError):
        raise error
    # An observer may refuse a log, as when the grids are past its limits.
    failure = without_options(str(error or ""))
    _use_last_step(society, frame)
    observer = picked.value if picked.value in society.observers else society.observers[0]
    inference = frame.inferences.get(observer)
    world, places = society.world, frame.places
    minds = _fingerprint(frame.ties), _fingerprint(frame.truth.agents[["agent", "theta"]]), places
    true = solara.use_memo(lambda: network_picture(world, frame, frame.truth), [society, minds])
    inferred = solara.use_memo(lambda: network_picture(world, frame, inference), [frame, observer])
    course = solara.use_memo(lambda: len(frame.scores) and course_picture(frame.scores), [frame])
    done = solara.use_memo(lambda: len(frame.outcomes) and outcomes_picture(frame), [frame])
    status = f"{len(places)} agents, seed {world.seed}, step {society.clock} of {world.steps}"
    with solara.Column(classes=["live"], gap="4px"):
        if society.problem:
            solara.Error(f"The sliders were not applied. {society.problem}")
        if failure:
            solara.Error(failure)
        for warning in society.idle_settings:
            solara.Warning(warning, dense=True)
        with solara.Row(justify="space-between", style="align-items: center"):
            solara.Text(status, classes=["status"])
            solara.ToggleButtonsSingle(observer, society.observers, on_value=picked.set, dense=True)
        if frame.step != society.tried and not failure:
            solara.Text(
                f"The pictures show step {frame.step}. The observers are at work on step "
                f"{society.tried}.",
                classes=["caption"],
            )
        with solara.Div(classes=["networks"]):
            solara.Text("The true network", classes=["title"])
            solara.Text(_verdict(frame, observer, society.clock), classes=["title", "verdict"])
            _picture(true, "the true network", title=status)
            _picture(inferred, "the inferred network", title=status)
        solara.HTML(unsafe_innerHTML=MAP_KEY + KEY if world.space else KEY, classes=["caption"])
        for warning in inference.warnings if inference else ():
            if said := without_options(warning):
                solara.Warning(said, dense=True)
        if course:
            _picture(course, "scores by step")
        if done:
            _picture(done, "outcomes by step")


def _use_last_step(society: LiveSociety, frame: Frame) -> None:
    """Draw the step at which play ends or pauses, and a frame that was long in coming."""
    drawn = solara.use_ref((0, 0, society.failure))
    drawn.current = society.clock, frame.step, society.failure

    def watch(cancel: threading.Event) -> None:
        clock = society.clock
        while not cancel.wait(QUIET_SECONDS) and not server.stopping.is_set():
            is_stale = drawn.current != (society.clock, society.last_frame.step, society.failure)
            is_due = society.tried != society.clock and not society.is_inferring
            if clock == society.clock and (is_stale or is_due):
                force_update()
            clock = society.clock

    solara.use_thread(watch, [society], intrusive_cancel=False)


def _verdict(frame: Frame, observer: str, step: int) -> str:
    if not frame.inferences:
        return "Inferred: nothing seen yet" if frame.step == step else "Inferred: no result yet"
    last = frame.scores[frame.scores["observer"] == observer].iloc[-1]
    when = "" if frame.step == step else f" at step {frame.step}"
    return f"Inferred ({observer}){when}: r = {last['r']:.2f}, RMSE = {last['rmse']:.2f}"


def _fingerprint(table: pd.DataFrame) -> bytes:
    return pd.util.hash_pandas_object(table).to_numpy().tobytes()


def _picture(url: str, description: str, **more: str) -> None:
    solara.v.Html(tag="img", attributes={"src": url, "alt": description, **more})
