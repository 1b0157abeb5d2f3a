"""Plots the report's figures, gives each a caption, and renders them as PNG and SVG."""

import base64
import io
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import matplotlib
from matplotlib.figure import Figure

from spanzoo import figures
from spanzoo.data.examples import Example
from spanzoo.figures.results import Results
from spanzoo.figures.style import get_color
from spanzoo.inference.reader import Reader
from spanzoo.report.saving import FIGURE_MARKER

_PlotFunction = Callable[..., Figure | None]

# The title and the description of each figure.
_CAPTIONS: dict[_PlotFunction, tuple[str, str]] = {
    figures.word_probabilities: (
        "Start and end probabilities",
        "Each model's probability that a word starts the answer (filled bar) or ends it (outlined bar). Low bars "
        "mean that the model is uncertain or favors no answer, and shading marks what a cascade's second stage read.",
    ),
    figures.rereading: (
        "Cascade stages",
        "The start and end probabilities after the fast first stage and, unless it exits early, after the second "
        "stage has read the shaded words.",
    ),
    figures.coattention: (
        "Coattention",
        "How much each context word (column) attends to each question word (row), from white for a weight of 0 to "
        "the model's color for a weight of 1.",
    ),
    figures.decoder_steps: (
        "Decoder steps",
        "The start and end probabilities after each step in which the iterative decoder revised them.",
    ),
    figures.score_against_accuracy: (
        "Score against accuracy",
        "The fraction of answers with an F1 over 50 (left) and the number of answers (right) in each of ten score "
        "bins. A point below the diagonal means that the model is overconfident.",
    ),
    figures.f1_histogram: (
        "Distribution of F1",
        "The percentage of questions in each F1 range, from answers that share little or nothing with a reference "
        "answer (left) to exact and near matches (right).",
    ),
    figures.length_against_f1: (
        "F1 by predicted answer length",
        "The mean F1 by the number of words in the model's answer, with the number of answers above each bar.",
    ),
    figures.f1_by_question_word: (
        "F1 by question word",
        "The mean F1 by the first English question word in the question, with the number of questions above each bar.",
    ),
    figures.f1_by_answer_length: (
        "F1 by reference answer length",
        "The mean F1 by the number of words in the first reference answer, with the number of questions above each "
        "bar.",
    ),
    figures.training_curves: (
        "Training curves",
        "Loss, F1 and exact match by step on each model's own training data (dashed) and validation data (solid). "
        "A widening gap indicates overfitting. Every plot has its own axis ranges.",
    ),
}


class Image(NamedTuple):
    """A rendered figure and its caption."""

    file_stem: str
    title: str
    description: str
    png: bytes
    svg: bytes

    @property
    def data_url(self) -> str:
        return f"data:image/svg+xml;base64,{base64.b64encode(self.svg).decode()}"


def render_question_images(readers: Mapping[str, Reader], example: Example) -> Iterator[Image]:
    """Yields the word-level figures of `example`: one that compares `readers`, then those that apply to each reader."""
    yield from _render_image(figures.word_probabilities, readers, example.question, example.context)
    for index, (name, reader) in enumerate(readers.items()):
        for plot_figure in (figures.rereading, figures.coattention, figures.decoder_steps):
            for image in _render_image(plot_figure, reader, example.question, example.context, get_color(index)):
                yield image._replace(file_stem=f"{image.file_stem}_{index + 1}", title=f"{image.title} in {name}")


def render_result_images(results: Results) -> Iterator[Image]:
    if not results:
        return
    for plot_figure in (
        figures.score_against_accuracy,
        figures.f1_histogram,
        figures.length_against_f1,
        figures.f1_by_question_word,
        figures.f1_by_answer_length,
    ):
        yield from _render_image(plot_figure, results)


def render_training_images(model_names: Sequence[str]) -> Iterator[Image]:
    return _render_image(figures.training_curves, model_names)


def _render_image(plot_figure: _PlotFunction, *arguments: Any) -> Iterator[Image]:
    """Yields the figure that `plot_figure(*arguments)` returns, or nothing if it returns None.

    The SVG stores text as text elements, because a browser's fonts cover more writing systems than matplotlib's fonts.
    """
    figure = plot_figure(*arguments)
    if figure is None:
        return
    png = io.BytesIO()
    svg = io.BytesIO()
    with warnings.catch_warnings(), matplotlib.rc_context({"svg.fonttype": "none"}):
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure.savefig(png, format="png", dpi=110, metadata={"Description": FIGURE_MARKER})
        figure.set_layout_engine("none")  # Reuses the PNG's layout, which is slow to compute.
        figure.savefig(svg, format="svg", metadata={"Description": FIGURE_MARKER})
    title, description = _CAPTIONS[plot_figure]
    yield Image(plot_figure.__name__, title, description, png.getvalue(), svg.getvalue())
