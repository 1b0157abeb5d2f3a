"""Parsers for the value of one field, in the forms that different tools write."""

import ast
import json
import math
import re
from contextlib import suppress
from decimal import Decimal
from typing import Any, NamedTuple

from spanzoo.data.errors import format_value
from spanzoo.data.formats.field_names import InvalidQuestionError
from spanzoo.data.text.heading_prefix import HEADING_SEPARATOR

_MISSING_VALUES = {"", "na", "n/a", "#n/a", "nan", "none", "null", "-"}
_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
# The answer text of an unanswerable question in QuAC, which appends this marker to every context.
_QUAC_NO_ANSWER = "CANNOTANSWER"
# Matches a thousands separator in an offset. Offsets are integers, so a separator before a group of three digits can't
# be a decimal point.
_THOUSANDS_SEPARATOR = re.compile(r"[,.'\s](?=\d{3}(?:[,.'\s]|$))")
# Matches a quoted string or a number in Python notation.
_LITERAL = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|-?\d[\d.]*+"""
# Matches an empty dict or a list of numbers.
_VALUE_LITERAL = re.compile(r"\{\}|\[-?\d[-\d\s.,]*\]")
# Matches a literal in group 1. If another literal follows, group 2 matches the whitespace between the two literals.
_LITERAL_AND_WHITESPACE = re.compile(rf"""({_LITERAL})(\s+(?=['"\d-]))?""")


class UnalignedAnswer(NamedTuple):
    """An answer's text and offset as the file gives them. `start` is None if the file has no offset."""

    text: str
    start: int | None


def parse_text(value: Any, field: str) -> str:
    """Converts the string or number `value` to text. Returns "" if `value` is missing.

    `field` is the field's name, for error messages.
    """
    if isinstance(value, float):  # pandas stores a column of integers with missing values as floats.
        value = None if math.isnan(value) else f"{value:.15g}"
    if value is None:
        return ""
    if type(value) not in (str, int, Decimal):
        raise InvalidQuestionError(f"its {field} is {format_value(value)}, not text")
    text = str(value)
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise InvalidQuestionError(
            f"its {field} has half of a surrogate pair, {text[error.start]!a}, at offset {error.start}; "
            "remove it or restore the other half"
        ) from error
    return text


def parse_heading_path(value: Any) -> tuple[str, ...]:
    """Parses a list of headings, or a string in which " > " separates them."""
    if isinstance(value, str) and value.startswith(("['", '["', "[]")):  # a list in a table cell
        value = parse_cell_literal(value)
    values = value if isinstance(value, list) else parse_text(value, "heading_path").split(HEADING_SEPARATOR)
    headings = (parse_text(heading, "heading_path").strip() for heading in values)
    return tuple(filter(None, headings))


def parse_offset(value: Any) -> int | None:
    """Returns `value` as an integer, or None if it is missing or negative."""
    if type(value) is not int:
        text = str(value).strip()
        if text.lower() in _MISSING_VALUES:
            return None
        try:
            number = float(_THOUSANDS_SEPARATOR.sub("", text).replace(",", "."))
        except ValueError:
            number = math.nan
        if not number.is_integer():
            raise InvalidQuestionError(f"its answer_start is {format_value(text)}, not an integer")
        value = int(number)
    return value if value >= 0 else None


def parse_boolean(value: Any, field: str) -> bool | None:
    """Returns `value` as a bool, or None if `value` is missing. `field` is the field's name, for error messages."""
    text = str(value).strip().lower().removesuffix(".0")  # pandas stores a 0/1 column with blanks as floats
    if text not in _BOOLEANS and text not in _MISSING_VALUES:
        raise InvalidQuestionError(f"its {field} is {format_value(value)}, not true or false")
    return _BOOLEANS.get(text)


def parse_answers(value: Any, start: Any) -> list[UnalignedAnswer]:
    """Returns the answers in `value` that aren't blank.

    Args:
        value: A string, a SQuAD answer object, a list of either, or a Hugging Face object of parallel lists.
        start: The offset or list of offsets, if the file has a separate field for them.
    """
    if isinstance(value, dict):
        value, start = _get_text_and_start(value)
    items = value if isinstance(value, list) else [value]
    starts = start if isinstance(start, list) else [start]
    if not starts or (len(starts) == 1 and parse_offset(starts[0]) is None):
        starts = [None] * len(items)
    if len(starts) != len(items):
        raise InvalidQuestionError(f"it has {len(items)} answer(s) but {len(starts)} offset(s)")

    answers = []
    for item, item_start in zip(items, starts, strict=True):
        if isinstance(item, dict):
            item, item_start = _get_text_and_start(item)
        text = parse_text(item, "answer")
        offset = parse_offset(item_start)
        if text == _QUAC_NO_ANSWER:
            continue
        if text.strip():
            answers.append(UnalignedAnswer(text, offset))
        elif offset:
            raise InvalidQuestionError(f"its answer is blank, but has the offset {offset}")
    return answers


def _get_text_and_start(answer: dict[str, Any]) -> tuple[Any, Any]:
    if "text" not in answer:
        raise InvalidQuestionError(f"its answer, {format_value(answer)}, has no 'text' field")
    return answer["text"], answer.get("answer_start", answer.get("start"))


def parse_answer_cells(fields: dict[str, Any]) -> None:
    """Replaces the "answer" and "answer_start" strings of a table row's `fields` with their parsed values."""
    if isinstance(fields.get("answer"), str):
        fields["answer"] = _parse_answer_cell(fields["answer"], str(fields.get("context") or ""))
    if isinstance(fields.get("answer_start"), str):
        fields["answer_start"] = parse_cell_literal(fields["answer_start"])


def _parse_answer_cell(cell: str, context: str) -> Any:
    """Like `parse_cell_literal`, but returns `cell` unchanged if it is an answer's text, such as "[7]".

    A cell is text if it occurs verbatim in `context`. Without a context, "{}" and a list of numbers are text.
    """
    is_text = cell.strip() in context if context else _VALUE_LITERAL.fullmatch(cell.strip())
    return cell if is_text else parse_cell_literal(cell)


def parse_cell_literal(cell: str) -> Any:
    """Parses a list or dict in JSON, Python or NumPy notation. Returns any other `cell` unchanged."""
    text = cell.strip()
    if text.startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            return json.loads(text, parse_float=Decimal)
        # Inserts commas between adjacent literals. NumPy prints no commas between items, and Python would concatenate
        # adjacent string literals.
        text = _LITERAL_AND_WHITESPACE.sub(lambda match: f"{match[1]}," if match[2] else match[1], text)
        with suppress(SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
            return ast.literal_eval(_ArrayToListTransformer().visit(ast.parse(text, mode="eval")))
    return cell


class _ArrayToListTransformer(ast.NodeTransformer):
    """Replaces NumPy's `array([41], dtype=int32)` with `[41]`."""

    def visit_Call(self, node: ast.Call) -> ast.expr:
        is_array = isinstance(node.func, ast.Name) and node.func.id == "array" and node.args
        return node.args[0] if is_array else node
