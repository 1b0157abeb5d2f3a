"""Renders the report: a self-contained HTML page with the scores, figures and mistakes of one or more models."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import jinja2

from spanzoo.evaluation.grading import GradedAnswer, grade
from spanzoo.evaluation.metrics import score
from spanzoo.figures.curves import has_history
from spanzoo.figures.results import Results
from spanzoo.figures.style import get_color
from spanzoo.inference.answers import Answer
from spanzoo.inference.reader import Reader
from spanzoo.report.images import Image, render_question_images, render_result_images, render_training_images
from spanzoo.report.inputs import ReportInputs
from spanzoo.report.mistakes import MISTAKE_DESCRIPTIONS, Outcome, find_mistakes
from spanzoo.report.records import serialize_questions


class Report(NamedTuple):
    html: bytes
    figure_files: dict[str, bytes]  # The content of each PNG and SVG file, by file name.


def make_report(model_names: Sequence[str], inputs: ReportInputs) -> Report:
    """Runs the models on `inputs`, and renders their report. `model_names` are arguments for `Reader.load`."""
    readers = {name: Reader.load(name) for name in model_names}
    example = inputs.selected_example
    images = {"question": list(render_question_images(readers, example))}  # Raises if the context has no words.
    answers = {name: reader.answer(example.question, example.context)[0] for name, reader in readers.items()}
    results = {}
    if inputs.examples:
        for name, reader in readers.items():
            results[name] = grade(reader, inputs.examples, progress=True, min_score=inputs.min_score)
    images["results"] = list(render_result_images(results))
    images["training"] = list(render_training_images(model_names))

    figure_files = {}
    for section_images in images.values():
        for image in section_images:
            figure_files[f"{image.file_stem}.png"] = image.png
            figure_files[f"{image.file_stem}.svg"] = image.svg
    models_without_history = [name for name in model_names if not has_history(name)]
    return Report(render_page(inputs, answers, results, images, models_without_history), figure_files)


def render_page(
    inputs: ReportInputs,
    answers: Mapping[str, Answer],
    results: Results,
    images: Mapping[str, Sequence[Image]],
    models_without_history: Sequence[str] = (),
) -> bytes:
    """Returns the page as UTF-8 HTML.

    Args:
        inputs: The questions and their sources.
        answers: Each model's answer to `inputs.selected_example`, by model name.
        results: Each model's answers to `inputs.examples`, in the same model order. Empty if there are no examples.
        images: The figures of the sections "question", "results" and "training".
        models_without_history: The names of the models that have no training curves.
    """
    mistakes = find_mistakes(results)
    outcomes = {outcome for mistake in mistakes for outcome in mistake.outcomes}
    mistake_counts = {
        name: sum(mistake.outcomes[index] != Outcome.EXACT_MATCH for mistake in mistakes)
        for index, name in enumerate(results)
    }
    environment = jinja2.Environment(loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True)
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    html = environment.get_template("page.html").render(
        inputs=inputs,
        model_names=list(answers),
        model_colors=[get_color(index) for index in range(len(answers))],
        models_without_history=models_without_history,
        images=images,
        scores={name: _compute_scores(graded_answers) for name, graded_answers in results.items()},
        mistake_counts=mistake_counts,
        mistake_types={outcome: text for outcome, text in MISTAKE_DESCRIPTIONS.items() if outcome in outcomes},
        exact_match_outcome=Outcome.EXACT_MATCH,
        questions=serialize_questions(inputs.selected_example, list(answers.values()), mistakes),
    )
    return html.encode(errors="replace")


def _compute_scores(graded_answers: Sequence[GradedAnswer]) -> dict[str, float]:
    examples = [graded.example for graded in graded_answers]
    return score(examples, {graded.example.id: graded.text for graded in graded_answers})
