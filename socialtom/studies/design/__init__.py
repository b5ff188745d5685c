"""What a study could show before it is run: recovery, power and the best scenarios."""
