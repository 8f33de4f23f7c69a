"""This package holds jobs, the huey queue that carries them, and the worker that runs them."""
