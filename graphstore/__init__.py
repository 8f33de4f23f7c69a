"""The SQLite file and the graphs in it: builders, snapshots, retrieval and controls."""
