"""What a world must be like if its menus pay several partners, or are sanctions."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from socialtom.errors import located
from socialtom.theory.several import BY_CHARACTER, PartnerTerms
from socialtom.worlds.encounters import Menu
from socialtom.worlds.ties import MAX_TIES


def with_usual_judge(given: Mapping[str, Any]) -> Mapping[str, Any]:
    """A world's keys. If a menu pays several, its witnesses judge character unless it says not."""
    menus, reputation = given.get("menus"), given.get("reputation", {})
    if isinstance(menus, Mapping) and isinstance(reputation, Mapping) and "judge" not in reputation:
        with suppress(ValueError):  # a faulty menu is refused in its own place
            if any(Menu.model_validate(menu).n_partners > 1 for menu in menus.values()):
                return {**given, "reputation": {"judge": "character", **reputation}}
    return given


def check_joint_menus(world: Any) -> None:
    """Refuse a `World` whose other settings have no meaning for these menus."""
    watching, n = world.witnesses, world.most_agents
    for name, menu in world.joint_menus.items():
        if world.depth != 1:
            raise ValueError(f"depth: above 1 is for menus of two agents, unlike menus.{name}.")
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
        if menu.n_partners > 1:
            with located(f"menus.{name}"):
                PartnerTerms.of(world.utility)
            if watching.can_be_seen and world.reputation.judge == "pair":
                raise ValueError(f"menus.{name}: {BY_CHARACTER}")
