"""Runs a failing step again from its true starting state."""
