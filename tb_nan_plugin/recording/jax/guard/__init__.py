"""Holds an update that another function makes. A step's own is held in `measure/step.py`."""
