"""The options, and what is done about a step: skip it, stop, or sample its layers."""
