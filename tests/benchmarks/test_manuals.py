"""Tests the metrics and the typo generation of `benchmarks.manuals`."""

from pathlib import Path

import pytest

from benchmarks.manuals.metrics import Response, compute_metrics, grade_response
from benchmarks.manuals.questions import Question, add_typo, load_questions
from benchmarks.manuals.training_data import compute_passage_checksum, join_passages
from spanzoo.documents.passage import Passage
from spanzoo.retrieval.hit import Hit

ROOT = Path("/manual")
QUESTION = Question("1", "sqlite", "prose", "Which licence?", ["the public domain", "CC0"], ["about.html"])
UNANSWERABLE = Question("2", "sqlite", "none", "Which price?", [], [])


def make_hit(file, text):
    return Hit(1.0, str(ROOT / file), file, Passage(text))


@pytest.mark.parametrize(
    "answer, expected",
    [("Public-Domain.", True), ("domain", True), ("cc0", True), ("public land", False), ("the", False), ("", False)],
)
def test_correct_answer_has_f1_over_half(answer, expected):
    assert grade_response(QUESTION, Response(answer, 1.0, []), ROOT).is_correct == expected


@pytest.mark.parametrize(
    "hits, expected",
    [
        ([make_hit("about.html", "It is public\ndomain.")], True),
        ([make_hit("other.html", "It is public domain.")], False),
        ([make_hit("about.html", "It has public domains.")], False),
        ([make_hit("other.html", "No.")] * 5 + [make_hit("about.html", "CC0")], False),
    ],
)
def test_recall_requires_complete_answer_from_listed_file_in_top_five(hits, expected):
    assert grade_response(QUESTION, Response("", 0.0, hits), ROOT).is_retrieved == expected


def test_each_metric_has_its_own_denominator():
    cases = [(QUESTION, "CC0", 0.9), (QUESTION, "MIT", 0.8), (UNANSWERABLE, "5", 0.9), (UNANSWERABLE, "5", 0.5)]
    cases.append((UNANSWERABLE, "5", 0.4))
    grades = [grade_response(question, Response(answer, score, []), ROOT) for question, answer, score in cases]
    assert compute_metrics(grades) == {
        "Correct": (1, 2),
        "Recall at 5": (0, 2),
        "Declined": (1, 3),
        "Confident": (2, 5),
        "Confident and correct": (1, 2),
    }


def test_typo_is_seeded_and_changes_at_most_one_word():
    changed_count = 0
    for question in load_questions():
        misspelled = add_typo(question, seed=0)
        assert misspelled == add_typo(question, seed=0)
        word_pairs = zip(question.question.split(), misspelled.question.split(), strict=True)
        difference_count = sum(first != second for first, second in word_pairs)
        assert difference_count <= 1
        changed_count += difference_count
    assert changed_count > 300


def test_training_question_is_joined_with_the_passage_that_has_its_checksum():
    passage = Passage("Pass --quiet to suppress the output.", ("Options",))
    question = {"id": "1", "package": "tool", "question": "How do I silence it?", "answer": [5, 12]}
    questions = [question | {"passage": compute_passage_checksum(text)} for text in (passage.text, "A missing text.")]
    [record] = join_passages(questions, [Passage("Another text."), passage])
    assert record["answers"] == {"text": ["--quiet"], "answer_start": [5]}
    assert (record["context"], record["heading_path"]) == (passage.text, ("Options",))
