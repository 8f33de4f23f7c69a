"""The SQLite file: opening and writing it, its locks, the disk under it, and the graphs that it holds."""
