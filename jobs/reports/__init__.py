"""Results on their way out: comparisons, reports and exports."""
