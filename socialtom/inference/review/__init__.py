"""What a reviewer asks of a fit: leave-one-out, predictive checks, and the sway of the prior."""
