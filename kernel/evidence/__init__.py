"""What each run is shown: retrieved evidence under its control or probe, and that evidence as prompt text."""
