"""The names by which a formula reads what an actor recalls of its partner. See `history`."""

from socialtom.theory.utility import Utility

RECEIVED, REPEATS = "received", "repeats"
OF_CHOICES = (RECEIVED, "received_lately", "gave", "novelty", REPEATS)
OF_BELIEFS = ("opinion", "p_help")
RECALLED = (*OF_CHOICES, *OF_BELIEFS)
MEMORY = 0.6  # the weight of a choice in a fading mean, against that of the next
MEANINGS = {
    RECEIVED: "the kindness of the partner's last choice toward the actor, from -1 to 1",
    "received_lately": f"a mean of the partner's kindness that faded by {MEMORY} with each choice",
    "gave": "the kindness of the actor's own last choice toward the partner",
    "novelty": f"1 between strangers, and faded by {MEMORY} with each choice",
    REPEATS: "1 for the option that the actor last took toward the partner",
    "opinion": "the actor's estimate of the partner's rho",
    "p_help": "the actor's belief that the partner's rho was positive",
}


def recalled_by(utility: Utility) -> list[str]:
    return [name for name in utility.columns if name in RECALLED]
