"""A game file: what was on offer in each row of a table that records only the decision."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeAlias

import pandas as pd
from pydantic import Field, PlainValidator, TypeAdapter, model_validator

from socialtom.errors import InputError
from socialtom.files.settings import ONE_OR_SEVERAL, Settings, check, read_toml, require_among
from socialtom.logs.several import MAX_PARTNERS
from socialtom.theory.formula import Formula

GameLike: TypeAlias = str | Path | Mapping[str, Any]

MAX_OPTIONS = 1001
OPTION = "option"  # in a formula, the value of the option at hand
OTHER = "other"  # and, in a two-sided game, that of the partner's move
_BUNDLED = {path.stem: path for path in sorted(Path(__file__).parent.glob("bundled_games/*.toml"))}


def _formula(given: Any) -> str:
    if isinstance(given, bool) or not isinstance(given, str | int | float):
        raise ValueError("give a number, or a formula in quotation marks.")
    Formula(str(given))
    return str(given)


def _before_options(given: Any) -> str:
    if OPTION in Formula(_formula(given)).names:
        raise ValueError(f'is worked out before the options, and cannot use "{OPTION}".')
    return str(given)


OptionFormula = Annotated[str, PlainValidator(_formula)]
RowFormula = Annotated[str, PlainValidator(_before_options)]
Headers = Annotated[tuple[str, ...], ONE_OR_SEVERAL]
Cell: TypeAlias = str | bool | float
Cells = Annotated[tuple[Cell, ...], ONE_OR_SEVERAL]


class OptionRange(Settings):
    """Evenly spaced options from `low` to `high`: `n` of them, or one every `spacing`."""

    low: RowFormula = "0"
    high: RowFormula
    n: int | None = Field(None, ge=2, le=MAX_OPTIONS)
    spacing: float | None = Field(None, gt=0)

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if (self.n is None) == (self.spacing is None):
            raise ValueError("give either n, the number of options, or their spacing.")
        return self


def _options(given: Any) -> OptionRange | tuple[str, ...]:
    if isinstance(given, Mapping):
        return OptionRange.model_validate(given)
    if not isinstance(given, list | tuple) or not 2 <= len(given) <= MAX_OPTIONS:
        raise ValueError(f"give low, high and n, or a list of 2 to {MAX_OPTIONS:,} values.")
    values = TypeAdapter(tuple[RowFormula, ...]).validate_python(given)
    if len(set(values)) < len(values):
        raise ValueError("a value is listed twice.")
    return values


def _payoffs(given: Any) -> str | tuple[str, ...]:
    if not isinstance(given, list | tuple):
        return _formula(given)
    if not 1 <= len(given) <= MAX_PARTNERS:
        raise ValueError(f"give a formula, or one for each of up to {MAX_PARTNERS} partners.")
    return tuple(map(_formula, given))


def _where(given: Any) -> str | dict[str, tuple[Cell, ...]]:
    if isinstance(given, Mapping):
        return TypeAdapter(dict[str, Cells]).validate_python(given)
    return _before_options(given)


class GameFile(Settings):
    """The keys of a game file, which docs/games.md describes."""

    description: str = ""
    actor: Headers | None = None
    partner: Annotated[tuple[str | tuple[str, ...], ...], ONE_OR_SEVERAL] | None = None
    group: Headers | None = None
    event: Headers | None = None
    step: Headers | None = None
    seen: str | None = None
    witnesses: str | None = None
    hearers: str | None = None
    where: Annotated[str | dict[str, tuple[Cell, ...]], PlainValidator(_where)] = Field(
        default_factory=dict
    )
    choice: str | None = None
    other_choice: str | None = None
    order: Literal["together", "first", "second"] | None = None
    replies: Annotated[tuple[float, ...], Field(min_length=2, max_length=MAX_OPTIONS)] | None = None
    questions: dict[str, dict[str, Cell]] = Field(default_factory=dict)
    codes: dict[str, float] = Field(default_factory=dict)
    missing: Cells = ()
    options: Annotated[OptionRange | tuple[str, ...], PlainValidator(_options)]
    actor_payoff: OptionFormula
    partner_payoff: Annotated[str | tuple[str, ...], PlainValidator(_payoffs)]
    features: dict[str, OptionFormula] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if bool(self.choice) == bool(self.questions):
            raise ValueError("give either choice, the column of decisions, or [questions].")
        if self.partner and self.group:
            raise ValueError("give partner or group, not both.")
        for question, values in self.questions.items():
            for key in self.given_by_questions - values.keys():
                raise ValueError(f'questions.{question}: has no "{key}", which another has.')
        if not any(OPTION in Formula(text).names for text in self.of_each_option.values()):
            raise ValueError(f'no payoff uses "{OPTION}", so every option would be the same.')
        return self

    @model_validator(mode="after")
    def _check_partners(self) -> Self:
        listed = isinstance(self.partner_payoff, tuple)
        if listed and len(self.partner or ()) != len(self.partner_payoff):
            raise ValueError("partner: needs a column for each formula of partner_payoff.")
        if not listed and not all(isinstance(each, str) for each in self.partner or ()):
            raise ValueError("partner: lists several people, so give partner_payoff for each.")
        if listed and self.is_two_sided:
            raise ValueError("other_choice and order: are for one partner, or for a group.")
        if self.order == "second" and not self.other_choice:
            raise ValueError('order: a "second" mover needs other_choice, the move that it saw.')
        if self.replies and not self.reads_other:
            raise ValueError(f'replies: need an order, and a payoff that uses "{OTHER}".')
        if self.other_choice and not self.reads_other:
            raise ValueError(
                f'other_choice: no payoff uses "{OTHER}", which stands for that column\'s move.'
            )
        return self

    @property
    def is_two_sided(self) -> bool:
        return bool(self.other_choice or self.order)

    @property
    def reads_other(self) -> bool:
        """Whether the payoffs depend on the partner's move."""
        texts = (self.actor_payoff, *self.to_partners.values())
        return self.is_two_sided and any(OTHER in Formula(text).names for text in texts)

    @property
    def people(self) -> dict[str, tuple[str, ...]]:
        """The columns that name each partner, by our name for it."""
        if not isinstance(self.partner_payoff, tuple):
            return {"partner": tuple(map(str, self.partner))} if self.partner else {}
        columns = [(each,) if isinstance(each, str) else each for each in self.partner or ()]
        return {f"partner {k + 1}" if k else "partner": each for k, each in enumerate(columns)}

    @property
    def to_partners(self) -> dict[str, str]:
        """The formula for each of the `people`, by its key."""
        if isinstance(self.partner_payoff, str):
            return {"partner_payoff": self.partner_payoff}
        keys = (f"partner_payoff[{k + 1}]" if k else "partner_payoff" for k in range(MAX_PARTNERS))
        return dict(zip(keys, self.partner_payoff, strict=False))

    @property
    def given_by_questions(self) -> set[str]:
        return {key for values in self.questions.values() for key in values}

    @property
    def of_each_option(self) -> dict[str, str]:
        """The formulas that give each option a value, by their keys."""
        features = {f"features.{name}": text for name, text in self.features.items()}
        return {"actor_payoff": self.actor_payoff} | self.to_partners | features

    @property
    def of_each_row(self) -> list[str]:
        """The formulas that say which options a row has."""
        options = self.options
        return [options.low, options.high] if isinstance(options, OptionRange) else list(options)

    @property
    def inputs(self) -> list[str]:
        """The columns that the options and their values are worked out from."""
        texts = [*self.of_each_row, *self.of_each_option.values()]
        ours = {OPTION, OTHER} if self.is_two_sided else {OPTION}
        return sorted({name for text in texts for name in Formula(text).names} - ours)

    @property
    def filters(self) -> list[str]:
        """The columns that `where` reads."""
        return sorted(Formula(self.where).names if isinstance(self.where, str) else self.where)


def bundled_games() -> pd.DataFrame:
    """The game files that come with socialtom.

    Returns
    -------
    DataFrame
        The columns `game` (a name that ``game=`` takes), `description` and `file`.

    Example
    -------
    >>> bundled_games()["game"].tolist()
    ['budget_line', 'dictator', 'trust', 'ultimatum']
    """
    rows = [(name, read_toml(path)["description"], str(path)) for name, path in _BUNDLED.items()]
    return pd.DataFrame(rows, columns=["game", "description", "file"])


def load_game(game: GameLike) -> tuple[GameFile, str]:
    """A game from its file, its bundled name or its keys, and what messages call it."""
    if isinstance(game, Mapping):
        return check(GameFile, game, "game"), "game"
    if not isinstance(game, str | Path):
        raise InputError(f"game: give a name, a TOML file or a dict; got {type(game).__name__}.")
    path = Path(game)
    if not path.is_file() and not path.suffix:
        require_among(str(game), _BUNDLED, f'There is no game file or bundled game "{game}".')
        path = _BUNDLED[str(game)]
    return check(GameFile, read_toml(path), game), str(game)
