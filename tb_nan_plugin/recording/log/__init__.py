"""Turns rows and notes into event files. Start at `journal.py`."""
