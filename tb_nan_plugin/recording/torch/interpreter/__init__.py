"""Runs a failing batch again, op by op, to name the op, its line and the batch rows."""
