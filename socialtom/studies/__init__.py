"""Scoring models against the truth or against people's ratings."""

from socialtom.studies.comparison import Comparison, compare
from socialtom.studies.conduct import conduct_gaps
from socialtom.studies.models import Fit, Fixed, Grid
from socialtom.studies.outcomes import outcome_means
from socialtom.studies.ratings import Ratings
from socialtom.studies.regression import Logistic, Regression
from socialtom.studies.statistics import score
from socialtom.studies.structure import Structure, network_structure
from socialtom.studies.validation import random_holdouts

__all__ = [
    "Comparison",
    "Fit",
    "Fixed",
    "Grid",
    "Logistic",
    "Ratings",
    "Regression",
    "Structure",
    "compare",
    "conduct_gaps",
    "network_structure",
    "outcome_means",
    "random_holdouts",
    "score",
]
