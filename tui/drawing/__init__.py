"""Pictures made of characters. Plain functions of their data, so that they can run off the UI thread."""
