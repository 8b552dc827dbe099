"""Fits models to recorded choices, and tests the fits."""
