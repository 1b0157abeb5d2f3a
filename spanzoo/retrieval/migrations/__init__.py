"""Reads indexes of earlier format versions."""
