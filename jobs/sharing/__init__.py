"""Sending one experiment to a colleague as a file, and taking one in."""
