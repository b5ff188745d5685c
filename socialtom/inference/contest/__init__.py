"""Which model best forecasts held-out choices, and whether any fits."""
