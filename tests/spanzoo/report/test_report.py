import base64
import csv
import json
import math
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
from matplotlib.colors import to_hex

from spanzoo import Example, Reader, Span, figures
from spanzoo.evaluation.grading import GradedAnswer
from spanzoo.figures.style import get_color
from spanzoo.inference.answers import Answer
from spanzoo.inference.inspection import inspect_prediction
from spanzoo.storage.locations import list_shipped_models

QUESTION = "Who paid $5 or $\\frac{6 to <script>alert(1)</script>?"
TEXT = "The <b>toll</b> was $5, or $\\bad{6 & 東京 🔦\uffff. It was paid by Ada Renn."


def extract_figure_text(page):
    images = re.findall(r"base64,([^\"]+)", page)
    return " ".join("".join(ElementTree.fromstring(base64.b64decode(image)).itertext()) for image in images)


def find_chromatic_colors(svg_path):
    colors = re.findall(r"(?:fill|stroke): (#[0-9a-f]{6})", Path(svg_path).read_text())
    return {color.upper() for color in colors if not color[1:3] == color[3:5] == color[5:]}


@pytest.mark.filterwarnings("error::UserWarning")
def test_report_escapes_user_text_and_colors_figures_by_model(run_command):
    with open("one.csv", "w", newline="") as file:
        csv.writer(file).writerows([("id", "question", "context", "answer"), ("<i>", QUESTION, TEXT, "toll")])
    run_command("report", "--model=boundary-squad", "--model=dcn-squad", "--data=one.csv", "--question_id=<i>")
    page = Path("report.html").read_text()
    assert json.loads(re.search('id="report-data">(.*?)</script>', page)[1])["selected"]["question"] == QUESTION
    assert not re.search("<script>|<i>|<b>toll|https?:", page)
    assert "the file one.csv" in page
    assert QUESTION in extract_figure_text(page)
    expected = {
        "word_probabilities",
        "coattention_2",  # Only the second model has coattention and an iterative decoder.
        "decoder_steps_2",
        "training_curves",
        "f1_histogram",
        "length_against_f1",
        "f1_by_question_word",
        "f1_by_answer_length",
        "score_against_accuracy",
    }
    assert {path.stem for path in Path("report_figures").glob("*.png")} == expected
    for file_stem in expected - {"coattention_2", "decoder_steps_2"}:
        assert find_chromatic_colors(f"report_figures/{file_stem}.svg") == {get_color(0), get_color(1)}
    assert find_chromatic_colors("report_figures/decoder_steps_2.svg") == {get_color(1)}


def test_attention_scale_ends_at_model_color(reader):
    [image] = figures.coattention(reader, "Who?", "Ada.", color=get_color(2)).axes[0].images
    assert to_hex(image.cmap(1.0)).upper() == get_color(2)


def test_palette_has_a_color_for_each_shipped_model():
    model_count = len(list_shipped_models())
    assert len({get_color(index) for index in range(model_count)}) == model_count


def test_training_curves_have_separate_axis_ranges(tmp_path):
    directories = [tmp_path / name for name in ("short", "no_history", "long")]
    for directory, scale in zip(directories, (1, None, 100), strict=True):
        directory.mkdir()
        (directory / "config.json").write_text("{}")
        if scale:
            metrics = dict.fromkeys(("f1", "exact_match", "training_f1", "training_exact_match"), 50)
            records = [{"step": step * scale, "loss": scale / step, **metrics} for step in (1, 10)]
            (directory / "history.json").write_text(json.dumps({"training": records, "validation": records}))
    short_loss_axis, long_loss_axis = figures.training_curves([str(path) for path in directories]).axes[::3]
    assert (short_loss_axis.get_xlim()[1], short_loss_axis.get_ylim()[1]) == pytest.approx((10, 1), rel=0.1)
    assert (long_loss_axis.get_xlim()[1], long_loss_axis.get_ylim()[1]) == pytest.approx((1000, 100), rel=0.1)
    assert {line.get_color() for line in long_loss_axis.lines} == {get_color(2)}
    assert figures.training_curves([str(directories[1])]) is None


def test_long_context_figure_shows_window_with_answer(reader, sample):
    context = " ".join(dict.fromkeys(example.context for example in sample)) * 2 + " The toll was paid by Ada Renn."
    inspection = inspect_prediction(reader, "Who paid the toll?", context)
    assert len(inspection.words) == 250
    assert inspection.words[inspection.start[-1].argmax()] == "Ada"
    predictions = reader.predict_spans([("Who paid the toll?", [context])])
    assert math.log(inspection.start.max() * inspection.end.max()) == pytest.approx(
        predictions.log_scores[0, 0], abs=1e-4
    )
    assert inspection.attention.shape == (250, 5)
    assert inspection.attention.sum(axis=1).max() <= 1.001
    labels = figures.coattention(reader, "Who paid the toll?", context).axes[4].get_xticklabels()
    assert [label.get_text() for label in labels[-3:]] == ["Ada", "Renn", "."]


def test_inapplicable_figures_return_none(reader):
    assert figures.decoder_steps(reader, "Who?", "Ada.") is None
    reader_without_layers = Reader(lambda inputs, training: reader.model(inputs), reader.vectors)
    assert figures.coattention(reader_without_layers, "Who?", "Ada.") is None


def test_bar_heights_are_mean_f1_by_category():
    def make_graded_answer(question, reference, prediction):
        return GradedAnswer(Example("", question, "", (Span(reference, 0),)), Answer(prediction, 1, 0, 0))

    results = {
        "m": [
            make_graded_answer("To whom?", "x", "x"),
            make_graded_answer("Who?", "x", "y"),
            make_graded_answer("How much?", "x y z w", "x y z w"),
        ]
    }
    for plot_figure, expected_labels in (
        (figures.f1_by_question_word, ["who", "how many"]),
        (figures.f1_by_answer_length, ["1", "4–5"]),
    ):
        [axis] = plot_figure(results).axes
        assert [label.get_text() for label in axis.get_xticklabels()] == expected_labels
        assert [bar.get_height() for bar in axis.patches] == [50, 100]


def test_score_against_accuracy_bins_answers_by_score():
    example = Example("", "Who?", "x y", (Span("x", 0),))
    graded = [
        GradedAnswer(example, Answer(text, score, 0, 0)) for text, score in (("x", 0.92), ("y", 0.98), ("y", 0.15))
    ]
    line = figures.score_against_accuracy({"m": [*graded, GradedAnswer(example, None)]}).axes[0].lines[1]
    assert line.get_xydata().ravel().tolist() == pytest.approx([0.15, 0, 0.95, 0.5])
