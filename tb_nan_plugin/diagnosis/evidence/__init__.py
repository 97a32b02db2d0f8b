"""What a run's numbers show, before any cause or warning is named."""
