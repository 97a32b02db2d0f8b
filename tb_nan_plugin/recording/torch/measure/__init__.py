"""Makes rows of tensors, with few launches and one wait for the device."""
