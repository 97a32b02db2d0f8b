"""What the summary calls of all frameworks share."""
