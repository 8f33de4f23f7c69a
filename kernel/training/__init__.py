"""The systems that train with torch share this package's device, training loop, checkpoints and progress."""
