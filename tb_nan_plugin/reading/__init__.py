"""Private: event files, the index over them, and queries."""
