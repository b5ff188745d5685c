"""Softmax choice, belief update and meta-rewards, shared by actors and observers."""
