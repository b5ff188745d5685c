"""Scoring models against the truth or against people's ratings.

scoring/      any model against any ratings
raters/       ratings from the tables that they were saved in
scenarios/    a study file of scenes or clips, from its checks to its report
bundled/      the study files that run by name
design/       what a study could show, before it is run
collecting/   a study as an experiment in the browser
networks/     the ties and outcomes of a run or an inference
"""

from socialtom.studies.networks.conduct import conduct_gaps
from socialtom.studies.networks.outcomes import outcome_means
from socialtom.studies.networks.structure import Structure, network_structure
from socialtom.studies.scoring.comparison import Comparison, compare
from socialtom.studies.scoring.models import Fit, Fixed, Grid
from socialtom.studies.scoring.ratings import Ratings
from socialtom.studies.scoring.regression import Logistic, Regression
from socialtom.studies.scoring.statistics import score
from socialtom.studies.scoring.validation import random_holdouts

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
