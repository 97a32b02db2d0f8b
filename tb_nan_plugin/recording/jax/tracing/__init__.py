"""Turns a call of the user's function into a jaxpr, and works out what its parts are."""
