"""Private: the verdict, as pure functions of the recorded data."""
