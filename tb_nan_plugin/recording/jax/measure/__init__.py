"""Evaluates a traced step under jit, with its statistics and its guard."""
