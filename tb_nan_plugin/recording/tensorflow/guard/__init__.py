"""Keeps the state before a step within reach, until the step is known to be sound."""
