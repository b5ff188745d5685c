"""Moves written as text, such as "R3 U take"."""

import re

from socialtom.errors import InputError
from socialtom.space.grid import MOVES

MAX_MOVES = 10_000

_ACTIONS = {word: word for word in (*MOVES, "take")} | dict(zip(".udlr", MOVES, strict=True))
# A letter may run into the next, as in "RRU", but not into a misspelt word, as in "lift".
_WALK_WORDS = r"take|stay|up|down|left|right|\.|[udlr](?=[udlrts]|[^a-z]|$)"


def split_moves(text: str, words: str, place: str, advice: str) -> list[str]:
    """The moves in `text` that match the pattern `words`, in any case. A number repeats a move."""
    if not isinstance(text, str):
        raise InputError(f'{place}: moves are text, such as "R R U"; got {text!r:.60}.')
    pattern = re.compile(rf"({words})([1-9][0-9]{{0,5}})?[\s,]*", re.IGNORECASE | re.ASCII)
    moves: list[str] = []
    text, position = " ".join(text.split()), 0
    while position < len(text):
        found = pattern.match(text, position)
        if found is None:
            word = text[position:].split()[0]
            raise InputError(f'{place}, move {len(moves) + 1}: cannot read "{word:.20}". {advice}')
        moves += [found[1]] * int(found[2] or 1)
        position = found.end()
        if len(moves) > MAX_MOVES:
            raise InputError(f"{place}: more moves than the limit of {MAX_MOVES:,}.")
    return moves


def read_walk(text: str) -> list[str]:
    """One agent's actions, each one of `MOVES` or "take", from words or their letters."""
    words = split_moves(text, _WALK_WORDS, "walk", "Write U, D, L, R, a dot for a pause, or take.")
    return [_ACTIONS[word.lower()] for word in words]
