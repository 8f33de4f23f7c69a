"""Walking a graph: following a path, searching for one, and rewiring the edges so that paths break."""
