"""The core's search: the question guides a beam search over relation paths in the whole graph."""
