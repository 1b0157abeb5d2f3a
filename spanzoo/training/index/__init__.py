"""Supports training on an index, by retrieving each question's passages with and without the answer."""
