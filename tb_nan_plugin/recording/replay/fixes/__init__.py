"""Chooses the fixes that are tried on a failing batch, and words them."""
