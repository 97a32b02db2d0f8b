"""All that touches PyTorch's internals. It turns the user's loop into events."""
