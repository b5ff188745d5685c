"""Scoring any model against people's ratings, on items that it was not fitted to."""
