"""Cuts the events of a loop into steps and evaluations. Start at `machine.py`."""
