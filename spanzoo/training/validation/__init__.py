"""Validation during a run: its schedule, its metrics, and score calibration."""
