"""A user's own questions, or a published set, from files."""
