"""PyTorch's side of recording. `session.py` follows the loop, and is the place to start."""
