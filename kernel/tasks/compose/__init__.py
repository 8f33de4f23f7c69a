"""Questions that need one step in the graph and one more in the model."""
