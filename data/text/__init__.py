"""Converts strings to the padded batches that a model reads."""
