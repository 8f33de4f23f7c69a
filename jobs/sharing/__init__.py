"""This package writes one experiment to a file for a colleague, and imports such a file."""
