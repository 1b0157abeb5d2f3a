"""Figures of the results on a dataset. Each public function takes `{model name: grade(reader, examples)}`."""

import re
from collections.abc import Callable, Mapping, Sequence
from statistics import fmean

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from spanzoo.evaluation.grading import GradedAnswer
from spanzoo.figures.style import NEUTRAL_COLOR, add_legend, create_figure, get_color, get_marker

Results = Mapping[str, Sequence[GradedAnswer]]

_QUESTION_WORDS = ("what", "who", "when", "where", "which", "how many", "how", "why", "other")
_QUESTION_WORD_PATTERN = re.compile(r"\b(what|who|when|where|which|how many|how much|how|why)(?:m|se)?\b")
# Maps each bucket's label to its minimum word count.
_LENGTH_BUCKETS = {"none": 0, "1": 1, "2": 2, "3": 3, "4–5": 4, "6–10": 6, "11–20": 11, "21 or more": 21}


def f1_histogram(results: Results) -> Figure:
    """Plots the percentage of questions in each of ten equal-width F1 bins."""
    bin_labels = [f"{lower_bound}–{lower_bound + 10}" for lower_bound in range(0, 100, 10)]
    percentages = {}
    for name, graded_answers in results.items():
        counts, _ = np.histogram([graded.f1 for graded in graded_answers], bins=10, range=(0, 1))
        percentages[name] = (100 * counts / len(graded_answers)).tolist()
    return _plot_grouped_bars("Distribution of F1", "F1", "Questions, %", bin_labels, percentages)


def score_against_accuracy(results: Results) -> Figure:
    """Plots a reliability diagram: accuracy by answer score. A calibrated model lies on the diagonal."""
    figure, (accuracy_axis, count_axis) = create_figure("Score against accuracy", 4, columns=2)
    [diagonal] = accuracy_axis.plot([0, 1], [0, 1], color=NEUTRAL_COLOR, linestyle=":", linewidth=1)
    lines = []
    for index, graded_answers in enumerate(results.values()):
        scores = [graded.answer.score for graded in graded_answers if graded.answer]
        is_correct = [float(graded.f1 > 0.5) for graded in graded_answers if graded.answer]
        counts, _ = np.histogram(scores, bins=10, range=(0, 1))
        score_sums, _ = np.histogram(scores, bins=10, range=(0, 1), weights=scores)
        correct_counts, _ = np.histogram(scores, bins=10, range=(0, 1), weights=is_correct)
        is_nonempty = counts > 0
        mean_scores = score_sums[is_nonempty] / counts[is_nonempty]
        accuracies = correct_counts[is_nonempty] / counts[is_nonempty]
        style = {"color": get_color(index), "marker": get_marker(index)}
        lines += accuracy_axis.plot(mean_scores, accuracies, **style, clip_on=False)
        count_axis.plot(np.arange(0.05, 1, 0.1), counts, **style)
    accuracy_axis.set(xlabel="Score", ylabel="Fraction of answers with F1 over 50", xlim=(0, 1), ylim=(0, 1))
    count_axis.set(xlabel="Score", ylabel="Answers", xlim=(0, 1), ylim=(0, None))
    count_axis.yaxis.set_major_locator(MaxNLocator(6, integer=True))
    add_legend(figure, [*lines, diagonal], [*results, "Perfect calibration"])
    return figure


def length_against_f1(results: Results) -> Figure:
    """Plots the mean F1 by the word count of the predicted answer."""
    return _plot_mean_f1(
        results,
        "F1 by predicted answer length",
        "Words in the predicted answer (prediction count above each bar)",
        list(_LENGTH_BUCKETS),
        lambda graded: _get_length_bucket(graded.text),
    )


def f1_by_answer_length(results: Results) -> Figure:
    """Plots the mean F1 by the word count of the first reference answer."""
    return _plot_mean_f1(
        results,
        "F1 by reference answer length",
        "Words in the reference answer (question count above each bar)",
        list(_LENGTH_BUCKETS),
        lambda graded: _get_length_bucket(graded.example.answers[0].text if graded.example.answers else ""),
    )


def f1_by_question_word(results: Results) -> Figure:
    """Plots the mean F1 by the first question word, such as "who" or "when"."""
    return _plot_mean_f1(
        results,
        "F1 by question word",
        "Question word (question count above each bar)",
        _QUESTION_WORDS,
        lambda graded: _find_question_word(graded.example.question),
    )


def _find_question_word(question: str) -> str:
    match = _QUESTION_WORD_PATTERN.search(question.lower())
    return match[1].replace("much", "many") if match else "other"


def _get_length_bucket(text: str) -> str:
    word_count = len(text.split())
    return next(label for label, minimum in reversed(_LENGTH_BUCKETS.items()) if word_count >= minimum)


def _plot_mean_f1(
    results: Results, title: str, x_label: str, categories: Sequence[str], get_category: Callable[[GradedAnswer], str]
) -> Figure:
    """Plots the mean F1 of each model in each non-empty category. Each bar is labelled with its question count.

    `get_category` maps a graded answer to one of `categories`.
    """
    f1_scores: dict[str, dict[str, list[float]]] = {}  # Keyed by model name, then by category.
    for name, graded_answers in results.items():
        f1_scores[name] = {category: [] for category in categories}
        for graded in graded_answers:
            f1_scores[name][get_category(graded)].append(100 * graded.f1)
    categories = [category for category in categories if any(f1_scores[name][category] for name in results)]
    means = {name: [fmean(f1_scores[name][category] or [0]) for category in categories] for name in results}
    figure = _plot_grouped_bars(title, x_label, "Mean F1", categories, means)
    [axis] = figure.axes
    label_rotation = 90 if len(results) > 3 else 0
    for bars, name in zip(axis.containers, results, strict=True):
        counts = [str(len(f1_scores[name][category])) for category in categories]
        axis.bar_label(bars, counts, fontsize=8, padding=2, rotation=label_rotation)  # type: ignore[arg-type]
    axis.set(ylim=(0, 112), yticks=range(0, 101, 20))
    return figure


def _plot_grouped_bars(
    title: str, x_label: str, y_label: str, categories: Sequence[str], heights_by_model: Mapping[str, Sequence[float]]
) -> Figure:
    figure, (axis,) = create_figure(title, 3.8)
    bar_width = 0.8 / len(heights_by_model)
    for index, heights in enumerate(heights_by_model.values()):
        positions = np.arange(len(categories)) - 0.4 + (index + 0.5) * bar_width
        axis.bar(positions, heights, bar_width, color=get_color(index))
    axis.set_xticks(range(len(categories)), categories)
    margin = max(5 - len(categories), 0) / 2  # Pads the x axis to five categories, which limits the bar width.
    axis.set(xlabel=x_label, ylabel=y_label, axisbelow=True, xlim=(-0.6 - margin, len(categories) - 0.4 + margin))
    axis.yaxis.set_major_locator(MaxNLocator(6))
    axis.grid(axis="y", alpha=0.3)
    add_legend(figure, list(axis.containers), list(heights_by_model))
    return figure
