"""Question answering on real software manuals. README.md describes the questions and the metrics."""
