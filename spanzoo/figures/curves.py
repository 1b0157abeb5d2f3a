"""Figures of training runs."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from spanzoo.figures.style import (
    MAX_MODEL_NAME_LENGTH,
    NEUTRAL_COLOR,
    add_legend,
    create_figure,
    format_label,
    get_color,
    get_marker,
)
from spanzoo.storage.json_files import load_json
from spanzoo.storage.locations import HISTORY, find_model
from spanzoo.storage.versions import wrap_storage_errors

_AXIS_LABELS = ("Loss", "F1", "Exact match")
_ROW_HEIGHT_INCHES = 2.4


def training_curves(models: Sequence[str]) -> Figure | None:
    """Plots the training and validation loss, F1 and exact match by step, with one row of axes per model.

    No axis is shared, because step counts and losses can differ between models by an order of magnitude.

    `models` are names or directories that `Reader.load` accepts. Returns None if no model has a training history.
    """
    model_indices = [index for index, name in enumerate(models) if has_history(name)]
    if not model_indices:
        return None
    row_count = len(model_indices)
    figure, axes = create_figure("Training", 0.8 + _ROW_HEIGHT_INCHES * row_count, row_count, len(_AXIS_LABELS))
    for model_index, row_axes in zip(model_indices, axes.reshape(row_count, -1), strict=True):
        name = models[model_index]
        directory = find_model(name)
        with wrap_storage_errors(directory):
            _plot_history(row_axes, load_json(directory / HISTORY), model_index)
        row_axes[0].set_title(format_label(name, MAX_MODEL_NAME_LENGTH), loc="left", fontsize=11, fontweight="bold")
    handles = [Line2D([], [], color=NEUTRAL_COLOR, linestyle=line_style) for line_style in ("-", "--")]
    add_legend(figure, handles, ["Validation", "Training"])
    return figure


def has_history(model: str) -> bool:
    """Returns whether the directory of `model`, a name or a path, has a training history."""
    return (find_model(model) / HISTORY).exists()


def _plot_history(axes: np.ndarray, history: Mapping[str, Any], model_index: int) -> None:
    """Draws one model's `history` on `axes`, which has an axis for each of `_AXIS_LABELS`."""
    loss_axis, f1_axis, exact_match_axis = axes
    validation_style = {"color": get_color(model_index), "marker": get_marker(model_index), "markersize": 4}
    training_style = {"color": get_color(model_index), "linestyle": "--", "linewidth": 1}
    for axis, records, metric, style in (
        (loss_axis, history["training"], "loss", training_style),
        (loss_axis, history["validation"], "loss", validation_style),
        (f1_axis, history["validation"], "training_f1", training_style),
        (f1_axis, history["validation"], "f1", validation_style),
        (exact_match_axis, history["validation"], "training_exact_match", training_style),
        (exact_match_axis, history["validation"], "exact_match", validation_style),
    ):
        axis.plot([record["step"] for record in records], [record[metric] for record in records], **style)
    for axis, label in zip(axes, _AXIS_LABELS, strict=True):
        axis.set(xlabel="Step", ylabel=label, xlim=(0, None))
        axis.xaxis.set_major_locator(MaxNLocator(4, integer=True, steps=[1, 2, 5, 10]))
        axis.grid(alpha=0.3)
