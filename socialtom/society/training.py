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

from socialtom.arrays import Floats
from socialtom.baselines.cues import TrainingRun
from socialtom.errors import InferenceWarning, InputError
from socialtom.logs.log import Log
from socialtom.society.community import Community
from socialtom.society.regard import NoFixedPointError
from socialtom.theory.reputation import pick, with_reputation
from socialtom.theory.rules import Reputation, theta_grid
from socialtom.theory.utility import LINEAR, PAYOFFS, Utility, with_lapses
from socialtom.theory.witnesses import Witnesses
from socialtom.worlds.world import World

PAIRS = 2000  # enough to learn from
DECISIONS = 120_000  # or as many as there is time for
ACTORS = 12  # and never fewer actors than this
MOST_AGENTS = 200
MOST_REFUSALS = 100  # in a row, of minds that have no fixed point
_MADE_UP = ("rho", "theta", "beta")  # in a rehearsal, from ranges of their own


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


def rehearsals(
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
    log.refuse_several("the cue observer, without a world to train on,")
    rng, whole = np.random.default_rng(0), log.table()
    actors = rng.permutation(np.array(whole["actor"].unique().to_pylist(), object))
    kept = pa.array(actors[: max(len(actors) * DECISIONS // len(whole), 1)].tolist())
    table = whole.filter(pc.is_in(whole["actor"], kept))
    menus = table.drop_columns("chosen").to_pylist()
    number = {name: index for index, name in enumerate(log.agents)}
    pairs = list(dict.fromkeys((row["actor"], row["partner"]) for row in menus))
    names = list(dict.fromkeys(actor for actor, _ in pairs))
    utility = utility or (log.rules and log.rules.utility) or LINEAR
    others = [each for each in utility.parameters.values() if each.name not in _MADE_UP]
    typical = {each.name: each.typical for each in others} | (
        log.rules.typical if log.rules else {}
    )
    options = {
        name: pc.list_flatten(table[name if name in PAYOFFS else log.extra(name)]).to_numpy()
        for name in dict.fromkeys([*PAYOFFS, *utility.columns])
    }
    n_options = pc.list_value_length(table["actor_payoff"]).to_numpy()
    ends = np.cumsum(n_options)[:-1]
    tables = np.split(np.ascontiguousarray(utility.table(options, typical, rho)), ends)
    owners = {  # of each option's parameters
        "pair": pd.factorize(pd.Series([(row["actor"], row["partner"]) for row in menus]))[0],
        "actor": pd.factorize(pd.Series([row["actor"] for row in menus]))[0],
        "population": np.zeros(len(menus), int),
    }
    owners = {per: np.repeat(owner, n_options) for per, owner in owners.items()}
    runs: list[TrainingRun] = []
    while not _enough(runs):
        regard = dict(zip(pairs, _any_minds(rng, len(pairs), rho), strict=True))
        thetas = dict(zip(names, _any_minds(rng, len(names), theta, zero=0.5), strict=True))
        beta = dict(zip(names, np.exp(_any_minds(rng, len(names), np.log(betas))), strict=True))
        witnesses, chosen = Witnesses(len(number), rho, reputation, theta), []
        minds = {"rho": np.array([*regard.values()])[owners["pair"]]}
        for each in others:
            drawn = each.prior.at_scores(rng.normal(size=owners[each.per].max() + 1))
            minds[each.name] = drawn[owners[each.per]]
        worths = utility.values(options, minds)
        if not np.isfinite(worths).all():
            raise InputError(f"{log.name}: {utility.name} is not finite for some option and mind.")
        lapses = minds.get("lapse", np.zeros(len(worths)))[np.append(0, ends)].tolist()
        for row, values, worth, lapse in zip(
            menus, tables, np.split(worths, ends), lapses, strict=True
        ):
            actor, pair = row["actor"], (number[row["actor"]], number[row["partner"]])
            if "lapse" in typical:
                values = with_lapses(values, beta[actor], typical["lapse"])
            audience = [number[name] for name in row["suspected"] or row["witnesses"]]
            chances = np.array(row["chances"] or [1.0] * len(audience))
            if audience:
                gains = witnesses.gains(values, beta[actor], *pair, audience, chances, row["step"])
                worth = with_reputation(worth, gains, thetas[actor], reputation.patience)
            if lapse and rng.random() < lapse:
                worth = np.zeros(len(worth))
            chosen.append(pick(worth, beta[actor], rng.random()))
            if told := sorted({number[name] for name in row["witnesses"] + (row["hearers"] or [])}):
                witnesses.watch(
                    values, beta[actor], chosen[-1], *pair, told, row["step"], chances.sum()
                )
        column = table.schema.get_field_index("chosen")
        faced = table.set_column(column, "chosen", pa.array(chosen, pa.int32()))
        ties = [(*pair, value) for pair, value in regard.items()]
        edges = pd.DataFrame(ties, columns=["actor", "partner", "rho"])
        agents = pd.DataFrame(thetas.items(), columns=["agent", "theta"])
        runs.append(TrainingRun(Log.of(log.name, [faced]), edges, agents))
    return runs
