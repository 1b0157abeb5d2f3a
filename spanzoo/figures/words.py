"""Figures of a single question, with the context's words along the x axis.

A color identifies a model, so start and end probabilities differ in fill instead. The figures of a single reader take
the model's matplotlib color as `color`.
"""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from spanzoo.figures.style import (
    MAX_MODEL_NAME_LENGTH,
    NEUTRAL_COLOR,
    add_legend,
    create_figure,
    format_label,
    get_color,
)
from spanzoo.inference.inspection import Inspection, inspect_prediction
from spanzoo.inference.reader import Reader

_MAX_WORDS_PER_ROW = 60
_MAX_QUESTION_WORDS = 40
_MAX_TITLE_LENGTH = 200
_MAX_WORD_LABEL_LENGTH = 16
_DEFAULT_COLOR = get_color(0)


class _Panel(NamedTuple):
    """A bar chart of the start and end probabilities at one `step` of an `inspection`."""

    title: str
    inspection: Inspection
    step: int
    color: str


class _Subplot(NamedTuple):
    """One row of words of a `panel`."""

    panel: _Panel
    word_slice: slice
    has_word_labels: bool


def word_probabilities(readers: Mapping[str, Reader], question: str, context: str) -> Figure:
    """Plots each word's start and end probability, for each reader.

    For a long context, a reader's panel shows the window that contains its answer.
    """
    panels = []
    for index, (name, reader) in enumerate(readers.items()):
        inspection = inspect_prediction(reader, question, context)
        title = f"{format_label(name, MAX_MODEL_NAME_LENGTH)} answers “{format_label(inspection.answer.text, 70)}”"
        panels.append(_Panel(title, inspection, step=-1, color=get_color(index)))
    return _plot_panels(question, panels)


def decoder_steps(reader: Reader, question: str, context: str, color: str = _DEFAULT_COLOR) -> Figure | None:
    """Plots the start and end probabilities after each step of an iterative decoder. Returns None for other models."""
    inspection = inspect_prediction(reader, question, context)
    is_cascade = inspection.in_excerpt is not None
    if len(inspection.start) == 1 or is_cascade:
        return None
    panels = []
    for step in range(len(inspection.start)):
        if step > 0 and np.array_equal(inspection.start[step], inspection.start[step - 1]):
            continue  # The decoder has converged.
        start_word = format_label(inspection.words[inspection.start[step].argmax()], 30)
        end_word = format_label(inspection.words[inspection.end[step].argmax()], 30)
        panels.append(_Panel(f"Step {step + 1}: from “{start_word}” to “{end_word}”", inspection, step, color))
    return _plot_panels(question, panels)


def rereading(reader: Reader, question: str, context: str, color: str = _DEFAULT_COLOR) -> Figure | None:
    """Plots a cascade's probabilities after each stage, and shades the second stage's input words.

    Returns None if the model is not a cascade.
    """
    inspection = inspect_prediction(reader, question, context)
    if inspection.in_excerpt is None:
        return None
    if inspection.in_excerpt.any():
        titles = ["First stage", "Both stages (the second stage read the shaded words)"]
    else:
        titles = ["First stage (early exit: the second stage did not run)"]
    return _plot_panels(question, [_Panel(title, inspection, step, color) for step, title in enumerate(titles)])


def coattention(reader: Reader, question: str, context: str, color: str = _DEFAULT_COLOR) -> Figure | None:
    """Plots the attention weights from each context word to the first 40 question words.

    Returns None if the model has no coattention layer.
    """
    inspection = inspect_prediction(reader, question, context)
    if inspection.attention is None:
        return None
    word_slices = _split_into_rows(len(inspection.words))
    question_words = inspection.question_words[:_MAX_QUESTION_WORDS]
    question_labels = [format_label(word, _MAX_WORD_LABEL_LENGTH) for word in question_words]
    height = 0.6 + len(word_slices) * (1.1 + 0.17 * len(question_words))
    figure, axes = create_figure(format_label(question, _MAX_TITLE_LENGTH), height, rows=len(word_slices))
    colormap = LinearSegmentedColormap.from_list("attention", ["white", color])
    for axis, word_slice in zip(axes, word_slices, strict=True):
        weights = inspection.attention[word_slice, : len(question_words)]
        image = axis.imshow(weights.T, cmap=colormap, vmin=0, vmax=1, aspect="auto")
        axis.set_yticks(range(len(question_words)), question_labels, fontsize=9)
        axis.set_ylabel("Question")
        _set_word_labels(axis, inspection.words, word_slice)
    figure.colorbar(image, ax=axes, label="Attention weight", aspect=15 * len(word_slices), pad=0.01)
    return figure


def _plot_panels(question: str, panels: Sequence[_Panel]) -> Figure:
    subplots = _arrange_subplots(panels)
    height = 0.8 + sum(1.8 if subplot.has_word_labels else 1.0 for subplot in subplots)
    figure, axes = create_figure(format_label(question, _MAX_TITLE_LENGTH), height, rows=len(subplots))
    for axis, subplot in zip(axes, subplots, strict=True):
        _plot_probability_bars(axis, subplot)
    figure.supylabel("Probability", fontsize=10)
    legend_handles = [Patch(facecolor=fill, edgecolor=NEUTRAL_COLOR) for fill in (NEUTRAL_COLOR, "white")]
    add_legend(figure, legend_handles, ["Answer start", "Answer end"])
    return figure


def _arrange_subplots(panels: Sequence[_Panel]) -> list[_Subplot]:
    """Returns a subplot for each row of each panel, in display order.

    If several panels show the same words, their rows are interleaved so that they can share one set of word labels.
    """
    panels_by_words = defaultdict(list)
    for panel in panels:
        panels_by_words[tuple(panel.inspection.words)].append(panel)
    subplots: list[_Subplot] = []
    for words, group in panels_by_words.items():
        for word_slice in _split_into_rows(len(words)):
            subplots.extend(_Subplot(panel, word_slice, has_word_labels=panel is group[-1]) for panel in group)
    return subplots


def _plot_probability_bars(axis: Axes, subplot: _Subplot) -> None:
    """Draws `subplot` on `axis`, with filled bars for the start and outlined bars for the end."""
    title, inspection, step, color = subplot.panel
    word_slice = subplot.word_slice
    positions = np.arange(len(inspection.words[word_slice]))
    axis.bar(positions - 0.2, inspection.start[step, word_slice], 0.4, color=color)
    axis.bar(positions + 0.2, inspection.end[step, word_slice], 0.4, facecolor="white", edgecolor=color)
    if inspection.in_excerpt is not None and step != 0:
        axis.bar(positions, inspection.in_excerpt[word_slice], 1, color=color, alpha=0.15, zorder=0)
    axis.set(ylim=(0, 1), yticks=(0, 0.5, 1))
    axis.set_title(title, loc="left", fontsize=9, pad=2)
    axis.grid(axis="y", alpha=0.3)
    _set_word_labels(axis, inspection.words, word_slice)
    axis.tick_params(labelbottom=subplot.has_word_labels)


def _split_into_rows(word_count: int) -> list[slice]:
    """Splits `word_count` words into slices of equal length, with at most `_MAX_WORDS_PER_ROW` words each.

    The last slice may extend past `word_count`.
    """
    row_count = math.ceil(word_count / _MAX_WORDS_PER_ROW)
    row_length = math.ceil(word_count / row_count)
    return [slice(start, start + row_length) for start in range(0, word_count, row_length)]


def _set_word_labels(axis: Axes, words: list[str], word_slice: slice) -> None:
    labels = [format_label(word, _MAX_WORD_LABEL_LENGTH) for word in words[word_slice]]
    axis.set_xticks(range(len(labels)), labels, rotation=60, ha="right", rotation_mode="anchor", fontsize=9)
    axis.set_xlim(-0.5, word_slice.stop - word_slice.start - 0.5)
