"""Simulated participants who each choose from a set of menus, for one unnamed partner."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from socialtom.arrays import Floats, Ints
from socialtom.errors import InputError
from socialtom.inference.recall import to_replay
from socialtom.logs.log import SCHEMA, Log
from socialtom.logs.people import UNNAMED_PARTNER
from socialtom.theory.choice import log_policy
from socialtom.theory.parameter import Flat, Parameter
from socialtom.theory.utility import PAYOFFS, Utility, with_lapses
from socialtom.worlds.truth import Truth

MAX_VALUES = 20_000_000  # people times choices times options
LOG_ODDS = 5.0  # by default, of the best option against the worst in the median decision


def take_menus(
    menus: Log, utility: Utility, people: int, size: int, beta: float | None, seed: int
) -> tuple[Log, Truth]:
    """Each person goes through the menus in a random order, and again until it has made `size`."""
    if menus.pays_several:
        raise InputError(
            f"{menus.name}: a design from menus, rather than from a world, is not for choices that "
            "pay several partners."
        )
    rng, table = np.random.default_rng(seed), menus.table()
    n_options = pc.list_value_length(table["actor_payoff"]).to_numpy()
    if (count := people * size * int(n_options.max())) > MAX_VALUES:
        raise InputError(
            f"{menus.name}: people times choices times options is {count:,}; the limit is "
            f"{MAX_VALUES:,}."
        )
    passes = -(-size // len(table))
    orders = [[rng.permutation(len(table)) for _ in range(passes)] for _ in range(people)]
    faced = np.array([np.concatenate(own)[:size] for own in orders])
    minds = {name: _drawn(each, people, rng) for name, each in utility.parameters.items()}
    values = _values(menus, faced, utility, minds)
    if beta is not None or "beta" not in minds:
        spreads = values.max(axis=2) - np.where(np.isfinite(values), values, np.inf).min(axis=2)
        usual = np.median(spreads[spreads > 0]) if spreads.any() else LOG_ODDS
        minds["beta"] = np.full(people, LOG_ODDS / usual if beta is None else beta)
    rationality, lapse = (minds.get(key, np.zeros(1))[:, None, None] for key in ("beta", "lapse"))
    policy = log_policy(with_lapses(values, rationality, lapse, axis=-1), rationality)
    chosen = (policy + rng.gumbel(size=policy.shape)).argmax(axis=2)

    names = np.array([f"person {number}" for number in range(1, people + 1)])
    rows = table.take(faced.T.ravel())
    own = {
        "event": np.arange(faced.size).astype(str),
        "step": np.arange(1, size + 1).repeat(people),
        "actor": np.tile(names, size),
        "partner": np.full(faced.size, UNNAMED_PARTNER),
        "chosen": chosen.T.ravel(),
    }
    for name, column in own.items():
        field = SCHEMA.field(name)
        rows = rows.set_column(SCHEMA.get_field_index(name), field, pa.array(column, field.type))
    of_pairs = [name for name, each in utility.parameters.items() if each.per == "pair"]
    edges = {"actor": names, "partner": UNNAMED_PARTNER, "rho": minds.get("rho", 0.0)}
    truth = Truth(
        pd.DataFrame(edges | {name: minds[name] for name in of_pairs}),
        pd.DataFrame({"agent": names} | {k: v for k, v in minds.items() if k not in of_pairs}),
    )
    return Log.of(menus.name, [rows]), truth


def _drawn(parameter: Parameter, people: int, rng: np.random.Generator) -> Floats:
    """From its prior. Few people weigh another above themselves, so rho stays within 1 of 0."""
    scores = rng.normal(size=1 if parameter.per == "population" else people)
    low, high = parameter.range
    drawn = parameter.prior.at_scores(scores)
    is_flat = isinstance(getattr(parameter.prior, "distribution", None), Flat)
    if parameter.name == "rho" and max(low, -1) < min(high, 1) and is_flat:
        drawn = np.interp(drawn, (low, high), (max(low, -1), min(high, 1)))
    return np.resize(drawn, people)


def _values(menus: Log, faced: Ints, utility: Utility, minds: dict[str, Floats]) -> Floats:
    """`(n_people, size, most options)`, and -inf past a menu's last option."""
    table = menus.table()
    n_options = pc.list_value_length(table["actor_payoff"]).to_numpy()
    offered = np.arange(n_options.max()) < n_options[:, None]
    for name in to_replay(utility, menus)[:1]:
        raise InputError(
            f'{menus.name}: the utility reads "{name}", and a table of menus has no partner who '
            "chooses. Design from a world, or from a fit."
        )
    options = {}
    for name in dict.fromkeys([*PAYOFFS, *utility.columns]):
        cells = pc.list_flatten(table[name if name in PAYOFFS else menus.extra(name)])
        if pa.types.is_string(cells.type) or cells.null_count:
            raise InputError(f'{menus.name}: the utility needs a number in each row of "{name}".')
        padded = np.ones(offered.shape)
        padded[offered] = cells.to_numpy()
        options[name] = padded[faced]
    values = utility.values(options, {name: own[:, None, None] for name, own in minds.items()})
    for person, choice, option in np.argwhere(~np.isfinite(values) & offered[faced])[:1]:
        place = menus.place(int(faced[person, choice]), int(option))
        raise InputError(f"{place}: the utility {utility.name} gives this option no finite value.")
    return np.where(offered[faced], values, -np.inf)
