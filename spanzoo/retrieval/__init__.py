"""Indexes documents, and retrieves the passages that match a question."""
