"""What several queries need."""
