"""The benchmark's metrics, which README.md defines."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks.manuals.questions import Question
from spanzoo.evaluation.metrics import MIN_CORRECT_F1, compute_token_f1
from spanzoo.retrieval.hit import Hit

RECALL_HIT_COUNT = 5
_MIN_ANSWER_SCORE = 0.5
_MIN_CONFIDENT_SCORE = 0.8
_TOKEN = re.compile(r"[^\W_]+|%")
_ARTICLES = frozenset({"a", "an", "the"})


class Response(NamedTuple):
    """A system's top answer, its score and the search results. Without an answer, `answer` is "" and `score` is 0."""

    answer: str
    score: float
    hits: list[Hit]


class Grade(NamedTuple):
    question: Question
    response: Response
    is_correct: bool
    is_retrieved: bool


class Ratio(NamedTuple):
    numerator: int
    denominator: int

    def __str__(self) -> str:
        if not self.denominator:
            return "–"
        return f"{self.numerator / self.denominator:.0%} ({self.numerator}/{self.denominator})"


def grade_response(question: Question, response: Response, manual_root: Path) -> Grade:
    sources = {str(manual_root / file) for file in question.files}
    texts = [hit.passage.text for hit in response.hits[:RECALL_HIT_COUNT] if hit.source in sources]
    is_retrieved = any(_contains_words(text, answer) for text in texts for answer in question.answers)
    return Grade(question, response, is_correct_answer(response.answer, question.answers), is_retrieved)


def is_correct_answer(prediction: str, references: Sequence[str]) -> bool:
    tokens = _tokenize_answer(prediction)
    return any(compute_token_f1(tokens, _tokenize_answer(reference)) > MIN_CORRECT_F1 for reference in references)


def compute_metrics(grades: Sequence[Grade]) -> dict[str, Ratio]:
    answerable = [grade for grade in grades if grade.question.answers]
    unanswerable = [grade for grade in grades if not grade.question.answers]
    confident = [grade for grade in grades if grade.response.score > _MIN_CONFIDENT_SCORE]
    return {
        "Correct": _count_true([grade.is_correct for grade in answerable]),
        "Recall at 5": _count_true([grade.is_retrieved for grade in answerable]),
        "Declined": _count_true([grade.response.score < _MIN_ANSWER_SCORE for grade in unanswerable]),
        "Confident": Ratio(len(confident), len(grades)),
        "Confident and correct": _count_true([grade.is_correct for grade in confident]),
    }


def _count_true(values: list[bool]) -> Ratio:
    return Ratio(sum(values), len(values))


def _tokenize_answer(text: str) -> list[str]:
    return [token for token in _TOKEN.findall(text.lower()) if token not in _ARTICLES]


def _contains_words(text: str, answer: str) -> bool:
    return f" {' '.join(_tokenize_answer(answer))} " in f" {' '.join(_tokenize_answer(text))} "
