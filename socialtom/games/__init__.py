"""Two-agent games of any kind: their tables, social planning, levels of mind, and a witness."""
