"""Exports a model as a SavedModel, for ONNX Runtime, or as a Hugging Face checkpoint."""
