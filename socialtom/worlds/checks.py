"""What a world's keys must be like together."""

from collections.abc import Sized

from socialtom.errors import located, position
from socialtom.files.settings import require_among
from socialtom.theory.rules import rho_grid
from socialtom.theory.support import Feature, features_in, features_of_utility, require_support
from socialtom.worlds.by_group import for_anyone
from socialtom.worlds.change import Change
from socialtom.worlds.description import MAX_AGENTS, Description
from socialtom.worlds.encounters import MAX_WITNESSES
from socialtom.worlds.minds import Quantity, check_spreads, stated
from socialtom.worlds.spread import Spread
from socialtom.worlds.ties import MAX_TIES, NetworkSettings
from socialtom.worlds.turnover import Turnover

MAX_ENCOUNTERS = 1_000_000_000
MAX_MOVES_IN_A_STEP = 2_000_000  # of games: a step is held in memory
_BY_GROUP = {
    "turnover": ("leave", "arrive"),
    "gossip": ("chance", "wish", "doubt"),
    "reciprocity": ("rate",),
    "partner_choice": ("strength", "drop_below"),
}


def check_world(world: Description) -> None:
    """Raise a `ValueError` that names the first key at fault."""
    _check_population(world)
    _check_names(world)
    _check_ranges(world)
    _check_support(world)
    _check_utility(world)
    _check_encounters(world)
    _check_joint_menus(world)
    _check_change(world)
    _check_turnover_and_space(world)


def _check_population(world: Description) -> None:
    listed = world.network.names
    if listed and world.agents not in (None, len(listed)):
        raise ValueError(f"agents: is {world.agents}, but the edge list has {len(listed)}.")
    if not 2 <= world.n_agents <= MAX_AGENTS:
        raise ValueError(f"agents: say how many, or name them: from 2 to {MAX_AGENTS:,}.")
    if not listed and world.n_agents < len(world.named):
        raise ValueError(f"agents: is {world.agents}, but {len(world.named)} are named.")
    shares = sum(group.share for group in world.groups.values())
    if world.n_agents > len(world.placed) and not shares and (world.groups or not listed):
        raise ValueError("groups: agents who are not named need a group with a share above 0.")
    if world.most_agents * world.steps > MAX_ENCOUNTERS:
        raise ValueError(f"agents times steps is past the limit of {MAX_ENCOUNTERS:,}.")
    world.outcomes.check_size(world.steps, len(world.groups))
    if not world.space:
        world.network.check_size(world.n_agents)


def _check_names(world: Description) -> None:
    agents = dict.fromkeys(world.network.names or world.named)
    for name, mind in world.named.items():
        require_among(name, agents, f'named: agent "{name}" is not in the edge list.')
        if mind.group is not None:
            position(f"named.{name}.group", "group", mind.group, world.groups)
        if name in mind.toward:
            raise ValueError(f"named.{name}.toward: an agent has no rho toward itself.")
    for name, group in world.network.groups.items():
        fault = f'network.groups: "{name}" is in "{group}", which is no group.'
        require_among(group, world.groups, fault)
    for name in world.groups.keys() & agents.keys():
        raise ValueError(f'"{name}" is the name of both a group and an agent.')
    for table, key in ((table, key) for table, keys in _BY_GROUP.items() for key in keys):
        setting = getattr(getattr(world, table), key, None)
        for group in setting if isinstance(setting, dict) else ():
            position(f"{table}.{key}", "group", group, world.groups)
    for place, any_mind in world.minds.items():
        for key in any_mind.model_dump(exclude_defaults=True) if any_mind.strategy else ():
            if key not in ("share", "group", "strategy", "lapse", "beta"):
                raise ValueError(f"{place}.{key}: a strategy takes the place of a mind.")
    targets = dict.fromkeys([*agents, *world.groups])
    for place, any_mind in world.minds.items():
        for target in any_mind.toward:
            fault = f'{place}.toward: cares about "{target}", who is not in this world.'
            require_among(target, targets, fault)


def _check_ranges(world: Description) -> None:
    for name, quantity in world.quantities.items():
        given = list(stated(quantity, world.minds))
        if name == "rho" and name not in world.utility.parameters:
            continue  # see `idle`
        if name == "rho" and world.uses_weights:
            if quantity.per != "pair":
                raise ValueError("network: its weights need a utility with a rho for each pair.")
            weights = [weight * world.tie_scale for *_, weight in world.network.ties]
            given.append(("network.scale: rho", Spread(values=(min(weights), max(weights)))))
        elif name == "beta":
            if world.beta in world.spreads(quantity):
                given.append(("beta", world.beta))
        elif quantity.default.exact and not quantity.fixed and _is_left_out(world, quantity, given):
            raise ValueError(
                f"groups: give every agent a spread for {name}. Left out it would be 0, "
                f"which lies outside {quantity.limits}."
            )
        check_spreads(quantity, given)


def features_of_world(world: Description) -> set[Feature]:
    """What the table of support needs to know of a world, apart from its menus."""
    is_judged_by_pair = world.can_be_seen and world.reputation.judge == "pair"
    drops, of_utility = (
        world.partner_choice.drop_below is not None,
        features_of_utility(world.utility),
    )
    if not world.recalled:
        of_utility -= {Feature.HISTORY, Feature.OPINIONS}
    return of_utility | features_in(
        {
            Feature.DEPTH: world.depth != 1,
            Feature.EPISODES: world.episodes,
            Feature.LAPSES: "lapse" in world.quantities,
            Feature.LOOKAHEAD: world.reputation.lookahead > 1,
            Feature.OPEN_NETWORK: world.turnover or world.space or drops,
            Feature.GAMES: world.games,
            Feature.SCRIPTS: world.has_scripts,
            Feature.LIES: world.gossip.can_mislead,
            Feature.WARY_WITNESSES: world.reputation.witness == "wary",
            Feature.PAIR_JUDGES: is_judged_by_pair,
        }
    )


def _check_support(world: Description) -> None:
    features = features_of_world(world)
    require_support(features - {Feature.EPISODES}, world.utility.name)
    for name in world.episodes:
        with located(name):
            require_support(features, world.utility.name)
    for name, menu in world.joint_menus.items():
        several = menu.n_partners > 1
        of_menu = features_in({Feature.SANCTIONS: menu.after, Feature.SEVERAL_PARTNERS: several})
        with located(f"menus.{name}"):
            require_support(features | of_menu, world.utility.name)


def _check_utility(world: Description) -> None:
    known = world.quantities
    moving = (answers := for_anyone(world.reciprocity.rate)) or world.change != Change()
    if moving and (known["rho"].per != "pair" or known["rho"].fixed):
        key = "reciprocity" if answers else "change"
        raise ValueError(f"{key}: needs a utility with a rho for each pair.")
    if world.evolution and world.evolution.mutation and not world.groups:
        raise ValueError("evolution.mutation: needs groups to take new minds from.")
    for name in ("rho", "theta"):
        shared = known[name].per == "population" or known[name].fixed
        if shared and getattr(world.evolution, f"{name}_mutation", None):
            raise ValueError(f"evolution.{name}_mutation: the utility gives all one {name}.")


def _check_encounters(world: Description) -> None:
    names = [*world.menus, *world.scenes, *world.errands, *world.speeches, *world.encounters]
    names += world.games
    if len(set(names)) < len(names):
        raise ValueError(
            "each menu, game, scene, errand, speech and encounter needs a name of its own."
        )
    for menu in world.menus.values():
        world.reputation.check_plans(len(menu.options))
    for name, game in world.games.items():
        world.reputation.check_plans(max(map(len, game.moves)))
        if 2 * game.mean_rounds * world.most_agents > MAX_MOVES_IN_A_STEP:
            raise ValueError(
                f"games.{name}: agents times moves in a meeting is past the limit of "
                f"{MAX_MOVES_IN_A_STEP:,}. Use fewer agents or rounds."
            )
        if 2 * game.mean_rounds * world.most_agents * world.steps > MAX_ENCOUNTERS:
            raise ValueError(f"games.{name}: its moves are past the limit of {MAX_ENCOUNTERS:,}.")


def _check_joint_menus(world: Description) -> None:
    watching, n = world.witnesses, world.most_agents
    for name, menu in world.joint_menus.items():
        if menu.after:
            # Whoever sanctions keeps its rho toward the offender and the victim.
            near = n if watching.pool == "anyone" else world.mean_degree * (world.mean_degree + 1)
            if (pairs := round(n * min(n - 1, near, 2 * world.steps))) > MAX_TIES:
                raise ValueError(
                    f"menus.{name}: third parties could come to form {pairs:,} pairs, past the "
                    f"limit of {MAX_TIES:,}. Use fewer agents or steps."
                )
        elif menu.n_partners >= n:
            raise ValueError(f"menus.{name}.partners: needs more than {menu.n_partners} agents.")


def _check_change(world: Description) -> None:
    agents = dict.fromkeys(world.network.names or world.named)
    listed = {tie[:2] for tie in world.network.ties}
    low, high = rho_grid(world.grids.rho)[[0, -1]]
    for number, change in enumerate(world.change.scheduled, 1):
        place = f"change.scheduled[{number}]"
        for name in (change.actor, change.partner):
            require_among(name, agents, f'{place}: "{name}" is neither named nor in an edge list.')
        if listed and (change.actor, change.partner) not in listed:
            raise ValueError(f'{place}: no tie runs from "{change.actor}" to "{change.partner}".')
        if change.rho is not None and not low <= change.rho <= high:
            raise ValueError(f"{place}.rho: lies outside the rho grid, {low:g} to {high:g}.")
    reach = (world.witnesses.count + 1) * world.mean_degree
    if for_anyone(world.gossip.chance) and min(reach, world.most_agents - 1) > MAX_WITNESSES:
        raise ValueError(
            f"gossip: news of one choice could reach more than {MAX_WITNESSES:,} agents. "
            "Use fewer witnesses, or a network of a smaller degree."
        )


def _check_turnover_and_space(world: Description) -> None:
    turnover, n = world.turnover or Turnover(), world.most_agents
    if (turnover.arrive or turnover.refill) and not world.groups:
        raise ValueError("turnover: strangers need a group to take their minds from.")
    if not world.n_agents <= (turnover.capacity or n) <= MAX_AGENTS:
        raise ValueError(f"turnover.capacity: must be from {world.n_agents:,} to {MAX_AGENTS:,}.")
    if world.space and (
        world.network != NetworkSettings()
        or world.partner_choice.drop_below is not None
        or (turnover.ties, turnover.form_tie, turnover.break_tie) != (None, 0, 0)
    ):
        raise ValueError(
            "space: agents meet those nearby, so give no network and no settings for ties."
        )
    # An agent keeps its rho toward all whom it has met, while both are there.
    met = max(world.mean_degree, turnover.ties or 0) + 2 * turnover.form_tie * world.steps
    if world.space:
        met = max(met, min(met * (1 + world.space.move * world.steps), world.steps))
    if (world.turnover or world.space) and (pairs := round(n * min(met, n - 1))) > MAX_TIES:
        raise ValueError(
            f"{'space' if world.space else 'turnover'}: {n:,} agents could come to form "
            f"{pairs:,} pairs, past the limit of {MAX_TIES:,}. Use fewer agents or steps, or "
            "a lower turnover.capacity."
        )


def _is_left_out(world: Description, quantity: Quantity, given: Sized) -> bool:
    """A population's parameter needs only one spread."""
    return bool(world.left_out(quantity)) and not (given and quantity.per == "population")
