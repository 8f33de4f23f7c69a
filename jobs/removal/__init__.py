"""This package removes pilots and graphs, and gives back the disk space that nothing needs."""
