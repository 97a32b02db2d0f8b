"""Private: what a log holds and how it is encoded. See docs/format.md."""
