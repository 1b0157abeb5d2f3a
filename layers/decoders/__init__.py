"""Decoders: layers that compute a start logit and an end logit for each word."""
