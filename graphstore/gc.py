"""This module tunes Python's cycle collector for programs that load torch or a graph."""

import atexit
import gc
import sys

NEW_OBJECTS = 100_000  # between collections


def collect_seldom() -> None:
    """Collect cycles less often, since torch and graphs make millions of objects that stay to the end.

    Walking them took a quarter of `kg exp register`.
    """
    gc.set_threshold(NEW_OBJECTS)
    atexit.register(_skip_last_collection)


def _skip_last_collection() -> None:
    if "triton" not in sys.modules:  # It would report every object of its own that is left as a leak.
        gc.freeze()
