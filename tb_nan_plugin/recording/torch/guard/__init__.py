"""Holds updates back, and puts back what a step has written."""
