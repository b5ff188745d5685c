"""Plots and reports. Matplotlib and Bokeh are imported only when something is drawn."""

from socialtom.style import save
from socialtom.views.chains import plot_ranks, plot_trace
from socialtom.views.course import plot_tie
from socialtom.views.estimates import plot_estimates, plot_spread
from socialtom.views.findings import plot_comparison, plot_effects, plot_fit
from socialtom.views.layout import network_layout
from socialtom.views.matrix import plot_matrix
from socialtom.views.methods import methods_text
from socialtom.views.network import plot_network
from socialtom.views.outcomes import plot_outcomes, plot_phases
from socialtom.views.predictive import plot_predictive
from socialtom.views.recovery import plot_recovery
from socialtom.views.report import write_report
from socialtom.views.results import results_text
from socialtom.views.sweep import plot_sweep
from socialtom.views.timeline import plot_timeline
from socialtom.views.types import plot_memberships, plot_types

__all__ = [
    "methods_text",
    "network_layout",
    "plot_comparison",
    "plot_effects",
    "plot_estimates",
    "plot_fit",
    "plot_matrix",
    "plot_memberships",
    "plot_network",
    "plot_outcomes",
    "plot_phases",
    "plot_predictive",
    "plot_ranks",
    "plot_recovery",
    "plot_spread",
    "plot_sweep",
    "plot_tie",
    "plot_timeline",
    "plot_trace",
    "plot_types",
    "results_text",
    "save",
    "write_report",
]
