"""Runs random programs in Plait and in a model built on NumPy, and compares them."""
