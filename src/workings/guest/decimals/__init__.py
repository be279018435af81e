"""Arithmetic as on paper for a model's program: halves away from zero, and sums with no noise."""
