"""PyTorch's side of recording. Each folder imports only those before it in this list.

`hooks/` turns the user's loop into events, `measure/` makes rows, `guard/` holds updates back and
restores state, `replay/` runs a batch again, and `loop/` cuts the events into steps.
"""
