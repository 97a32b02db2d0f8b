"""Infers the steps and evaluations of a loop from hooks, and tells `step/`. Start at `loop.py`."""
