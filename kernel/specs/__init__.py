"""This package reads specs as they are written, and describes them as they are frozen."""
