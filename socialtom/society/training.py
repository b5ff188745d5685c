"""Simulated runs with known minds, for the cue observer to learn from.

None is the run that it will be scored on: each has minds and choices of its own.
"""

import warnings
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from socialtom import lists
from socialtom.arrays import Floats
from socialtom.baselines.cues import TrainingRun
from socialtom.errors import InferenceWarning, InputError
from socialtom.inference.decisions import Decisions
from socialtom.inference.excerpt import Excerpt
from socialtom.inference.replicates import choose_in_turn
from socialtom.logs.log import SCHEMA, Log
from socialtom.society.community import Community
from socialtom.society.regard import NoFixedPointError
from socialtom.theory.replay import Choosers
from socialtom.theory.rules import Reputation, theta_grid
from socialtom.theory.utility import LINEAR
from socialtom.worlds.world import World

PAIRS = 2000  # enough to learn from
DECISIONS = 120_000  # or as many as there is time for
ACTORS = 12  # and never fewer actors than this
MOST_AGENTS = 200
MOST_REFUSALS = 100  # in a row, of minds that have no fixed point
_MADE_UP = ("rho", "theta", "beta")  # in `training_runs`, from ranges of their own


def _enough(runs: list[TrainingRun]) -> bool:
    actors = sum(len(run.agents) for run in runs)
    pairs = sum(len(run.edges) for run in runs)
    rows = sum(len(chunk) for run in runs for chunk in run.log.chunks())
    return actors >= ACTORS and (pairs >= PAIRS or rows >= DECISIONS or len(runs) >= 200)


def _any_minds(rng: np.random.Generator, n: int, grid: Floats, zero: float = 0.0) -> Floats:
    return np.where(rng.random(n) < zero, 0.0, rng.uniform(grid[0], grid[-1], n))


def _scaled(world: World, share: float) -> dict[str, Any]:
    """The space and the arrivals that suit a `share` of the world's agents."""
    scaled: dict[str, Any] = {}
    if space := world.space:
        width, height = (max(round(side * share**0.5), 1) for side in (space.width, space.height))
        scaled["space"] = space.replace(width=width, height=height)
    if turnover := world.turnover:
        means = turnover.arrive
        by_group = isinstance(means, dict)
        scaled["turnover"] = turnover.replace(
            arrive={group: share * n for group, n in means.items()} if by_group else share * means,
            capacity=max(round(share * world.most_agents), 2),
        )
    return scaled


def _community(world: World, planned: dict[str, Any] | None) -> Community:
    if not world.space:
        return Community(world, planned=planned)
    from socialtom.society.model import Society  # Mesa is slow to import, and only a grid needs it

    with warnings.catch_warnings(action="ignore", category=InferenceWarning):
        return Society(world, seed=world.seed, collect=False)


def other_runs(world: World, episodes: dict[str, Any] | None = None) -> list[TrainingRun]:
    """Runs of `world` under other seeds, with at most `MOST_AGENTS` unless all are listed.

    Agents whom the world names or lists would have the same minds under every seed, which would
    give the truth away. In such a world, minds are drawn from anywhere on the grids instead.
    Minds with no fixed point are passed over, as the run itself would have been refused.
    """
    fixed = bool(world.named or world.uses_weights)
    agents = world.n_agents if fixed or world.network.ties else min(world.n_agents, MOST_AGENTS)
    scaled = _scaled(world, agents / world.n_agents)
    steps = min(world.steps, max(DECISIONS // min(agents, 40), 1))
    rng, regard = np.random.default_rng([world.seed, 1]), world.quantities["rho"]

    def another() -> Community:
        changes = {"seed": world.seed + 1 + int(rng.integers(2**62)), "agents": agents}
        community = _community(world.model_copy(update=changes | scaled), episodes)
        for member in community.members if fixed else []:
            rho = _any_minds(rng, len(member.rho), np.array([regard.low, regard.high]))
            if regard.per != "pair" and len(rho):
                rho[:] = member.parameters["rho"] = rho.item(0)
            member.rho = dict(zip(member.rho, rho.tolist(), strict=True))
            member.theta = _any_minds(rng, 1, theta_grid(world.grids.theta), zero=0.5).item()
        community.keep_member_arrays()
        with warnings.catch_warnings(action="ignore", category=InferenceWarning):
            for _ in range(steps):
                community.step()
        return community

    runs: list[TrainingRun] = []
    while not _enough(runs):
        for _ in range(MOST_REFUSALS):
            with suppress(NoFixedPointError):
                community = another()
                break
        else:
            raise InputError(
                f"{world.name}: the cues cannot be trained: at damping {world.damping:g}, regard "
                f"had no fixed point in {MOST_REFUSALS} runs with other minds. Lower the damping, "
                "or use simulate and infer with another observer."
            )
        episodes = dict(community.episodes)  # with the plans that they have made
        truth = community.truth
        runs.append(TrainingRun(community.log.by_partner(), truth.edges, truth.agents))
    return runs


def _with_plans(worth: Floats, made: Decisions, grid: Floats, rho: Floats) -> Floats:
    """A move in an episode is worth what was planned at the point of the `grid` nearest `rho`."""
    moves = np.flatnonzero(made.planned_row >= 0)
    if len(moves):
        nearest = np.abs(rho[moves, None] - grid).argmin(axis=1)
        planned = made.planned[grid.tobytes()][made.planned_row[moves], :, nearest]
        is_option = np.arange(planned.shape[1]) < made.n_options[moves, None]
        worth[lists.runs(made.option_start, moves)] = planned[is_option]
    return worth


def training_runs(
    log: Log,
    rho: Floats,
    theta: Floats,
    betas: tuple[float, float],
    reputation: Reputation,
) -> list[TrainingRun]:
    """A choice log's own menus and audiences, faced again by made-up minds.

    Rho is uniform; theta is 0 for half of the actors and uniform for the rest; beta is log-uniform
    between `betas`. Any other parameter of the log's own utility, if it has one, is drawn from its
    prior. The log's own choices are not read.
    """
    rng = np.random.default_rng(0)
    table = _of_some_actors(log.table(), rng)
    # In the order of the rows and not the alphabet's, or names would decide who gets which mind.
    met = (name for role in ("actor", "partner") for name in table[role].unique().to_pylist())
    order = list(dict.fromkeys([*met, *log.agents]))
    made, names = Decisions.of(table, order, log.episodes, [rho]), np.array(order, object)
    excerpt = Excerpt(log, table, made)
    actor, n_options = made.owner[made.pair], made.n_options
    owners = {"pair": made.pair, "actor": actor, "population": np.zeros_like(actor)}
    utility = (log.rules and log.rules.utility) or LINEAR
    others = [each for each in utility.parameters.values() if each.name not in _MADE_UP]
    typical = {each.name: each.typical for each in others}
    typical |= log.rules.typical if log.rules else {}
    options = excerpt.features(utility)
    runs: list[TrainingRun] = []
    while not _enough(runs):
        edges = pd.DataFrame(names[made.pairs], columns=["actor", "partner"])
        edges["rho"] = _any_minds(rng, len(edges), rho)
        agents = pd.DataFrame({"agent": names[made.actors]})
        agents["theta"] = _any_minds(rng, len(agents), theta, 0.5)
        beta = np.exp(_any_minds(rng, len(agents), np.log(betas)))[actor]
        minds = {"rho": edges["rho"].to_numpy()[made.pair]}
        for each in others:
            drawn = each.prior.at_scores(rng.normal(size=owners[each.per].max() + 1))
            minds[each.name] = drawn[owners[each.per]]
        worth = utility.values(options, {k: v.repeat(n_options) for k, v in minds.items()})
        if not np.isfinite(worth).all():
            raise InputError(f"{log.name}: {utility.name} is not finite for some option and mind.")
        choosers = Choosers(
            _with_plans(np.array(worth), made, rho, minds["rho"]),
            agents["theta"].to_numpy()[actor],
            rng.random(len(actor)),
        )
        lapses = np.zeros(len(actor), bool)
        if "lapse" in minds:
            lapses = rng.random(len(actor)) < minds["lapse"]
        tables = made.values(rho)
        if not utility.is_plain or "lapse" in typical:
            supposed = utility.table(options, typical, rho)
            tables = made.values_given(supposed, beta, typical.get("lapse", 0.0))
        taken = choose_in_turn(made, choosers, lapses, beta, tables, reputation, rho, theta)
        chosen = pa.array(taken[made.position.argsort()], pa.int32())
        faced = excerpt.table.set_column(SCHEMA.get_field_index("chosen"), "chosen", chosen)
        runs.append(TrainingRun(Log.of(log.name, [faced]), edges, agents))
    return runs


def _of_some_actors(table: pa.Table, rng: np.random.Generator) -> pa.Table:
    """All the rows of as many actors as make about `DECISIONS`."""
    actors = rng.permutation(np.array(table["actor"].unique().to_pylist(), object))
    kept = actors[: max(len(actors) * DECISIONS // len(table), 1)]
    return table.filter(pc.is_in(table["actor"], pa.array(kept.tolist())))
