"""Selection and imitation: who takes on whose mind, given what each has earned."""

import numpy as np

from socialtom.arrays import Floats, Ints
from socialtom.society.links import Links
from socialtom.theory.choice import normalise
from socialtom.worlds.change import Evolution


def role_models(
    evolution: Evolution, links: Links, payoff: Floats, rng: np.random.Generator
) -> Ints:
    """`(n_agents,)` whose mind each agent takes on, or -1 if it keeps its own."""
    n, fitness = len(payoff), evolution.strength * payoff
    imitates = evolution.rule == "imitation"
    if evolution.pool == "neighbours":
        # The largest of some scores plus Gumbel noise is a draw from their softmax.
        scores = rng.gumbel(size=len(links.partner)) + (0 if imitates else fitness[links.partner])
        model = np.append(links.partner, -1)[links.best_by_actor(scores)]
    elif imitates:
        model = (np.arange(n) + rng.integers(1, n, n)) % n
    else:
        model = rng.choice(n, n, p=np.exp(normalise(fitness)))
    takes = rng.random(n) < evolution.share
    if imitates:
        takes &= rng.logistic(size=n) < fitness[model] - fitness
    return np.where(takes, model, -1)


def inherited(links: Links, rho: Floats, model: Ints) -> Floats:
    """Each tie's rho, once every actor has its model's regard for the same partner.

    The model itself gets the regard that it gave; a stranger to the model gets the model's mean.
    """
    source = model[links.actor]
    same = links.find(source, np.where(links.partner == source, links.actor, links.partner))
    copied = np.where(same >= 0, rho[same], links.mean_by_actor(rho)[source])
    return np.where((source >= 0) & ~np.isnan(copied), copied, rho)
