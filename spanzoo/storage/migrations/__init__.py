"""Converts data from earlier releases to the current format, in memory. Only this package handles old formats."""
