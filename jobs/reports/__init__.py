"""This package turns results into summaries, comparisons, reports and exports."""
