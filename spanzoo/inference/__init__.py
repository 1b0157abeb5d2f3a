"""The inference pipeline: preprocessing, a backend that runs the network, and postprocessing."""
