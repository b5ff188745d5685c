"""Planning under uncertainty, and inferring desires, beliefs and what is where (14.3.2, 14.4.1)."""

from socialtom.minds.blindfold import blindfolded
from socialtom.minds.pomdp import POMDP
from socialtom.observers.onlooker import Knows, Onlooker, Reading, belief_grid
from socialtom.views.search import plot_search
from socialtom.worlds.search import Search

__all__ = [
    "POMDP",
    "Knows",
    "Onlooker",
    "Reading",
    "Search",
    "belief_grid",
    "blindfolded",
    "plot_search",
]
