"""`kg doctor --deep`: each accelerated path of the engine against the plain one, on this machine's own device."""
