"""Gathers a step from explicit calls, and hands it to the recorder. Start at `steps.py`."""
