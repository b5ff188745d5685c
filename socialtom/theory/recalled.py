"""The names by which a formula reads what an actor recalls of its partner. See `history`."""

from socialtom.theory.utility import Utility

RECEIVED, REPEATS = "received", "repeats"
OF_CHOICES = (RECEIVED, "received_lately", "gave", "novelty", REPEATS)
OF_BELIEFS = ("opinion", "p_help")
RECALLED = (*OF_CHOICES, *OF_BELIEFS)


def recalled_by(utility: Utility) -> list[str]:
    return [name for name in utility.columns if name in RECALLED]
