"""Timings of every command and Python call, at a base input size and at ten times that size."""
