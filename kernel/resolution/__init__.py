"""From a spec as written to one with every default filled in and every reference checked. This loads torch."""

from kernel.resolution.specs import MOST_RUNS, resolve, validate

__all__ = ["MOST_RUNS", "resolve", "validate"]
