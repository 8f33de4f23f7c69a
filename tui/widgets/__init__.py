"""Several pages use each of these widgets."""
