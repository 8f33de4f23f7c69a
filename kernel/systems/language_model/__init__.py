"""A language model as a system, with or without a graph injected into it. `kernel.engine` trains and scores it."""
