"""Observers and forecasters that have no theory of mind."""
