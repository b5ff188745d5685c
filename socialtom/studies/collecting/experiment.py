"""A study as a jsPsych experiment: what participants read and see, and the files that show it."""

import json
import zlib
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from socialtom.errors import InputError
from socialtom.files.formulas import disarm
from socialtom.scenes.drawing import THING_FILL
from socialtom.studies.collecting import wording
from socialtom.studies.raters.screening import SAVED_COLUMNS
from socialtom.studies.raters.tables import Item
from socialtom.studies.scenarios.clip_study import ClipStudy
from socialtom.studies.scenarios.film import web_file
from socialtom.studies.scenarios.study_file import Study

JSPSYCH = "jspsych@8.3.0"
PACKAGES = (
    JSPSYCH,
    "@jspsych/plugin-html-button-response@2.1.0",
    "@jspsych/plugin-instructions@2.1.0",
    "@jspsych/plugin-survey-multi-choice@2.2.1",
)
# The first four differ in lightness as well as hue, and none of them says good or bad.
COLOURS = {"purple": "#6A3D9A", "yellow": "#F0D842", "blue": "#56B4E9", "orange": "#E07000"}
COLOURS |= {"green": "#009E73", "pink": "#F5A9CB", "grey": "#5E5E5E", "red": "#B5171C"}
_MOST_BUTTONS = 11


def describe(study: Study | ClipStudy) -> dict[str, Any]:
    """All that `web/experiment.js` needs. It holds no prediction, and no move past a last probe."""
    study.require_measures()
    instructions, rules = wording.instructions(study)
    settings = study.file.collect
    scenarios = _scenarios(study, {} if settings.instructions else rules)
    parts = [part for own in scenarios for part in own["cast"].items() if part[1] != wording.THING]
    agents = list(dict.fromkeys(who for _, who in parts))
    if len(agents) > len(COLOURS):
        raise InputError(
            f"{study.source}: has {len(agents)} agents to tell apart, and there are "
            f"{len(COLOURS)} colours."
        )
    players: dict[str, set[str]] = {}
    for role, who in parts:
        players.setdefault(role, set()).add(who)
    if study.things:
        players.setdefault("partner", {wording.THING})
    said = partial(wording.by_size, roles=[role for role in players if len(players[role]) > 1])
    checks = [
        {
            "question": said(check.question),
            "options": list(map(said, check.options)),
            "answer": check.options.index(check.answer),
        }
        for check in (wording.checks(study) if settings.checks is None else settings.checks)
    ]
    palette = [{"name": name, "fill": fill} for name, fill in COLOURS.items()]
    blocks = _blocks(study, [own["name"] for own in scenarios])
    shape = [(own["name"], own["probes"], own["measures"]) for own in scenarios], blocks, agents
    return settings.model_dump(exclude={"jspsych"}) | {
        # A browser resumes a session only of the same questions. Their wording may have changed.
        "key": zlib.crc32(json.dumps(shape).encode()),
        "repeats": not study.file.exclusions.repeated,
        "consent": settings.consent or wording.NO_CONSENT,
        "instructions": list(map(said, settings.instructions or [instructions])),
        "checks": checks,
        "cast": {role: min(names) for role, names in players.items() if len(names) == 1},
        "measures": {name: _scale(study, name) for name in study.measures},
        "scenarios": scenarios,
        "blocks": blocks,
        "agents": agents,
        "things": {wording.THING: {"name": "white", "fill": THING_FILL}},
        "palette": palette[: max(len(agents), 4)],
        "columns": SAVED_COLUMNS,
    }


def _blocks(study: Study | ClipStudy, shown: list[str]) -> list[list[int]]:
    """The runs of scenarios that may be shuffled. Those that share a character keep their order."""
    for name in study.casts.keys() - set(shown):
        raise InputError(
            f'{study.source}: scenario "{name}": nothing is asked here, so participants would '
            "not see what the observer learns of its characters. Add it to a "
            "measure's scenarios."
        )
    blocks: list[tuple[set[str], list[int]]] = []
    for index, name in enumerate(shown):
        names, members = set(study.casts.get(name, {}).values()), [index]
        for block in [block for block in blocks if block[0] & names]:
            blocks.remove(block)
            names, members = names | block[0], sorted(members + block[1])
        blocks.append((names, members))
    return [members for _, members in blocks]


def _scenarios(study: Study | ClipStudy, rules: dict[str, str]) -> list[dict[str, Any]]:
    asked = {measure: {item.scenario for item in own} for measure, own in study.asked.items()}
    probes: dict[str, list[Item]] = {}
    for item in study.items:
        probes.setdefault(item.scenario, []).append(item)
    scenarios = []
    for name, items in probes.items():
        if measures := [measure for measure in asked if name in asked[measure]]:
            film, cast = study.film(items[-1]), study.casts.get(name, {})
            cast = {role: cast.get(role, role) for role in film.roles}
            if name in study.things:
                cast["partner"] = wording.THING
            scenarios.append(
                {
                    "name": name,
                    "cell": _cell(name),
                    "probes": [item.probe for item in items],
                    "stops": [film.time_of(item.probe) for item in items],
                    "measures": measures,
                    "cast": cast,
                    "rules": rules.get(name, ""),
                    "film": asdict(film),
                }
            )
    return scenarios


def _scale(study: Study | ClipStudy, name: str) -> dict[str, Any]:
    """Buttons for a few whole numbers, as from 1 to 7, and otherwise a slider."""
    measure, ends = study.measures[name], study.scales[name]
    low, high = sorted(map(float, ends))
    ask = wording.clip_question if isinstance(study, ClipStudy) else wording.question
    question, labels = ask(str(measure.asks), ends[0] > ends[1])
    if not (measure.question or question):
        raise InputError(f"{study.source}: measures.{name}: write the question for participants.")
    whole = low.is_integer() and high.is_integer() and measure.scale is not None
    return {
        "cell": _cell(name),
        "question": measure.question or question,
        "labels": measure.labels or labels,
        "low": low,
        "high": high,
        "step": 1 if whole and high - low >= _MOST_BUTTONS else f"{(high - low) / 100:.12g}",
        "buttons": whole and 2 <= high - low < _MOST_BUTTONS,
    }


def _cell(name: str) -> str:
    """A name as the saved table holds it, so that no spreadsheet runs it."""
    return disarm(pa.array([name]))[0].as_py()


def write_experiment(description: dict[str, Any], host: str, folder: Path) -> None:
    """Write the pages, which load jsPsych from `host`, and the scripts and styles of our own."""
    import jinja2

    host = host.rstrip("/")
    page = jinja2.Template(web_file("experiment.html"), autoescape=True, trim_blocks=True)
    parts = {
        "title": description["title"],
        "scripts": [f"{host}/{package}/dist/index.browser.min.js" for package in PACKAGES],
        "stylesheet": f"{host}/{JSPSYCH}/css/jspsych.css",
    }
    texts = {
        "index.html": page.render(parts, jatos=False),
        "jatos.html": page.render(parts, jatos=True),
        "study.js": f"const STUDY = {json.dumps(description)};\n",
        "experiment.js": "\n".join(map(web_file, ["player.js", "session.js", "experiment.js"])),
        "experiment.css": web_file("player.css") + "\n" + web_file("experiment.css"),
    }
    for name, text in texts.items():
        (folder / name).write_text(text, encoding="utf-8")
