"""The parser for SQuAD JSON, JSON lists of paragraphs or questions, and JSON Lines."""

import json
from collections import Counter
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any, TextIO

from spanzoo.data.errors import InputError, format_value
from spanzoo.data.formats.field_names import Record, RequiredFields
from spanzoo.data.formats.nested_records import extract_records


def read_json_records(stream: TextIO, path: Path, required_fields: RequiredFields) -> Iterator[Record]:
    """Yields the records of `stream`, which holds one JSON document, or one document per line."""
    if not _is_json_lines(stream):
        yield from extract_records(parse_json(stream.read(), path), "", required_fields)
        return
    for line_number, line in enumerate(stream, 1):
        if not line.isspace():
            value = parse_json(line.rstrip(), path, line_number)
            yield from extract_records(value, f"line {line_number}", required_fields)


def parse_json(text: str, path: Path, line_number: int | None = None) -> Any:
    """Parses the JSON `text`, and raises `InputError` if it is invalid.

    `path` and `line_number` locate `text` in error messages. `line_number` is None if `text` is the whole file.
    """
    location = f"{path}, line {line_number}," if line_number else path
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        is_truncated = error.pos >= len(text.rstrip()) or error.msg.startswith("Unterminated")
        cause = "it ends unexpectedly, and may be truncated" if is_truncated else error.msg.removesuffix(" at")
        raise InputError(
            f"{path}, line {line_number or error.lineno}, column {error.colno}, isn't valid JSON: {cause}. "
            "Correct it, or export it again."
        ) from error
    except RecursionError as error:
        raise InputError(f"{location} is nested too deeply to parse. Export only the questions.") from error
    except _DuplicateKeyError as error:
        raise InputError(f"{location} has the key {error} twice in one object. Remove one.") from error
    except (ValueError, ArithmeticError) as error:
        raise InputError(f"{location} has a number too large to parse. Write it as a string.") from error


class _DuplicateKeyError(Exception):
    """A JSON object repeats a key. By default, `json` would silently keep only the last value."""


def _build_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    json_object = dict(pairs)
    if len(json_object) < len(pairs):
        key_counts = Counter(key for key, _ in pairs)
        duplicate_key, _ = key_counts.most_common(1)[0]
        raise _DuplicateKeyError(format_value(duplicate_key))
    return json_object


# The JSON decoder. Floats are parsed as `Decimal`, to preserve the trailing zero of an answer such as 4.50. NaN is
# parsed as None, because pandas writes missing values as NaN.
_DECODER = json.JSONDecoder(object_pairs_hook=_build_object, parse_float=Decimal, parse_constant=lambda _: None)


def _is_json_lines(stream: TextIO) -> bool:
    """Returns whether the first two non-blank lines of `stream` look like separate JSON values. Rewinds `stream`."""
    lines = (line.strip() for line in iter(stream.readline, "") if not line.isspace())
    first_line = next(lines, "")
    second_line = next(lines, "")
    stream.seek(0)
    # Within one document, a comma or a closing bracket would follow the end of an object.
    return first_line.endswith(("}", "]")) and second_line.startswith(("{", "["))
