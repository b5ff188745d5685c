"""TOML files checked against pydantic models, with errors that name the key and the cause."""

import re
import tomllib
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar
from unicodedata import normalize

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    field_validator,
    model_validator,
)

from socialtom.errors import InputError, did_you_mean
from socialtom.files.text import decode

MAX_TOML_BYTES = 20_000_000
_PLAINER = {"model_type": "give a table of keys", "tuple_type": "give a list, in [ ]"}


def _as_name(given: Any) -> Any:
    """Trials are often numbered, and a table's cells lose the spaces round them."""
    return str(given).strip() if type(given) in (int, str) else given


def _as_list(given: Any) -> Any:
    return given if isinstance(given, list | tuple) else [given]


Label = Annotated[str, Field(min_length=1, max_length=200), BeforeValidator(_as_name)]
ONE_OR_SEVERAL = BeforeValidator(_as_list)  # for a list, of which one entry may stand alone


def require_among(name: Any, known: Collection[str], fault: str) -> None:
    """Refuse a name that is not `known`, with the sentence `fault` and the nearest that is."""
    if name not in known:
        raise InputError(fault + did_you_mean(str(name), known))


def check_keys(table: Mapping[str, Any], known: Collection[str], place: str = "") -> None:
    """Refuse a key that is not `known`, in a message that begins with `place`."""
    for key in table:
        require_among(key, known, f'{place}unknown key "{key}".')


class Settings(BaseModel):
    """A table of a settings file: immutable, finite, and refusing keys that it does not know."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    def __init__(self, /, **given: Any) -> None:
        try:
            super().__init__(**given)
        except ValidationError as error:
            raise _refusal(error, type(self).__name__) from None

    # Or pydantic would build nested tables through it, and their errors would lose their keys.
    __init__.__pydantic_base_init__ = True  # type: ignore[attr-defined]

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        if isinstance(given, Mapping):
            check_keys(given, [field.alias or name for name, field in cls.model_fields.items()])
        return given

    @field_validator("*", mode="wrap")
    @classmethod
    def _refuse_yes_for_a_number(cls, given: Any, read: Callable[[Any], Any]) -> Any:
        value = read(given)
        if isinstance(given, bool) and type(value) in (int, float):
            raise ValueError(f"give a number; got {str(given).lower()}.")
        return value

    def replace(self, **changes: Any) -> Self:
        """A checked copy with some keys changed."""
        given = self.model_dump(exclude_unset=True, by_alias=True)
        return check(type(self), given | changes, type(self).__name__)


S = TypeVar("S", bound=BaseModel)


def read_toml(path: Path) -> dict[str, Any]:
    """The contents of a TOML file that holds at least one key."""
    try:
        if path.stat().st_size > MAX_TOML_BYTES:
            raise InputError(f"{path}: larger than the limit of {MAX_TOML_BYTES:,} bytes.")
        # Composed as in tables, so that a name with an accent matches between the two.
        text = normalize("NFC", decode(path.read_bytes()))
        contents = tomllib.loads(re.sub(r"\r\n?", "\n", text))
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}.") from None
    except UnicodeError as error:
        raise InputError(f"{path}: {error}. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: not valid TOML: {error}.") from None
    if not contents:
        raise InputError(f"{path}: the file is empty.")
    return contents


def dotted(
    table: Mapping[str, Any], keep: Callable[[str, Any], bool] | None = None
) -> Iterator[tuple[str, Any]]:
    """Each value of nested tables, under its keys joined by points. `keep` leaves a table whole."""
    for key, value in table.items():
        if isinstance(value, Mapping) and not (keep and keep(key, value)):
            yield from ((f"{key}.{inner}", each) for inner, each in dotted(value, keep))
        else:
            yield str(key), value


def parse_setting(text: str, as_text: bool = False) -> tuple[str, Any]:
    """The key and the value of `KEY=VALUE`. The value is read as TOML if it can be."""
    key, equals, value = (part.strip() for part in text.partition("="))
    if not equals or not key:
        raise InputError(f'"{text}" is not of the form KEY=VALUE.')
    try:
        return key, value if as_text else tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return key, value


def check(model: type[S], given: Mapping[str, Any], source: str | Path) -> S:
    """`given` as a `model`, or an error that names `source`, each key at fault and the cause."""
    try:
        return model.model_validate(given)
    except ValidationError as error:
        raise _refusal(error, source) from None


def _refusal(error: ValidationError, source: str | Path) -> InputError:
    return InputError("\n".join(f"{source}: {_describe(one)}" for one in error.errors()[:5]))


def _describe(problem: Mapping[str, Any]) -> str:
    # Entries of a list are counted from 1, as a person reading the file counts them.
    parts = [f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in problem["loc"]]
    place = "".join(parts).lstrip(".")
    if problem["type"] == "missing":
        cause = "this key is required."
    elif problem["type"] == "value_error":
        cause = str(problem["ctx"]["error"])
    else:
        message = _PLAINER.get(problem["type"], problem["msg"])
        cause = f"{message[0].lower()}{message[1:]}; got {problem['input']!r:.60}."
    return f"{place}: {cause}" if place else cause
