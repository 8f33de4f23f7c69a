"""Link prediction as a system: propagation over a whole graph, with no language model."""
