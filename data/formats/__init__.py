"""Parsers that turn files of questions into examples."""
