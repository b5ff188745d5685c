"""Observers, which read behaviour and infer the minds behind it."""
