"""PyTorch's side of recording. Each folder imports only those before it in this list.

`hooks/` turns the user's loop into events, `measure/` makes rows, `guard/` holds updates back and
restores state, `interpreter/` runs a batch again, `step/` gathers a step for the recorder, and
`detect/` cuts the events into steps.
"""
