"""Validates the arguments of `Reader`'s methods, and defines the size limits of those arguments."""

import io
import logging
import numbers
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from typing import Any

from spanzoo.data.errors import InputError, format_value
from spanzoo.data.examples import Example
from spanzoo.data.formats.in_memory import collect_rows, is_data_frame
from spanzoo.data.text.tokenizer import count_words, has_words
from spanzoo.inference.answer_source import AnswerSource

logger = logging.getLogger(__name__)

MAX_TEXT_CHARACTERS = 20_000_000
MAX_QUESTION_WORDS = 500
MAX_TOP_K = 100
_MAX_QUESTION_CHARACTERS = 100_000
_PAIRS_HINT = 'Give a list of (question, context) pairs, or of {"question": …, "context": …} dicts.'

QuestionInput = tuple[str, Any] | Mapping[str, Any] | Example  # a question with its context


def validate_top_k(top_k: int, maximum: int = MAX_TOP_K) -> int:
    if isinstance(top_k, bool) or not isinstance(top_k, numbers.Integral) or not 1 <= top_k <= maximum:
        raise InputError(f"`top_k` must be an integer from 1 to {maximum:,}. Received: {format_value(top_k)}")
    return int(top_k)


def validate_min_score(min_score: float) -> float:
    if isinstance(min_score, bool) or not isinstance(min_score, numbers.Real) or not 0 <= float(min_score) <= 1:
        raise InputError(f"`min_score` must be a number from 0 to 1. Received: {min_score!r}")
    return float(min_score)


def validate_pairs(pairs: Iterable[Any]) -> Iterator[tuple[str, list[str] | AnswerSource]]:
    """Yields each question with its list of texts or its `Collection`."""
    if is_data_frame(pairs):
        pairs = collect_rows(pairs)
    if not _is_list_like(pairs):
        raise InputError(f"`pairs` must be a list of questions, not a {type(pairs).__name__}. {_PAIRS_HINT}")
    for pair in pairs:
        question, context = _unpack_pair(pair)
        yield validate_question(question), context if isinstance(context, AnswerSource) else validate_texts(context)


def validate_question(question: str) -> str:
    if not isinstance(question, str):
        raise InputError(f"`question` must be a string, not {type(question).__name__}.")
    may_have_too_many_words = len(question) > MAX_QUESTION_WORDS
    if len(question) > _MAX_QUESTION_CHARACTERS or (
        may_have_too_many_words and count_words(question) > MAX_QUESTION_WORDS
    ):
        raise InputError(
            f"The question {question[:40]!r}… exceeds the limit of {MAX_QUESTION_WORDS} words or "
            f"{_MAX_QUESTION_CHARACTERS:,} characters. Shorten it, or check that it isn't swapped with the context."
        )
    if not has_words(question):
        raise InputError(
            f"The question is empty: it must contain at least one word. Received: {format_value(question)}"
        )
    return question


def validate_texts(context: str | Sequence[str]) -> list[str]:
    texts: list[Any] = list(context) if _is_list_like(context) else [context]
    for text in texts:
        if not isinstance(text, str):
            hint = " Pass list(texts.values())." if isinstance(text, Mapping) else ""
            raise InputError(f"`context` must be a string or a list of strings, not {type(text).__name__}.{hint}")
        if len(text) > MAX_TEXT_CHARACTERS:
            raise InputError(
                f"A text has {len(text):,} characters, and the limit is {MAX_TEXT_CHARACTERS:,}. "
                "Split it, and pass the parts as a list."
            )
    return texts


def filter_valid_examples(examples: list[Example], skip_invalid: bool) -> list[Example]:
    """Returns the examples that pass `validate_question` and `validate_texts`.

    Raises `InputError` for an invalid example, unless `skip_invalid` is true and another example is valid.
    """
    valid_examples, errors = [], []
    for example in examples:
        try:
            validate_question(example.question)
            validate_texts(example.context)
        except InputError as error:
            errors.append(f"Question {example.id}: {error}")
        else:
            valid_examples.append(example)
    if not errors:
        return valid_examples
    if not valid_examples:
        raise InputError(errors[0])
    if not skip_invalid:
        raise InputError(f"{errors[0]} --skip_invalid skips invalid questions.")
    logger.warning("Skipped %s invalid question(s). %s", f"{len(errors):,}", errors[0])
    return valid_examples


def _unpack_pair(pair: Any) -> tuple[Any, Any]:
    if isinstance(pair, Mapping) and {"question", "context"} <= pair.keys():
        return pair["question"], pair["context"]
    if hasattr(pair, "question") and hasattr(pair, "context"):  # an `Example`, or a row of a table
        return pair.question, pair.context
    items = list(pair) if _is_list_like(pair) and not isinstance(pair, Set) else []
    if len(items) != 2:
        raise InputError(f"{format_value(pair)} is not a question with its context. {_PAIRS_HINT}")
    return items[0], items[1]


def _is_list_like(value: Any) -> bool:
    """Returns whether iterating over `value` yields items, as opposed to characters, keys, lines or column names."""
    is_table = hasattr(value, "columns")
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping | io.IOBase) and not is_table
