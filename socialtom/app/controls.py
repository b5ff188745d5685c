"""The sliders that suit a world. Each is named by the key that `--set` would change."""

import math
from collections.abc import Mapping
from typing import Any

from socialtom.worlds.world import World

MAX_AGENTS = 500  # more can neither be told apart in the picture nor redrawn at every step
MAX_GROUP_SLIDERS = 6
DIGITS, MAX_DECIMALS = 3, 6  # shown of a value that lies between a slider's usual steps


def sliders(world: World) -> dict[str, dict[str, Any]]:
    """`model_params` for SolaraViz. Each starts at the world's value, as nearly as it can show."""
    made = {}

    def add(key: str, label: str, value: float, low: float, high: float, step: float = 1) -> None:
        kind = "SliderInt" if isinstance(step, int) else "SliderFloat"
        if kind == "SliderFloat":
            value, step = _on_a_step(value, step)
        ends = {"min": min(low, value), "max": max(high, value), "step": step}
        made[key] = {"type": kind, "label": label, "value": value, **ends}

    watching, mixed = world.witnesses, 1 < len(world.groups) <= MAX_GROUP_SLIDERS
    if world.groups and not world.network.ties:
        most = min(120, (world.turnover and world.turnover.capacity) or 120)
        add("agents", "Agents", world.n_agents, max(len(world.named), 4), most)
    add("steps", "Steps", world.steps, 1, 1000)
    if world.beta.exact is not None:
        add("beta", "Rationality", world.beta.exact, 0.1, 10, 0.1)
    add("witnesses.watched", "Share watched", watching.watched, 0, 1, 0.05)
    add("witnesses.count", "Bystanders", watching.count, 0, 10)
    add("reputation.memory", "Memory", world.reputation.memory, 0, 1, 0.01)
    if world.space:
        add("space.move", "Chance of moving", world.space.move, 0, 1, 0.05)
    for name, group in world.groups.items() if mixed else ():
        if "." not in name:  # which no key can spell
            add(f"groups.{name}.share", f"Share: {name:.16}", group.share, 0, 1, 0.05)
    made["seed"] = {"type": "InputText", "label": "Seed", "value": str(world.seed)}
    return made


def moved(world: World, values: Mapping[str, Any]) -> dict[str, Any]:
    """Those of the page's `values` that the user has changed. The rest stay exactly the world's."""
    return {
        key: values[key]
        for key, slider in sliders(world).items()
        if key in values and str(values[key]) != slider["value"] != values[key]
    }


def _on_a_step(value: float, step: float) -> tuple[float, float]:
    """A value and a step that it lies on, since the browser moves a slider to its nearest step."""
    value = round(float(f"{value:.{DIGITS}g}"), MAX_DECIMALS)
    finer = (10.0**-decimals for decimals in range(1, MAX_DECIMALS + 1))
    steps = (each for each in (step, *finer) if each <= step)
    return value, next(each for each in steps if math.isclose(value / each, round(value / each)))
