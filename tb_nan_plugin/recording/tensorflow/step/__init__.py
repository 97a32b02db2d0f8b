"""A traced step: how to call it, what it changes, and how to read what it returns."""
