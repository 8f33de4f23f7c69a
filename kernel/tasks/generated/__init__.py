"""Tasks that write their own questions from a graph."""
