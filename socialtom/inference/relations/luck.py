"""Whether the two directions of a tie share their luck, because people answer each other.

The social relations model takes the errors of A's rho toward B and of B's toward A to be
independent. If a kind turn is answered in kind they are not, and chance passes for a lasting bond.

With fixed minds, however alike, whether A is kinder than usual to B is independent of whether B has
just been kinder than usual to A. That is tested here, on choices alone. The bar is far lower than
in `omissions`, which asserts that people answer: a bond may be asserted only if they seem not to.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from socialtom.inference.decisions import Decisions, gap, scaled
from socialtom.inference.recall import last_received
from socialtom.inference.result import Inference
from socialtom.inference.unread import beyond_the_usual
from socialtom.logs.log import Log

MOST_CHOICES = 200_000  # the first of a longer log
STANDARD_ERRORS = 2.0


def seem_to_answer(inference: Inference) -> bool:
    """Whether there is any reason to think so, which the model does not allow for."""
    if inference.settings.get("allows_for_answers"):
        return False
    return bool(inference.settings.get("answers_in_kind")) or _shares_luck(inference.log)


def _shares_luck(log: Log) -> bool:
    """Of a choice log with steps. A run's rules already say what its minds do."""
    if log.rules is not None or not log.timed:
        return False
    turns = _turns(log).dropna()
    kindness = beyond_the_usual(turns[["given", "received"]], turns["pair"].to_numpy())
    of_dyads = kindness.prod(axis=1).groupby(turns["dyad"]).sum()
    return bool(of_dyads.mean() > STANDARD_ERRORS * of_dyads.sem() + 1e-12)


def _turns(log: Log) -> pd.DataFrame:
    """For each choice in order, how kind it was and how kind the partner's last one was."""
    chunks: list[pa.Table] = []
    for chunk in log.chunks():
        chunks.append(chunk[: MOST_CHOICES - sum(map(len, chunks))])
        if len(chunks[-1]) < len(chunk):
            break
    made = Decisions.of(pa.concat_tables(chunks), log.agents, log.episodes)
    given = scaled(made.other, made.option_start)[made.taken]
    turns = {
        "pair": made.pair,
        "dyad": (np.sort(made.pairs) @ [made.n_agents, 1])[made.pair],
        "given": np.where(gap(made.other, made.option_start) > 0, given, np.nan),
        "received": last_received(replace(log, read=lambda: iter(chunks)))[made.position],
    }
    return pd.DataFrame(turns, made.position).sort_index()
