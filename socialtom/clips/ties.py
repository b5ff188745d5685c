"""From what each agent did in each clip to its lasting rho toward each other agent.

A clip is one choice for each tie in it: to serve, ignore or thwart what the partner wants. The
choice follows the usual softmax of the linear utility, but it is seen only through the tracks. So
its log has a column `evidence`, with the likelihood of the tracks under each option.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from socialtom.arrays import Floats
from socialtom.clips.clip import Clip
from socialtom.clips.clock import in_action, tick_length
from socialtom.clips.minds import CONDUCT
from socialtom.clips.observer import ClipPosterior
from socialtom.inference.blocks import Map
from socialtom.inference.findings import EDGE_COLUMNS, describe_rho, estimate_table
from socialtom.inference.result import Inference
from socialtom.inference.verdicts import NEAR_ZERO, NOT_SHOWN, WITH_INTERVAL
from socialtom.logs.log import SCHEMA, Log
from socialtom.theory.choice import log_policy, normalise
from socialtom.theory.utility import LINEAR

#: Tracks hold no payoffs, so these set the scale of rho: at 0.4, to serve is as good as to ignore.
COST, BETA = 0.4, 6.0
MENU = {"actor_payoff": [-COST, 0.0, -COST], "partner_payoff": [1.0, 0.0, -1.0]}
MISREAD = 0.1  # the chance that a clip's reading says nothing of it, about the error rate on PHASE
#: A reading with less probability counts for nothing. Its lean may be a fault of the model, which
#: would add up over the clips.
CLEAR = 2 / 3
LEAST_SHOWN = 1.5  # clips in which an actor is expected to have done what its verdict says
#: Those must be so many times the expected number of clips in which it did otherwise (rows).
_AGAINST = np.array([[0, 4, 2], [0, 0, 0], [2, 4, 0]])
STRETCH = 60  # ticks: a clip of at least twice as many is cut into stretches, each one choice
_RHO = np.linspace(-1, 1, 81)
_EXTRAS = ("evidence", "chance")  # of each option; the second is from its clip alone
_SCALE = (
    "Tracks hold no payoffs, so rho says how steadily an agent served or thwarted another, clip "
    f"after clip: as often as it ignored it at {COST:g} either way, and nearly always at 1."
)


def stretches(pair: Clip) -> list[Clip]:
    """A long recording in parts, since in each of them the agents may choose afresh."""
    active = in_action(pair)
    if (count := int(np.ptp(active.frames) / tick_length(active) // STRETCH)) < 2:
        return [pair]
    pair = active
    parts = np.array_split(np.arange(len(pair.frames)), count)
    named = ((f"{pair.name}, from frame {pair.frames[part[0]]:g}", part) for part in parts)
    return [replace(pair, name=name, frames=pair.frames[k], xy=pair.xy[k]) for name, k in named]


def log_of(name: str, readings: Iterable[tuple[Clip, ClipPosterior]]) -> Log:
    """A row for each agent of each pair that was read."""
    rows: list[dict[str, Any]] = []
    for step, (clip, found) in enumerate(readings):
        agents, chances = list(found.conduct.index), found.conduct[list(CONDUCT)].to_numpy()
        for k, (actor, partner) in enumerate([agents, agents[::-1]]):
            is_clear = chances[k].max() >= CLEAR
            evidence = found.evidence.to_numpy()[k] if is_clear else np.ones(len(CONDUCT))
            told = {"event": clip.name, "step": step, "actor": actor, "partner": partner}
            likeliest = chances[k].argmax() if is_clear else CONDUCT.index("ignores")
            seen = dict(zip(_EXTRAS, (evidence, chances[k]), strict=True))
            rows.append(told | MENU | seen | {"chosen": likeliest, "witnesses": []})
    schema = pa.schema([*SCHEMA, *((each, pa.list_(pa.float64())) for each in _EXTRAS)])
    return Log.of(name, [pa.Table.from_pylist(rows, schema)])


@dataclass(frozen=True)
class MotionObserver:
    """Pools the clips of agents who are named alike. Each tie's prior is even from -1 to 1."""

    movers: Mapping[str, Any]

    def observe(self, log: Log, map: Map = map) -> Inference:
        table = log.table()
        evidence, chances = (np.reshape(table[each].to_pylist(), (-1, 3)) for each in _EXTRAS)
        options = {name: np.array(payoffs) for name, payoffs in MENU.items()}
        policy = np.exp(log_policy(LINEAR.values(options, {"rho": _RHO[:, None]}), BETA))
        of_clips = np.log(MISREAD + (1 - MISREAD) * evidence @ policy.T)
        pairs = [table[role].to_pylist() for role in ("actor", "partner")]
        by_tie = (
            pd.DataFrame(
                np.c_[np.ones(len(table)), chances, chances * (chances >= CLEAR), of_clips]
            )
            .groupby(pairs)
            .sum()
        )
        n, expected, shown, log_likelihood = np.split(by_tie.to_numpy(), [1, 4, 7], axis=1)
        posterior = np.exp(normalise(log_likelihood))
        edges = by_tie.index.to_frame(index=False, name=["actor", "partner"])
        edges = edges.assign(n=n[:, 0].astype(np.int64), **describe_rho(posterior, _RHO))
        edges = edges.assign(**_verdicts(edges, expected, shown))[EDGE_COLUMNS]
        agents = pd.DataFrame({"agent": edges["actor"].unique()})
        agents = agents.assign(theta_mean=np.nan, theta_sd=np.nan)
        settings = {"watched": False, "could_help": True, "could_hinder": True}
        told = {"options": CONDUCT, "shown": ["chance"], "movers": dict(self.movers)}
        told |= {
            "pooling": {
                "cost": COST,
                "beta": BETA,
                "misread": MISREAD,
                "clear": CLEAR,
                "least": LEAST_SHOWN,
            }
        }
        return Inference(
            *("motion", log, _RHO, posterior, edges, agents, (), settings | told, self.observe),
            estimates=estimate_table(edges, agents, []),
            limits=(_SCALE,),
        )


def _verdicts(edges: pd.DataFrame, expected: Floats, shown: Floats) -> dict[str, np.ndarray]:
    """A verdict needs the interval, and clips that clearly show it, against those that may not."""
    served, ignored, thwarted = ((shown >= LEAST_SHOWN) & (shown >= expected @ _AGAINST)).T
    low, high = edges["rho_low"], edges["rho_high"]
    cases = {
        "indifferent": ignored & (low > -NEAR_ZERO) & (high < NEAR_ZERO),
        "helps": served & (low > 0),
        "hinders": thwarted & (high < 0),
    }
    verdict = np.select(list(cases.values()), list(cases), "unknown")
    return {"verdict": verdict, "reason": np.where(verdict == "unknown", NOT_SHOWN, WITH_INTERVAL)}
