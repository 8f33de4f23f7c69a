"""These modules draw with characters. They are plain functions of their data, so they can run off the UI thread."""
