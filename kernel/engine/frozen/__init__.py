"""Running the frozen model: its own layers, on flat streams of tokens, with nothing computed twice."""
