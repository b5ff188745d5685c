"""The Mesa model and its agents, which write a log."""
