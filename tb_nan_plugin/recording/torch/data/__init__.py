"""What is known of a DataLoader's batches: their examples, and what the host saw of them."""
