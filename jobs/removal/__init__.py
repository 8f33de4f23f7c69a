"""Removing pilots and graphs, and giving back the disk space that nothing needs."""
