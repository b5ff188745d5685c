"""Utilities, choice and reputation, written once for actors, witnesses and observers."""
