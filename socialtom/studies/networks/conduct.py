"""Conduct in public and in private, described with no model of a mind."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from socialtom.arrays import Bools
from socialtom.inference.axes import Z_90
from socialtom.inference.decisions import kindness_in, numbers_of, seen_in
from socialtom.logs.log import Log
from socialtom.threads import ahead

_CHUNKS_AT_ONCE = 20  # are summed together


def conduct_gaps(log: Log) -> pd.DataFrame:
    """How much kinder each actor is in public than in private, the surest wide gaps first.

    This describes behaviour, and assumes no model. The kindness of a choice is where it puts the
    partner's payoff between the worst on offer (0) and the best (1). A choice is public if the
    actor knew of a witness, or thought one more likely than not. The two are compared within each
    pair, weighted by `n_public * n_private / n`, so that meeting friends in public and enemies in
    private makes no gap. Actors who met no partner in both ways are left out.

    The 90% interval is normal, with a variance for each side that includes one imagined choice of
    the greatest variance, so that a few identical choices are not taken for certainty.

    Parameters
    ----------
    log
        Of a run, or `inference.log`.

    Returns
    -------
    pandas.DataFrame
        `agent, n_public, n_private, public, private, gap, gap_low, gap_high`.

    Example
    -------
    >>> import socialtom as st
    >>> gaps = conduct_gaps(st.simulate("village", agents=8, steps=30).log)
    >>> bool(gaps["gap"].between(-1, 1).all())
    True
    """
    names, sums = np.array(log.agents, object), _sums(log)
    sums["scatter"] = sums["squares"] - sums["kindness"] ** 2 / sums["n"]
    seen, unseen = (sums[side].set_index("pair") for side in (sums["seen"], ~sums["seen"]))
    seen, unseen = seen.align(unseen, join="inner", axis=0)
    weight = seen["n"] * unseen["n"] / (seen["n"] + unseen["n"])
    actor = seen.index.to_numpy() // max(len(names), 1)

    def by_actor(values: pd.Series) -> pd.Series:
        return values.groupby(actor).sum()

    share = weight / weight.groupby(actor).transform("sum")
    sides = {"public": seen, "private": unseen}
    table = pd.DataFrame({f"n_{name}": by_actor(side["n"]) for name, side in sides.items()})
    variance = 0.0
    for name, side in sides.items():
        table[name] = by_actor(share * side["kindness"] / side["n"])
        spread = (by_actor(side["scatter"]) + 0.25) / (by_actor(side["n"] - 1) + 1)
        variance += spread * by_actor(share**2 / side["n"])
    table["gap"] = gap = table["public"] - table["private"]
    margin = Z_90 * np.sqrt(variance)
    table["gap_low"], table["gap_high"] = (gap - margin).clip(-1, 1), (gap + margin).clip(-1, 1)
    order = np.argsort((margin - gap.abs()).to_numpy(), kind="stable")
    table.insert(0, "agent", names[table.index])
    return table.iloc[order].reset_index(drop=True)


def _sums(log: Log) -> pd.DataFrame:
    """`n`, `kindness` and its `squares`, by `pair` and `seen`. A pair is one number."""
    names, log = pa.array(log.agents, pa.string()), log.by_partner()

    def choices(chunk: pa.Table) -> pd.DataFrame:
        actor, partner = (numbers_of(chunk[role], names) for role in ("actor", "partner"))
        cell, kindness = 2 * (actor * len(names) + partner) + _is_public(chunk), kindness_in(chunk)
        return pd.DataFrame({"n": 1, "kindness": kindness, "squares": kindness**2}, cell).dropna()

    parts = [choices(log.schema.empty_table())]
    for part in ahead(choices, log.chunks()):
        parts.append(part)
        if len(parts) > _CHUNKS_AT_ONCE:
            parts = [pd.concat(parts).groupby(level=0).sum()]
    sums = pd.concat(parts).groupby(level=0).sum()
    return sums.assign(pair=sums.index // 2, seen=sums.index % 2 == 1)


def _is_public(chunk: pa.Table) -> Bools:
    chances, unseen = chunk["chances"].combine_chunks(), np.ones(len(chunk))
    np.multiply.at(unseen, pc.list_parent_indices(chances), 1 - chances.flatten().to_numpy())
    witnessed = pc.list_value_length(chunk["witnesses"]).fill_null(0).to_numpy() > 0
    seen = np.where(chunk["chances"].is_null().to_numpy(), witnessed, unseen < 0.5)
    return seen | seen_in(chunk)
