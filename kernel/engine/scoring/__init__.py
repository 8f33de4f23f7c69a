"""Scoring a run on held-out questions: by its options, by what it generates, or by a linear probe."""
