"""The HTML report. Its figures are in `spanzoo.figures`."""
