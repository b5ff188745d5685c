"""Describing networks and runs, and scoring observers against the truth.

network, structure, signed   ties as arrays; reciprocity, balance and factions; the search for those
conduct, outcomes            kindness in public and in private; a sweep's means over seeds
recovery                     inferred against true rho
"""
