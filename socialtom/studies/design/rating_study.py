"""Design a rating study: choose its scenarios, and find its power by number of raters."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import tomlkit

from socialtom import style
from socialtom.files.csv_output import write_csv
from socialtom.files.settings import check
from socialtom.files.text import how_many
from socialtom.scenes.drawing import draw_scene
from socialtom.studies.design.rating_power import Contrast, one_rater, power_table, true_means
from socialtom.studies.design.result import ENOUGH, DesignResult
from socialtom.studies.design.search import Counted, plausibility, search
from socialtom.studies.raters.screening import SAVED_COLUMNS
from socialtom.studies.scenarios import answers
from socialtom.studies.scenarios.answers import Answers
from socialtom.studies.scenarios.film import objects_in
from socialtom.studies.scenarios.study_file import Study, StudyFile, checked_study
from socialtom.studies.scoring.models import MAIN_MODEL
from socialtom.studies.scoring.statistics import FEWEST_GROUPS, FEWEST_ITEMS, pearson

_USUAL_MEASURE = {"intention": {"scale": [0, 100]}}
_SIMULATED_RATERS = 20
_ALIKE = 0.3  # an r between the models that is worth a remark
_FEW_RATERS = 10
_MOST_DRAWN = 48


def design_study(
    given: Mapping[str, Any],
    source: str,
    folder: Path | None,
    counted: Counted,
    say: Callable[[str], None],
) -> DesignResult:
    """Search for scenarios if `[design]` asks for that, simulate raters, and write to `folder`."""
    file = check(StudyFile, dict(given), source)
    table = {key: value for key, value in given.items() if key != "ratings"}
    table["measures"] = given.get("measures") or _USUAL_MEASURE
    settings, findings = file.design, []
    contrast = Contrast.of(check(StudyFile, table, source), source)
    if settings.searches(bool(file.scenarios)):
        scenarios, n_candidates = search(table, source, counted)
        findings.append(f"Chose {len(scenarios)} scenarios from {n_candidates:,} candidates.")
        if file.scenarios:
            findings.append(
                f"They replace the {how_many(len(file.scenarios), 'scenario')} of {source}, and "
                "all that follows is about the new ones. For your own, set design.search = false."
            )
        table = _with_scenarios(table, scenarios)
    elif file.scenarios:
        findings.append(
            f"Kept the {how_many(len(file.scenarios), 'scenario')} of {source}. To search for "
            "better ones on the same maps and others like them, set design.search = true."
        )
    plan = checked_study(table, source)
    say("simulating raters")
    view = answers.inverse_planning(plan, [{}])[0]
    predicted = contrast.unit(plan, view), contrast.rival_predictions(plan)
    rng = np.random.default_rng([file.seed, 2])
    power = power_table(plan, contrast, predicted, rng)
    r = float(pearson(*predicted)) if len(predicted[0]) >= FEWEST_ITEMS else np.nan

    asked = plan.asked[contrast.measure]
    low, high = sorted(plan.scales[contrast.measure])
    items = pd.DataFrame(
        [(i.name, i.scenario, i.probe) for i in asked], columns=["item", "scenario", "probe"]
    )
    for model, values in zip((MAIN_MODEL, "rival"), predicted, strict=True):
        items[model] = low + (high - low) * values
    items["plausibility"] = plausibility(asked, view)
    if contrast.n_groups(plan) < FEWEST_GROUPS:
        findings.append(_too_few(plan, contrast))
        limits: tuple[str, ...] = ()
    else:
        findings += _simulated(plan, contrast, r)
        limits = _limits(power, r, contrast)
    if folder is not None:
        (folder / "study.toml").write_text(tomlkit.dumps(_laid_out(table)), encoding="utf-8")
        write_csv(items, folder / "scenarios.csv")
        write_csv(_simulated_ratings(plan, view, rng), folder / "simulated_ratings.csv")
        style.save(_items_figure(items, plan, contrast), folder / "scenarios.png", dpi=100)
    return DesignResult(power, "raters", tuple(findings), limits, items, r, table)


def _with_scenarios(table: Mapping[str, Any], scenarios: list[dict[str, Any]]) -> dict[str, Any]:
    """The designed study. Every measure is asked of each scenario, and no search is to follow."""
    measures = {
        name: {key: value for key, value in measure.items() if key != "scenarios"}
        for name, measure in table["measures"].items()
    }
    design = {**table.get("design", {}), "search": False}
    rest = {key: value for key, value in table.items() if key != "scenarios"}
    return rest | {"measures": measures, "design": design, "scenarios": scenarios}


def _too_few(plan: Study, contrast: Contrast) -> str:
    n_scenarios = len({item.scenario for item in plan.asked[contrast.measure]})
    counted = how_many(n_scenarios, "scenario")
    if contrast.n_groups(plan) < n_scenarios:
        counted += f" in {how_many(contrast.n_groups(plan), 'group')}"
    return (
        f"{counted} cannot tell {MAIN_MODEL} from {contrast.rival}, with any number of raters. "
        f"Models are compared over scenarios, and that needs at least {FEWEST_GROUPS} that share "
        "no group."
    )


def _simulated(plan: Study, contrast: Contrast, r: float) -> list[str]:
    """What was simulated, and how to read the table."""
    settings, span = plan.file.design, np.ptp(plan.scales[contrast.measure])
    return [
        f'On "{contrast.measure}", the predictions of {MAIN_MODEL} and {contrast.rival} '
        + ("have no r, since one is constant." if np.isnan(r) else f"correlate {r:z.2f}."),
        f"Simulated {settings.repeats:,} studies of each size. A rating has noise of sd "
        f"{span * settings.noise:.3g}, and an item's true mean misses the model by sd "
        f"{span * settings.misfit:.3g}.",
        f"If people follow {MAIN_MODEL}, power is the chance that it wins, and wrong that "
        f"{contrast.rival} does. The columns _if_rival are for the reverse.",
        "The ceiling is the r that the mean ratings would have with their true means.",
    ]


def _limits(power: pd.DataFrame, r: float, contrast: Contrast) -> tuple[str, ...]:
    limits = []
    if (power.power[power["size"] < _FEW_RATERS] >= ENOUGH).any():
        limits.append(
            "Simulated raters all follow one model, and differ only by noise. Real people may "
            "judge in different ways, so a few raters show only which model fits those few."
        )
    if r > _ALIKE:
        limits.append("The two models agree much on these scenarios, which limits the power.")
    if contrast.is_cues and power.power_if_rival.max() < 0.5:
        limits.append(
            f'If people follow "{contrast.rival}", the study will seldom show it: that regression '
            "is fitted to the ratings, and needs more scenarios to learn from."
        )
    return tuple(limits)


def _items_figure(items: pd.DataFrame, plan: Study, contrast: Contrast) -> style.Figure:
    rows = items.head(_MOST_DRAWN)
    digits = 0 if np.ptp(plan.scales[contrast.measure]) > 20 else 2
    figure, panels = style.panels(len(rows), 4, (3.2, 3.0))
    objects = objects_in(plan.trajectories.values())
    for ax, row in zip(panels, rows.to_dict("records"), strict=True):
        draw_scene(plan.trajectories[row["scenario"]], row["probe"], objects=objects, ax=ax)
        said = (
            f"{MAIN_MODEL} {row[MAIN_MODEL]:.{digits}f}, {contrast.rival} {row['rival']:.{digits}f}"
        )
        ax.set_title(style.plain(f"{row['item']}\n{said}"), fontsize=10)
    return figure


def _laid_out(value: Any) -> Any:
    """A study file's keys, with maps and other long texts written line by line."""
    if isinstance(value, Mapping):
        return {key: _laid_out(each) for key, each in value.items() if each is not None}
    if isinstance(value, list | tuple):
        return list(map(_laid_out, value))
    if not (isinstance(value, str) and "\n" in value):
        return value
    escaped = "\n".join(tomlkit.string(line).as_string()[1:-1] for line in value.split("\n"))
    return tomlkit.value(f'"""\n{escaped}"""')


def _simulated_ratings(
    plan: Study, view: Mapping[str, Answers], rng: np.random.Generator
) -> pd.DataFrame:
    """Raters who follow inverse planning, with which to try the analysis before collecting."""
    parts = []
    for measure, predicted in answers.probed(plan, view).items():
        low, high = sorted(plan.scales[measure])
        items = pd.DataFrame(map(vars, plan.asked[measure])).assign(measure=measure)
        true = true_means((predicted - low) / (high - low), plan.file.design, 1, rng)[0]
        for number in range(1, _SIMULATED_RATERS + 1):
            shares = one_rater(true, plan.file.design, rng).round(2)
            ratings = np.clip(low + (high - low) * shares, low, high)
            rounded = [float(f"{rating:.12g}") for rating in ratings]
            parts.append(items.assign(rater=f"simulated-{number}", rating=rounded))
    table = pd.concat(parts, ignore_index=True)
    # In the form that the experiment saves, so that the study's exclusions can be applied.
    table = table.assign(session=table.rater, status="finished", check_attempts=1)
    return table.reindex(columns=SAVED_COLUMNS)
