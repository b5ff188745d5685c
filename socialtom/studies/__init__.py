"""Scoring models against the truth or against people's ratings."""
