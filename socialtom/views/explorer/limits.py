"""How much of a large population the page carries, and the sentences that say what it does not."""

import math
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from socialtom.arrays import Ints
from socialtom.inference.blocks import BLOCK_CELLS
from socialtom.inference.decisions import numbers_of
from socialtom.inference.retrace import informed
from socialtom.logs.log import Log

MAX_TIES = 150_000  # with an estimate
MAX_DETAILED = 12_000  # with a posterior, a course and encounters
MAX_DETAILED_IN_SCENES = 2_000
MAX_CHOICES = 500_000  # behind those
MAX_ROUNDS = 3_000  # choices of one actor
MAX_POINTS = 300_000  # of all of an observer's courses
MAX_SEEN = 1_500_000  # choices times their witnesses, behind the agents' views
MAX_VIEW_TIES = 60_000
# A log past these limits can only be sampled, and a small sample serves as well as a large one.
SAMPLE_DETAILED, SAMPLE_VIEWS = 2_000, 100
# Time goes with grid points times ties times rounds for courses, and times choices for views.
_COURSE_WORK, _VIEW_WORK = 2.5e8, 6e8
_GRIDLESS_CELLS = 2_000  # an observer without grids costs about as much as this many points


def cells(inference: Any) -> int:
    """How many minds the observer entertains for each pair."""
    grids = inference.settings.get("grids", {})
    sizes = [len(grids[name]) for name in ("rho", "theta", "beta") if name in grids]
    return math.prod(sizes) if sizes else _GRIDLESS_CELLS


def detailed_actors(inference: Any, first: list[str]) -> tuple[list[str], list[str]]:
    """The actors whose ties are carried in full, preferring `first`; and what is left out."""
    actors = inference.edges.groupby("actor")["n"].agg(ties="size", choices="sum")
    fitting = actors.loc[pd.Index(first, object).append(actors.index).unique()]
    fitting = fitting[fitting["choices"] <= MAX_ROUNDS]
    ties, size = fitting["ties"].cumsum(), max(cells(inference), 8 * len(inference.rho))
    most = MAX_DETAILED_IN_SCENES if inference.log.episodes else MAX_DETAILED
    fitting = fitting[
        (ties <= min(most, BLOCK_CELLS / size))
        & (fitting["choices"].cumsum() <= MAX_CHOICES)
        & (ties * fitting["choices"].cummax() * size <= _COURSE_WORK)
    ]
    if len(fitting) < len(actors):
        fitting = fitting[fitting["ties"].cumsum() <= max(SAMPLE_DETAILED, actors["ties"].max())]
    sentence = (
        f"Posteriors, courses, encounters and earlier times are carried for the ties of "
        f"{len(fitting):,} of the {len(actors):,} actors: first those with the strongest ties, "
        "and those whose public and private conduct differ most. "
        "In Python, Inference.course(actor, partner) gives any pair's."
    )
    return fitting.index.tolist(), [sentence] if len(fitting) < len(actors) else []


def viewed_witnesses(inference: Any) -> tuple[list[str], list[str]]:
    """The agents whose own views are carried, or none if nobody saw anything; and what is not."""
    log, n = inference.log, len(inference.log.agents)
    most = min(MAX_SEEN, _VIEW_WORK / cells(inference))
    agents, seen = pa.array(log.agents, pa.string()), np.zeros(n, int)
    for chunk in log.chunks():
        seen += np.bincount(informed(chunk, agents).who, minlength=n)
        if seen.sum() > most:
            break
    if not seen.any():
        return [], []
    if inference.replay is None:
        return [], ["Agents' own views are left out. In Python, Inference.seen_by gives one."]
    seen, known = _seen_by_first(log, n if seen.sum() <= most else min(SAMPLE_VIEWS, n))
    most_ties = min(MAX_VIEW_TIES, _VIEW_WORK / 5 / cells(inference))
    fitting = int(((seen.cumsum() <= most) & (known.cumsum() <= most_ties)).sum())
    count = n if fitting == n else min(fitting, SAMPLE_VIEWS)
    sentence = (
        f"The views of the first {count:,} of the {n:,} agents by name are carried. "
        "In Python, Inference.seen_by(agent) gives anyone's."
    )
    return list(log.agents[:count]), [sentence] if count < n else []


def _seen_by_first(log: Log, count: int) -> tuple[Ints, Ints]:
    """How many choices each of the first `count` agents knows of, and of how many ties."""
    agents, n = pa.array(log.agents, pa.string()), len(log.agents)
    parts = [np.empty(0, np.int64)]
    for chunk in log.seen_by_any(log.agents[:count]).chunks():
        people = informed(chunk, agents)
        actor, partner = (numbers_of(chunk[role], agents) for role in ("actor", "partner"))
        pair = np.repeat(actor * n + partner, people.lengths)
        parts.append((pair * n + people.who)[people.who < count])
    sightings = np.concatenate(parts)
    seen, known = (np.bincount(s % n, minlength=count) for s in (sightings, pd.unique(sightings)))
    return seen, known
