"""This package opens, locks and writes the SQLite file, and stores graphs in it."""
