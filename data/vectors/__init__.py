"""Frozen word vectors, and their loaders."""
