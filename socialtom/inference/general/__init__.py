"""Inference for any utility: on a grid where that is small, and by draws where it is not."""
