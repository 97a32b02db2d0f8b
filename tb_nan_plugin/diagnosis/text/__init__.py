"""Turns findings into sentences, and into the report for a terminal."""
