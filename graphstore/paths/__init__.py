"""This package follows paths, searches for them, and rewires edges so that they break."""
