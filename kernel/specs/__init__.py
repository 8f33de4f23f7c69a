"""Specs: as written, checked, and frozen."""
