"""Layers that combine the paragraph with the question."""
