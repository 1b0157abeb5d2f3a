"""Converts questions and answers to the JSON records that the page's script renders."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from spanzoo.data.examples import Example
from spanzoo.inference.answers import Answer
from spanzoo.report.mistakes import Mistake

_CONTEXT_CHARACTERS = 1000  # The number of characters shown on each side of a highlighted span.


class _Segment(NamedTuple):
    """A substring of a context in which the highlighting is constant."""

    text: str
    is_reference: bool
    model_indices: list[int]  # The models whose answers contain the substring.


def serialize_questions(
    selected_example: Example, selected_answers: Sequence[Answer], mistakes: Sequence[Mistake]
) -> dict[str, Any]:
    """Returns the records of `selected_example` and of `mistakes`, and the contexts that they refer to by index.

    A context that several questions share is stored once. `selected_answers` has one answer per model.
    """
    context_indices: dict[str, int] = {}
    selected_record = _serialize_question(selected_example, selected_answers, context_indices)
    mistake_records = []
    for example, graded_answers, outcomes in mistakes:
        record = _serialize_question(example, [graded.answer for graded in graded_answers], context_indices)
        for answer_record, graded, outcome in zip(record["answers"], graded_answers, outcomes, strict=True):
            answer_record.update(outcome=outcome, f1=round(100 * graded.f1, 1))
        mistake_records.append(record)
    return {"selected": selected_record, "mistakes": mistake_records, "contexts": list(context_indices)}


def _serialize_question(
    example: Example, answers: Sequence[Answer | None], context_indices: dict[str, int]
) -> dict[str, Any]:
    """Returns the record of `example`, and adds its abbreviated context to `context_indices` if it is new."""
    segments = list(_segment_context(example, answers))
    context = "".join(segment.text for segment in segments)
    return {
        "id": example.id,
        "title": example.title,
        "question": example.question,
        "references": list(dict.fromkeys(span.text for span in example.answers)),
        "answers": [
            {"text": answer.text, "score": round(answer.score, 4)} if answer else {"text": None, "score": None}
            for answer in answers
        ],
        "contextIndex": context_indices.setdefault(context, len(context_indices)),
        "segments": [[len(segment.text), segment.is_reference, segment.model_indices] for segment in segments],
    }


def _segment_context(example: Example, answers: Sequence[Answer | None]) -> Iterator[_Segment]:
    """Splits `example.context` at the boundaries of `answers` and of the first reference answer.

    A segment longer than `2 * _CONTEXT_CHARACTERS` is abbreviated with an ellipsis.
    """
    answer_spans = {index: range(answer.start, answer.end) for index, answer in enumerate(answers) if answer}
    reference_span = range(0)
    if example.answers:
        reference = example.answers[0]
        reference_span = range(reference.start, reference.start + len(reference.text))
    boundaries = {0, len(example.context)}
    for span in (reference_span, *answer_spans.values()):
        boundaries.update((span.start, span.stop))
    for start, end in itertools.pairwise(sorted(boundaries)):
        text = example.context[start:end]
        if len(text) > 2 * _CONTEXT_CHARACTERS:
            prefix = text[:_CONTEXT_CHARACTERS] if start > 0 else ""
            suffix = text[-_CONTEXT_CHARACTERS:] if end < len(example.context) else ""
            text = f"{prefix} … {suffix}"
        model_indices = [index for index, span in answer_spans.items() if start in span]
        yield _Segment(text, start in reference_span, model_indices)
