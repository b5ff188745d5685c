"""Settings of a valid world that can have no effect on its run.

They are not refused, since a sweep or a control condition may switch off what they depend on.
"""

from collections.abc import Iterator

from socialtom.theory.published import built_in_name
from socialtom.theory.recalled import OF_BELIEFS
from socialtom.worlds.by_group import for_anyone
from socialtom.worlds.minds import stated
from socialtom.worlds.world import World


def idle_settings(world: World) -> list[str]:
    """A sentence for each cause, which names the keys that it leaves idle."""
    return [
        f"{world.name}: {', '.join(keys)} {'has' if len(keys) == 1 else 'have'} no effect: {cause}."
        for keys, cause in _causes(world)
        if keys
    ]


def _causes(world: World) -> Iterator[tuple[list[str], str]]:
    def given(*keys: str) -> list[str]:
        return [key for key in keys if _differs(world, key)]

    watching = world.witnesses
    bystanders = watching.watched and watching.count
    partner, gossip = world.partners_see, for_anyone(world.gossip.chance)
    if not gossip:
        yield given("gossip.wish", "gossip.doubt"), "nobody gossips. See gossip.chance"
    if not for_anyone(world.gossip.wish):
        yield given("gossip.lying_cost"), "nobody would lie. See gossip.wish"
    if not (watching.notice and world.can_be_seen):
        has_theta = any(mind.theta and mind.theta.exact != 0 for mind in world.minds.values())
        keys = ["theta"] if has_theta else []
        keys += given("reputation", "gossip", "reciprocity")
        keys += [] if world.partner_choice.round_robin else given("partner_choice")
        keys += [name for name in world.recalled if name in OF_BELIEFS]
        yield keys, "nobody ever witnesses a choice. See witnesses.watched"
    elif not (partner or gossip or world.reputation.judge == "character"):
        yield given("reciprocity"), "no partner learns what was done to it. See witnesses.partner"
    if not (watching.notice and (bystanders or (partner and world.pays_several))):
        sanctions = [f"menus.{name}" for name, menu in world.menus.items() if menu.after]
        yield sanctions, "no third party ever witnesses a choice. See witnesses.watched"
    # Those that `reciprocal` has besides these two are there to be left at 0.
    is_reciprocal = built_in_name(world.utility.formula) == "reciprocal"
    expected = ("rho", "reciprocity") if is_reciprocal else world.utility.names
    for name, quantity in world.quantities.items():
        keys = [key for key, _ in stated(quantity, world.minds)]
        if name == "rho" and name not in world.utility.parameters:
            yield keys, "the utility has no rho"
        elif name in expected and name != "rho" and not (keys or quantity.fixed):
            yield [f"utility.parameters.{name}"], "it is 0, since no group gives it a spread"
    for name, scene in (world.scenes | world.encounters).items():
        minds = dict(getattr(scene, "minds", {}))
        if minds.get("partner_level") == 2 and not minds.get("partner_rho"):
            yield [f"a partner's own rho in {name}"], "at level 2 it goes by minds.partner_rho"
    if world.depth == 1:
        yield given("damping"), "depth is 1"
    if world.reputation.lookahead == 1:
        yield given("reputation.patience"), "reputation.lookahead is 1"
    if world.evolution and world.evolution.every >= world.steps:
        yield ["evolution"], "the run ends before its first round. See evolution.every"
    scheduled = enumerate(world.change.scheduled, 1)
    late = [f"change.scheduled[{number}]" for number, one in scheduled if one.step > world.steps]
    yield late, f"the run ends at step {world.steps:,}"
    if len({weight for *_, weight in world.network.ties}) > 1 and not world.uses_weights:
        yield ["the weight of a tie"], "the groups give every rho"
    if world.turnover and not world.turnover.birth and world.turnover.strength:
        yield ["turnover.strength"], "nobody is born. See turnover.birth"
    if world.n_agents > len(world.placed):
        joined = set(world.placed.values())
        empty = [name for name, size in world.group_sizes.items() if not size]
        wanted = [name for name in empty if world.groups[name].share and name not in joined]
        yield [f"groups.{name}" for name in wanted], "the share is too small for one agent"


def _differs(world: World, key: str) -> bool:
    """Whether a table of the world, or a key of one, is not at its default."""
    table, _, inner = key.partition(".")
    value, default = getattr(world, table), World.model_fields[table].default
    if table == "reputation" and world.pays_several:
        default = default.replace(judge="character")
    return getattr(value, inner) != getattr(default, inner) if inner else value != default
