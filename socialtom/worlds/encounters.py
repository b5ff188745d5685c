"""What happens when two agents meet, and who is there to see it."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, PlainSerializer, PlainValidator, model_validator

from socialtom.arrays import Floats
from socialtom.beliefs.errand import Errand
from socialtom.files.bounds import Share, Size
from socialtom.files.settings import Settings
from socialtom.logs.several import MAX_PARTNERS
from socialtom.preferences.speech import Speech
from socialtom.scenes.scene import Scene
from socialtom.theory.encounter import Encounter
from socialtom.theory.utility import PAYOFFS
from socialtom.worlds.spread import Spread, Spreads, exactly
from socialtom.worlds.utility import Unstored

MAX_OPTIONS = 256
MAX_WITNESSES = 1000


class MenuOption(Spreads):
    """What one option gives the actor and the partner, and any other column of the utility.

    Each is drawn afresh at every meeting, and `partner` afresh for each partner. `partners` gives
    each its own spread instead.
    """

    actor: Spread = exactly(0)
    partner: Spread = exactly(0)
    partners: tuple[Spread, ...] = Field((), max_length=MAX_PARTNERS)

    def to(self, partner: int) -> Spread:
        """The payoff of a partner, counted from 0."""
        return self.partners[partner] if self.partners else self.partner

    @model_validator(mode="after")
    def _check_partners(self) -> Self:
        if self.partners and self.partner != exactly(0):
            raise ValueError("give partner or partners, and not both.")
        return self

    @model_validator(mode="before")
    @classmethod
    def _count_yes_as_one(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        flags = [key for key in given.keys() - cls.model_fields if isinstance(given[key], bool)]
        return {**given, **{key: float(given[key]) for key in flags}}


class Menu(Settings):
    """One choice. With `after` it is a sanction, which is not drawn but follows an offence.

    A third party who saw the offence then chooses. Its partners are the offender and the victim.
    """

    options: tuple[MenuOption, ...] = Field(min_length=2, max_length=MAX_OPTIONS)
    weight: Size = 1.0  # how often an encounter is drawn, against the others
    partners: int | None = Field(None, ge=1, le=MAX_PARTNERS)
    after: Literal["harm", "free_riding"] | None = None
    chance: Share = 1.0  # that an offence which a third party saw leads to this sanction

    @property
    def n_partners(self) -> int:
        return self.partners or max(len(option.partners) or 1 for option in self.options)

    @model_validator(mode="after")
    def _check_partners(self) -> Self:
        for number, option in enumerate(self.options, 1):
            if len(option.partners) not in (0, self.n_partners):
                raise ValueError(
                    f"options[{number}].partners: lists {len(option.partners)}, and the menu has "
                    f"{self.n_partners}."
                )
        if self.after and self.n_partners > 2:
            raise ValueError("partners: a sanction pays the offender and, at most, the victim.")
        if self.after and self.weight != 1:
            raise ValueError("weight: a sanction is not drawn. Give its chance instead.")
        if not self.after and self.chance != 1:
            raise ValueError("chance: is for a menu with the key after. Give a weight instead.")
        return self


class MenuEncounter(Encounter):
    """One choice from a `Menu`. Its state is what was drawn for each column."""

    def __init__(self, menu: Menu) -> None:
        options, zero = menu.options, exactly(0)
        self.options = tuple(f"option {number}" for number in range(1, len(options) + 1))
        self._spreads = {
            "actor_payoff": [option.actor for option in options],
            "partner_payoff": [option.to(0) for option in options],
        }
        self._further = [[option.to(k) for option in options] for k in range(1, menu.n_partners)]
        for name in sorted({name for option in options for name in option.others}):
            self._spreads[name] = [option.others.get(name, zero) for option in options]

    def draw(self, rng: np.random.Generator, n: int) -> dict[str, Floats]:
        return {name: _draw_each(spreads, rng, n) for name, spreads in self._spreads.items()}

    def draw_for_all(self, rng: np.random.Generator, n: int) -> dict[str, Floats]:
        """The same, with the payoffs of every partner: `(n_partners, n, n_options)`."""
        drawn = self.draw(rng, n)
        further = [_draw_each(spreads, rng, n) for spreads in self._further]
        return drawn | {"partner_payoff": np.array([drawn["partner_payoff"], *further])}

    def start(self, rng: np.random.Generator) -> dict[str, Floats]:
        return {name: drawn[0] for name, drawn in self.draw(rng, 1).items()}

    def payoffs(self, state: dict[str, Floats]) -> tuple[Floats, Floats]:
        return state["actor_payoff"], state["partner_payoff"]

    def columns(self, state: dict[str, Floats]) -> dict[str, Floats]:
        return {name: drawn for name, drawn in state.items() if name not in PAYOFFS}


def _draw_each(spreads: list[Spread], rng: np.random.Generator, n: int) -> Floats:
    drawn = np.empty((n, len(spreads)))
    for place, spread in enumerate(spreads):
        drawn[:, place] = spread.draw(rng, n) if spread.exact is None else spread.exact
    return drawn


def _from_python(given: Any) -> Any:
    if isinstance(given, Mapping) and given.keys() == {"python"}:
        return Unstored(str(given["python"]))
    if isinstance(given, type):
        raise ValueError(f"give an object, {given.__name__}(), and not its class.")
    if isinstance(given, Encounter):
        if not 2 <= len(getattr(given, "options", ())) <= MAX_OPTIONS:
            raise ValueError(f"options: name from 2 to {MAX_OPTIONS} of them.")
        if not 0 <= given.weight < np.inf:
            raise ValueError(f"weight: must be 0 or more; got {given.weight!r:.60}.")
    elif isinstance(given, str | Mapping | list | int | float | None):
        raise ValueError(f"give an Encounter or a Game, in Python; got {given!r:.60}.")
    return given


def _by_name(given: Any) -> dict[str, str]:
    return {"python": getattr(given, "__name__", type(given).__name__)}


PythonEncounter = Annotated[Any, PlainValidator(_from_python), PlainSerializer(_by_name)]


class WeightedScene(Scene):
    weight: Size = 1.0


class WeightedErrand(Errand):
    weight: Size = 1.0


class WeightedSpeech(Speech):
    weight: Size = 1.0


class Watching(Settings):
    """A share of encounters is `watched`, by `count` bystanders from the `pool`.

    Each of those present is looking with the chance `notice`. The actor knows that chance when
    it chooses, and learns afterwards who saw.
    """

    watched: Share = 0.0
    count: int = Field(default=1, ge=0, le=MAX_WITNESSES)
    pool: Literal["neighbours", "anyone"] = "neighbours"
    partner: Literal["when_watched", "always", "never"] = "when_watched"
    notice: Share = 1.0
