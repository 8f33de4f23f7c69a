"""Jobs, the huey queue that carries them, and the worker that runs them."""
