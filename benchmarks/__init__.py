"""Benchmarks, and the scripts that produce the shipped weights. Run each as `python -m benchmarks.<name>`."""
