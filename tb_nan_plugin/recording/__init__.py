"""Private: everything that runs in the training process."""
