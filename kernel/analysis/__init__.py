"""This package turns scores into tripwires and verdicts. Nothing here loads torch."""
