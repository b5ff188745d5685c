"""A study as an experiment in the browser."""
