"""Describing networks and runs, and scoring observers against the truth."""
