"""Runs a traced step again one op at a time, for the replay engine."""
