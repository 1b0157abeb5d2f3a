"""Layers that encode the paragraph and the question."""
