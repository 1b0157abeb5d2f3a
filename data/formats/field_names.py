"""Defines `Record`, an unvalidated question, and maps column names and keys to the record's fields."""

import functools
import re
from typing import Any, NamedTuple

# The accepted column names and keys for each field, in order of precedence. The name "text" maps to the context, unless
# another name has matched the context. In that case, "text" maps to the answer.
FIELD_ALIASES = {
    "id": ("id", "questionid", "qid"),
    "title": ("title",),
    "heading_path": ("headingpath",),
    "question": ("question", "questions", "questiontext", "query"),
    "context": ("context", "contexts", "passage", "paragraph", "document", "text"),
    "answer": ("answers", "answer", "answertext", "answerstext", "text"),
    "answer_start": ("answerstart", "answersanswerstart", "offsetstartindoc", "start", "offset"),
    "is_impossible": ("isimpossible", "noanswer"),
    "is_correct_answer": ("iscorrectanswer",),
}
INPUT_FIELDS = ("question", "context")

# The fields that a file must have: always "question", and optionally "context" and "answer".
RequiredFields = tuple[str, ...]


class Record(NamedTuple):
    """One question as it was parsed, before validation.

    Attributes:
        location: The line, row or JSON path of the question, for error messages.
        fields: The parsed values, keyed like `FIELD_ALIASES`.
        error: The reason why the question is invalid, or "" if the parser found no error.
    """

    location: str
    fields: dict[str, Any]
    error: str = ""


class InvalidQuestionError(Exception):
    """An error in one question. The other questions of the file remain usable."""


def normalize_name(name: str) -> str:
    """Lowercases `name` and removes spaces and punctuation, so that "Answer Start" equals "answerStart"."""
    return re.sub(r"[\W_]", "", name).lower()


@functools.lru_cache(maxsize=256)
def match_fields(names: tuple[str, ...]) -> dict[str, str]:
    """Maps each field of `FIELD_ALIASES` to its column name or key in `names`. Unmatched fields are omitted."""
    unmatched_names = {normalize_name(name): name for name in names}
    name_by_field = {}
    for field, aliases in FIELD_ALIASES.items():
        for alias in aliases:
            if alias in unmatched_names:
                name_by_field[field] = unmatched_names.pop(alias)
                break
    return name_by_field
