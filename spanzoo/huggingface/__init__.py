"""Hugging Face checkpoints: loading them as Keras models, writing them back, and `spanzoo.pipeline`."""
