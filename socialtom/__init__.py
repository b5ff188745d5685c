"""Multi-agent social simulation with theory of mind."""

from socialtom.errors import InferenceWarning, InputError
from socialtom.files.script import experiment

__all__ = ["InferenceWarning", "InputError", "experiment"]
