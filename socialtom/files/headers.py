"""Which of a table's headers is meant by a name."""

import re
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from itertools import islice
from unicodedata import normalize

HEADER_SEARCH_ROWS = 50
# oTree says in a header whose field it is: player.sent, group.sent.
_OWNER = re.compile(r"^(?:.*\.)?(?:player|group|subsession)\.(?=.)")
_ENDINGS = ("s", "es", "id", "ids", "name", "names")


def fold(header: str) -> str:
    """What "Actor payoff", "actor_payoff" and "ActorPayoff" have in common."""
    return re.sub(r"[\W_]+", "", normalize("NFKC", header).casefold())


def without_owner(header: str) -> str:
    """The field alone: "sent" for oTree's "player.sent"."""
    return _OWNER.sub("", header)


def positions_of(name: str, headers: Sequence[str]) -> list[int]:
    """The headers that are `name`: exactly, or else in any spelling, or else as an oTree field."""
    if not name:
        return []
    folded = fold(name) or name
    return (
        [i for i, header in enumerate(headers) if header == name]
        or [i for i, header in enumerate(headers) if fold(header) == folded]
        or [i for i, header in enumerate(headers) if fold(without_owner(header)) == folded]
    )


def is_near(header: str, name: str) -> bool:
    """Whether `header` is `name` in the plural, with "id" after it, or with a slip of the hand."""
    header, name = fold(header), fold(name)
    if header.startswith(name):
        return header.removeprefix(name) in _ENDINGS
    # Short words have too many neighbours that mean something else.
    if len(name) < 6 or not header.isalpha() or header[0] != name[0]:
        return False
    return SequenceMatcher(None, header, name).ratio() >= 0.83


def find_header(rows: Iterable[Sequence[str]], wanted: set[str]) -> tuple[int, int, int]:
    """The likeliest header: how many of `wanted` it has, its width, and minus its position."""

    def fit(position: int, row: Sequence[str]) -> tuple[int, int, int]:
        held = {fold(name) for cell in row for name in (cell, without_owner(cell))}
        return len(wanted & held), sum(bool(cell.strip()) for cell in row), -position

    return max(
        (fit(position, row) for position, row in enumerate(islice(rows, HEADER_SEARCH_ROWS))),
        # Width only tells a header from a title when no name does.
        key=lambda fit: (fit[0], 0 if fit[0] else fit[1], fit[2]),
        default=(0, 0, 0),
    )
