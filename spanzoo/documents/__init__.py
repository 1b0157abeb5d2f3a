"""Parses files into typed blocks, and chunks the blocks into passages."""
