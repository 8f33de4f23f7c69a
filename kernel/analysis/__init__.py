"""From scores to conclusions. Nothing here loads torch."""
