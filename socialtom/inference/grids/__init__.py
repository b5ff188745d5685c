"""The engine of the linear utility, which sums each posterior on grids."""
