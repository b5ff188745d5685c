"""Observers of one agent: what its choices, walks, efforts and words say about what it wants."""
