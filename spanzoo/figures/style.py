"""The colors, markers, layout and label formatting that all figures share."""

import textwrap
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from spanzoo.inference.display import sanitize_text

# A color identifies a model. The first row is from the Okabe-Ito palette, whose colors are distinguishable with the
# common forms of color blindness. Black and gray are excluded, because they mark elements that belong to no model.
_COLORS = (
    *("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00"),
    *("#332288", "#999933", "#882255", "#8C510A", "#9955EE", "#225522", "#EE3377", "#66CC33"),
)
NEUTRAL_COLOR = "#444444"
_MARKERS = "osD^vPX*h"
_FIGURE_WIDTH_INCHES = 11
MAX_MODEL_NAME_LENGTH = 40


def get_color(series_index: int) -> str:
    return _COLORS[series_index % len(_COLORS)]


def get_marker(series_index: int) -> str:
    return _MARKERS[series_index % len(_MARKERS)]


def format_label(text: str, max_length: int) -> str:
    """Returns `text` on one line, truncated to `max_length` characters and with its dollar signs escaped.

    matplotlib would parse unescaped dollar signs as math delimiters.
    """
    text = sanitize_text(text)
    if len(text) > max_length:
        text = text[: max_length - 1] + "…"
    return text.replace("$", r"\$")


def create_figure(
    title: str, height: float, rows: int = 1, columns: int = 1, **options: Any
) -> tuple[Figure, np.ndarray]:
    """Returns a figure that is `height` inches tall, and a flat array of its axes.

    `options` are passed to `Figure.subplots`.
    """
    figure = Figure(figsize=(_FIGURE_WIDTH_INCHES, height), layout="constrained")
    figure.suptitle(textwrap.fill(title, 110))
    axes = figure.subplots(rows, columns, squeeze=False, **options).ravel()
    for axis in axes:
        axis.spines[["top", "right"]].set_visible(False)
    return figure, axes


def add_legend(figure: Figure, handles: list[Any], labels: list[str]) -> None:
    """Adds a legend below the axes. `labels`, such as model names, are truncated and escaped by `format_label`."""
    labels = [format_label(label, MAX_MODEL_NAME_LENGTH) for label in labels]
    figure.legend(handles, labels, loc="outside lower center", ncols=min(len(labels), 5), frameon=False)
