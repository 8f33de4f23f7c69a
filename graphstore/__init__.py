"""This package holds the SQLite file and the graphs in it, with their builders, retrieval and controls."""
