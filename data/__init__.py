"""Converts files and text to batches: parsing, tokenizing, word vectors and the tf.data pipeline."""
