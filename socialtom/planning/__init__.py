"""Tables and hypotheses in, values out."""
