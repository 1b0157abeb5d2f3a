"""Finds the questions that at least one model did not answer with an exact match."""

import enum
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from spanzoo.data.examples import Example
from spanzoo.evaluation.grading import GradedAnswer
from spanzoo.evaluation.metrics import is_chinese_or_japanese, score_prediction


class Outcome(enum.StrEnum):
    """How an answer compares with the reference answers. Each value is the label that the page shows."""

    EXACT_MATCH = "Exact match"
    PARTIAL_MATCH = "Partial match"
    NO_OVERLAP = "No overlap"
    MISSED_ANSWER = "Missed answer"
    SPURIOUS_ANSWER = "Spurious answer"


MISTAKE_DESCRIPTIONS = {
    Outcome.PARTIAL_MATCH: "The answer shares words with a reference answer, but is not an exact match.",
    Outcome.NO_OVERLAP: "The answer shares no word with any reference answer.",
    Outcome.MISSED_ANSWER: "The model returned no answer to an answerable question.",
    Outcome.SPURIOUS_ANSWER: "The model returned an answer to an unanswerable question.",
}


class Mistake(NamedTuple):
    """An example that at least one model got wrong, with every model's answer and outcome, in the models' order."""

    example: Example
    graded_answers: Sequence[GradedAnswer]
    outcomes: Sequence[Outcome]


def find_mistakes(results: Mapping[str, Sequence[GradedAnswer]]) -> list[Mistake]:
    """Returns the mistakes in dataset order. Every model in `results` must have been graded on the same examples."""
    rows = list(zip(*results.values(), strict=True))  # Each row has every model's answer to one example.
    version2 = any(not row[0].example.answers for row in rows)
    mistakes = []
    for row in rows:
        outcomes = [_classify_answer(graded, version2) for graded in row]
        if set(outcomes) != {Outcome.EXACT_MATCH}:
            mistakes.append(Mistake(row[0].example, row, outcomes))
    return mistakes


def _classify_answer(graded: GradedAnswer, version2: bool) -> Outcome:
    """Returns the outcome of `graded`. `version2` selects the SQuAD 2.0 rules, as in `metrics.score`."""
    references = [span.text for span in graded.example.answers]
    exact_match, f1 = score_prediction(graded.text, references, version2, is_chinese_or_japanese(graded.example))
    if exact_match:
        return Outcome.EXACT_MATCH
    if not references:
        return Outcome.SPURIOUS_ANSWER
    if graded.answer is None:
        return Outcome.MISSED_ANSWER
    return Outcome.PARTIAL_MATCH if f1 > 0 else Outcome.NO_OVERLAP
