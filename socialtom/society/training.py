"""Simulated runs with known minds, for the cue observer to learn from.

None is the run that it will be scored on: each has minds and choices of its own.
"""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from socialtom.arrays import Floats, Ints
from socialtom.baselines.cues import TrainingRun
from socialtom.errors import InferenceWarning, InputError
from socialtom.logs.log import Log
from socialtom.society.community import Community
from socialtom.society.lists import Lists
from socialtom.society.occasions import Occasions
from socialtom.society.regard import NoFixedPointError
from socialtom.theory.replay import Choosers
from socialtom.theory.rules import Reputation, theta_grid
from socialtom.theory.utility import LINEAR, PAYOFFS, Utility, with_lapses
from socialtom.theory.values import ValueTables
from socialtom.theory.witnesses import Witnesses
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


def training_runs(
    log: Log,
    rho: Floats,
    theta: Floats,
    betas: tuple[float, float],
    reputation: Reputation,
    utility: Utility | None = None,
) -> list[TrainingRun]:
    """A choice log's own menus and audiences, faced again by made-up minds.

    Rho is uniform; theta is 0 for half of the actors and uniform for the rest; beta is log-uniform
    between `betas`. Any other parameter of the `utility`, which is by default the log's own or the
    linear one, is drawn from its prior. The log's own choices are not read.
    """
    rng = np.random.default_rng(0)
    table = _of_some_actors(log.table(), rng)
    occasions = _occasions(table, log.agents)
    pair, pairs = pd.MultiIndex.from_frame(
        table.select(["actor", "partner"]).to_pandas()
    ).factorize()
    actor, actors = pd.factorize(table["actor"].to_numpy())
    owners = {"pair": pair, "actor": actor, "population": np.zeros_like(actor)}
    utility = utility or (log.rules and log.rules.utility) or LINEAR
    others = [each for each in utility.parameters.values() if each.name not in _MADE_UP]
    typical = {each.name: each.typical for each in others}
    typical |= log.rules.typical if log.rules else {}
    options = {
        name: pc.list_flatten(table[name if name in PAYOFFS else log.extra(name)]).to_numpy()
        for name in dict.fromkeys([*PAYOFFS, *utility.columns])
    }
    n_options = pc.list_value_length(table["actor_payoff"]).to_numpy()
    runs: list[TrainingRun] = []
    while not _enough(runs):
        edges = pairs.to_frame(False, ["actor", "partner"])
        edges["rho"] = _any_minds(rng, len(pairs), rho)
        agents = pd.DataFrame({"agent": actors, "theta": _any_minds(rng, len(actors), theta, 0.5)})
        beta = np.exp(_any_minds(rng, len(actors), np.log(betas)))[actor]
        minds = {"rho": edges["rho"].to_numpy()[pair]}
        for each in others:
            drawn = each.prior.at_scores(rng.normal(size=owners[each.per].max() + 1))
            minds[each.name] = drawn[owners[each.per]]
        worth = utility.values(options, {k: v.repeat(n_options) for k, v in minds.items()})
        if not np.isfinite(worth).all():
            raise InputError(f"{log.name}: {utility.name} is not finite for some option and mind.")
        choosers = Choosers(
            np.array(worth), agents["theta"].to_numpy()[actor], rng.random(len(actor))
        )
        if "lapse" in minds:  # an actor to whom nothing matters chooses evenly
            lapses = rng.random(len(actor)) < minds["lapse"]
            choosers.utility[lapses.repeat(n_options)] = choosers.theta[lapses] = 0.0
        tables = _as_witnesses_suppose(utility, options, n_options, typical, rho, beta)
        witnesses = Witnesses(len(log.agents), rho, reputation, theta)
        chosen = pa.array(occasions.choose(witnesses, tables, beta, choosers), pa.int32())
        faced = table.set_column(table.schema.get_field_index("chosen"), "chosen", chosen)
        runs.append(TrainingRun(Log.of(log.name, [faced]), edges, agents))
    return runs


def _of_some_actors(table: pa.Table, rng: np.random.Generator) -> pa.Table:
    """All the rows of as many actors as make about `DECISIONS`."""
    actors = rng.permutation(np.array(table["actor"].unique().to_pylist(), object))
    kept = actors[: max(len(actors) * DECISIONS // len(table), 1)]
    return table.filter(pc.is_in(table["actor"], pa.array(kept.tolist())))


def _occasions(table: pa.Table, agents: Sequence[str]) -> Occasions:
    number = {name: place for place, name in enumerate(agents)}
    suspected, informed = [], []
    chances: list[float] = []
    for row in table.select(["witnesses", "hearers", "suspected", "chances"]).to_pylist():
        suspected.append([number[name] for name in row["suspected"] or row["witnesses"]])
        chances += row["chances"] or [1.0] * len(suspected[-1])
        informed.append(
            sorted({number[name] for name in row["witnesses"] + (row["hearers"] or [])})
        )
    actor, partner = (
        np.array([number[name] for name in table[role].to_pylist()])
        for role in ("actor", "partner")
    )
    step = np.array(table["step"], np.int64)
    return Occasions(
        step,
        actor,
        partner,
        Lists.from_rows(suspected),
        np.array(chances),
        Lists.from_rows(informed),
    )


def _as_witnesses_suppose(
    utility: Utility,
    options: dict[str, Floats],
    n_options: Ints,
    typical: dict[str, float],
    rho: Floats,
    beta: Floats,
) -> ValueTables:
    """What each option is worth to a `typical` mind with each `rho`."""
    n, most = len(n_options), int(n_options.max())
    own, other = (np.array(options[name]) for name in PAYOFFS)
    menus = np.append(0, n_options.cumsum()), own, other
    if utility.is_plain and "lapse" not in typical:
        return ValueTables(rho, *menus, np.full(n, -1), np.empty((0, 0, 0)), most)
    values = np.full((n, most, len(rho)), -np.inf)
    values[np.arange(most) < n_options[:, None]] = utility.table(options, typical, rho)
    values = with_lapses(values, beta[:, None, None], typical.get("lapse", 0.0))
    # Kernels read such tables on an even grid, which `rho` need not be. Its places are one.
    return ValueTables(np.arange(float(len(rho))), *menus, np.arange(n), values, most)
