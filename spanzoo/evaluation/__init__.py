"""Evaluation of predicted answers against reference answers."""
