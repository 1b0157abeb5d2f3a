"""Converts records to examples: validates the fields, aligns the answers, and reports errors and repairs."""

import dataclasses
import logging
import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

from spanzoo.data.errors import InputError, format_value
from spanzoo.data.examples import Example, Span
from spanzoo.data.formats.alignment import align_answer
from spanzoo.data.formats.field_names import InvalidQuestionError, Record, RequiredFields
from spanzoo.data.formats.field_values import parse_answers, parse_boolean, parse_heading_path, parse_text

logger = logging.getLogger(__name__)

_MAX_ERRORS_SHOWN = 5
_DATE_OR_TIME = re.compile(r"\d{4}-\d\d-\d\d.*|\d\d:\d\d:\d\d")


def build_examples(
    records: Iterable[Record],
    source_name: str,
    required_fields: RequiredFields,
    skip_invalid: bool,
    optional_contexts: bool = False,
) -> list[Example]:
    """Returns the examples of `records`, and logs one warning if any record was repaired or skipped.

    `source_name` is the path or description of the data source, for messages. If `optional_contexts` is true, a
    record's context is read if present, even though "context" is not in `required_fields`.

    Raises:
        InputError: No record is valid, or a record is invalid and `skip_invalid` is false.
    """
    builder = _ExampleBuilder(required_fields, optional_contexts)
    errors: list[str] = []
    record_count = 0
    invalid_count = 0
    for record in records:
        record_count += 1
        try:
            builder.add_record(record, default_id=f"question-{record_count}")
        except InvalidQuestionError as error:
            invalid_count += 1
            if len(errors) < _MAX_ERRORS_SHOWN:
                errors.append(f"{_describe_record(record)}: {error}")

    examples = list(builder.example_by_id.values())
    if not record_count:
        raise InputError(f"{source_name} has no questions. It must have at least one.")
    if builder.unlabelled_count == record_count:
        raise InputError(
            f"{source_name} has no answers, which training and evaluation require. Add an 'answers' field to each "
            "question, or use `spanzoo predict --data` to answer them."
        )
    if invalid_count and not (skip_invalid and examples):
        if invalid_count > len(errors):
            errors.append(f"and {invalid_count - len(errors):,} more")
        summary = f"{source_name} has {invalid_count:,} invalid question(s) out of {record_count:,}:"
        hint = "Correct them, or pass --skip_invalid to skip them." if examples else "Correct them."
        raise InputError("\n  ".join([summary, *errors]) + f"\n{hint}")

    warnings = [f"{count:,} {warning}" for warning, count in builder.warning_counts.items()]
    if invalid_count:
        warnings.append(f"skipped {invalid_count:,} invalid question(s), starting with {errors[0]}")
    if warnings:
        logger.warning("%s: %s.", source_name, "; ".join(warnings))
    return examples


def _describe_record(record: Record) -> str:
    """Returns the id and location of `record`, for an error message."""
    location = record.location or "the top level"
    question_id = record.fields.get("id")
    if question_id in (None, ""):
        return location
    return f"question {format_value(question_id)} ({location})"


class _ExampleBuilder:
    """Accumulates the examples of one file.

    Attributes:
        example_by_id: The valid examples, in the file's order.
        warning_counts: The number of occurrences of each warning message.
        unlabelled_count: The number of records without an answer field.
    """

    def __init__(self, required_fields: RequiredFields, optional_contexts: bool) -> None:
        self.example_by_id: dict[str, Example] = {}
        self.warning_counts: Counter[str] = Counter()
        self.unlabelled_count = 0
        self._reads_answers = "answer" in required_fields
        self._requires_contexts = "context" in required_fields
        self._reads_contexts = self._requires_contexts or optional_contexts
        self._interned_contexts: dict[str, str] = {}
        self._location_by_id: dict[str, str] = {}

    def add_record(self, record: Record, default_id: str) -> None:
        """Adds `record` as an example, or merges its answers into an earlier example with the same id.

        Raises `InvalidQuestionError` if `record` is invalid.
        """
        if record.error:
            raise InvalidQuestionError(record.error)
        fields = record.fields
        question_id = parse_text(fields.get("id"), "id").strip() or default_id
        question = parse_text(fields.get("question"), "question").strip()
        if not question:
            raise InvalidQuestionError("its question is blank")
        context = self._intern_context(fields.get("context")) if self._reads_contexts else ""
        title = parse_text(fields.get("title"), "title").strip()
        heading_path = parse_heading_path(fields["heading_path"]) if "heading_path" in fields else ()

        existing = self.example_by_id.get(question_id)
        if existing is None:
            answers = self._build_answers(fields, context)
            self._location_by_id[question_id] = record.location
            self.example_by_id[question_id] = Example(question_id, question, context, answers, title, heading_path)
            return

        # Annotation tools export one record per annotator, all with the same id.
        if existing.question.split() != question.split() or existing.context.split() != context.split():
            raise InvalidQuestionError(
                f"its id is already used ({self._location_by_id[question_id]}); ids must be unique"
            )
        answers = self._build_answers(fields, existing.context)
        self.warning_counts["duplicate question(s) were merged by id, keeping all their answers"] += 1
        merged_answers = tuple(dict.fromkeys(existing.answers + answers))
        self.example_by_id[question_id] = dataclasses.replace(existing, answers=merged_answers)

    def _intern_context(self, value: Any) -> str:
        """Validates each distinct context once, and returns the same string object for equal contexts."""
        if isinstance(value, str) and value in self._interned_contexts:
            return self._interned_contexts[value]
        context = parse_text(value, "context")
        if context.strip():
            return self._interned_contexts.setdefault(context, context)
        if self._requires_contexts:
            raise InvalidQuestionError("its context is blank")
        return ""

    def _build_answers(self, fields: dict[str, Any], context: str) -> tuple[Span, ...]:
        """Validates the answers in `fields` and returns their spans in `context`."""
        if not self._reads_answers:
            return ()
        is_impossible = parse_boolean(fields.get("is_impossible"), "is_impossible")
        if parse_boolean(fields.get("is_correct_answer"), "is_correct_answer") is False:
            raise InvalidQuestionError("its answer is marked as wrong, since is_correct_answer is false")
        if "answer" not in fields and not is_impossible:
            self.unlabelled_count += 1
            raise InvalidQuestionError("its answer is missing; use an empty answer for an unanswerable question")
        answers = parse_answers(fields.get("answer"), fields.get("answer_start"))
        if answers and is_impossible:
            raise InvalidQuestionError("it has an answer, but is_impossible is true")
        if not answers and is_impossible is False:
            raise InvalidQuestionError("it has no answer, but is_impossible is false")
        if not answers and not is_impossible:
            self.warning_counts["question(s) with an empty answer count as unanswerable"] += 1
        if not context:
            return tuple(Span(answer.text.strip(), 0) for answer in answers)

        alignments = []
        for answer in answers:
            if alignment := align_answer(context, answer.text, answer.start):
                alignments.append(alignment)
        if answers and not alignments:
            raise InvalidQuestionError(_explain_unaligned_answer(answers[0].text.strip(), context))
        if unaligned_count := len(answers) - len(alignments):
            self.warning_counts["alternative answer(s) that aren't in their context were dropped"] += unaligned_count
        self.warning_counts.update(alignment.repair.value for alignment in alignments if alignment.repair)
        return tuple(alignment.span for alignment in alignments)


def _explain_unaligned_answer(answer: str, context: str) -> str:
    """Returns the error message for an `answer` that wasn't found in `context`, with the likely cause."""
    message = f"its answer {format_value(answer)} isn't in its context"
    if align_answer(context.lower(), answer.lower(), None):
        return f"{message} (matching is case-sensitive)"
    if answer in context:
        return f"{message}, except inside a longer word or number; use the whole word, or add an answer_start"
    if _DATE_OR_TIME.fullmatch(answer):
        return f"{message} (if a spreadsheet converted it to a date or time, format the column as text and retype it)"
    return message
