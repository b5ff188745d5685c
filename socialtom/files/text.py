"""Bytes to text, and counts in words."""

import math

ENCODINGS = ["ascii", "utf_8", "utf_16", "cp1252"]  # in order of preference


def decode(data: bytes) -> str:
    """`data` as UTF-8, UTF-16 or Windows-1252 text. Raises UnicodeError if it is none of them."""
    from charset_normalizer import from_bytes

    # Its score of how much a text looks like prose says nothing about a table, and can prefer
    # Windows-1252 for valid UTF-8. So every encoding that fits is let through.
    fits = from_bytes(data, cp_isolation=ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
    if not fits:
        raise UnicodeError("not UTF-8, UTF-16 or Windows-1252 text")
    return str(min(fits, key=lambda fit: ENCODINGS.index(fit.encoding)))


def how_many(number: int, one: str, several: str | None = None) -> str:
    """Such as "1 row" or "1,200 rows"."""
    return f"{number:,} {one if number == 1 else several or one + 's'}"
