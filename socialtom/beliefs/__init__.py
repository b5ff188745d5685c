"""Planning under uncertainty, and inferring desires, beliefs and what is where (14.3.2, 14.4.1)."""

from socialtom.beliefs.blindfold import blindfolded
from socialtom.beliefs.drawing import plot_search
from socialtom.beliefs.onlooker import Knows, Onlooker, belief_grid
from socialtom.beliefs.pomdp import POMDP
from socialtom.beliefs.reading import Reading
from socialtom.beliefs.search import Search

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
