"""What each actor gave, beside what a model expects of it."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from socialtom.arrays import Bools, Floats
from socialtom.inference.axes import Z_90
from socialtom.inference.decisions import Decisions, gap, scaled


def conduct_table(
    made: Decisions, chances: Floats, agents: Sequence[str], rows: Bools | bool = True
) -> pd.DataFrame:
    """Each actor's `observed` and `predicted` share of what it could have given, from 0 to 1.

    `chances` are those of every option. The interval is what chance alone would allow. Only the
    decisions in `rows` count, and only those that affected the partner. A choice that pays several
    counts once for each.
    """
    made, decision, option = made.shares
    chances, rows = chances[option], rows if isinstance(rows, bool) else rows[decision]
    first, counts = made.option_start[:-1], made.n_options
    span = gap(made.other, made.option_start)
    share = scaled(made.other, made.option_start) * (span > 0).repeat(counts)
    expected = np.add.reduceat(chances * share, first)
    total = np.bincount(option, share)[option]  # over partners, whose shares are not independent
    variance = np.add.reduceat(chances * (share - expected.repeat(counts)) * total, first)
    each = {"observed": share[first + made.chosen], "predicted": expected, "variance": variance}
    actor = pd.Series(np.array(agents, object)[made.pairs[made.pair, 0]], name="actor")
    groups = pd.DataFrame(each)[(span > 0) & rows].groupby(actor)
    table = groups.mean().assign(n=groups.size())
    reach = Z_90 * np.sqrt(table.pop("variance").clip(lower=0) / table["n"])
    ends = {
        "predicted_low": table["predicted"] - reach,
        "predicted_high": table["predicted"] + reach,
    }
    table = table.assign(**{key: end.clip(0, 1) for key, end in ends.items()})
    return table.reset_index()[["actor", "n", "observed", "predicted", *ends]]
