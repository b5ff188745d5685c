"""Scoring any model against people's ratings, on items that it was not fitted to.

ratings, statistics   the ratings, and how far predictions agree with them
models, regression    models that are fixed, fitted on a grid, or regressions on cues
validation            holding groups of items out
comparison            several models side by side
"""
