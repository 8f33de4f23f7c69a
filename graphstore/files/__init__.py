"""This package reads the graph files that users have, and writes the ones that other tools read."""
