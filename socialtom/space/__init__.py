"""Grids drawn as text, moves on them, and sight lines."""
