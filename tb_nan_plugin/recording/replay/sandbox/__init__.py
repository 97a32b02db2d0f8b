"""Runs the user's Python again, as far as its effects can be put back. Start at `sandbox.py`.

It guards against accidents. It is no defence against code that means to get out.
"""
