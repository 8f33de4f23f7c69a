"""What the systems that train with torch share: the device, the training loop, checkpoints and progress."""
