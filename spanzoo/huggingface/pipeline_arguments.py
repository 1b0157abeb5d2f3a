"""The inputs, options and results of a call to a question-answering pipeline."""

import dataclasses
import numbers
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, TypedDict

from spanzoo.data.errors import InputError, format_value
from spanzoo.data.formats.in_memory import collect_rows
from spanzoo.inference.input_validation import validate_texts

# The minimum value of each option that affects only the speed of transformers' pipeline, and never its answers. spanzoo
# validates these options, and then ignores them.
_MINIMUM_BY_SPEED_OPTION = {"batch_size": 1, "num_workers": 0}
_PADDING_VALUES = (True, False, "do_not_pad", "longest", "max_length")

_MINIMUM_BY_OPTION = {"top_k": 1, "doc_stride": 0, "max_answer_len": 1, "max_seq_len": 1, "max_question_len": 1}


class PipelineAnswer(TypedDict):
    """An answer in the format of transformers' pipeline.

    `answer` is `context[start:end]`. If the context has no answer, `answer` is empty, and `start` and `end` are 0.
    """

    score: float
    start: int
    end: int
    answer: str


class PipelineInput(NamedTuple):
    question: str
    context: str


@dataclass(frozen=True)
class PipelineOptions:
    """The options of a call, named as in transformers. `docs/pipeline.md` describes each option.

    If a length option, such as `max_seq_len`, is None, the default for the checkpoint is used.
    """

    top_k: int = 1
    handle_impossible_answer: bool = False
    align_to_words: bool = True
    doc_stride: int | None = None
    max_answer_len: int | None = None
    max_seq_len: int | None = None
    max_question_len: int | None = None

    def apply_overrides(self, overrides: Mapping[str, Any]) -> "PipelineOptions":
        """Returns a copy with the validated `overrides`. An override that is None keeps the current value."""
        field_names = [field.name for field in dataclasses.fields(self)]
        minimum_by_name = _MINIMUM_BY_OPTION | _MINIMUM_BY_SPEED_OPTION
        changes = {}
        for name, value in overrides.items():
            if name not in (*field_names, *_MINIMUM_BY_SPEED_OPTION, "padding"):
                raise InputError(f"The pipeline has no argument `{name}`. Its options are: {', '.join(field_names)}.")
            if value is None:
                continue
            if name in minimum_by_name:
                value = _validate_integer(name, value, minimum_by_name[name])
            elif value not in (choices := _PADDING_VALUES if name == "padding" else (True, False)):
                raise InputError(f"`{name}` must be one of {choices}. Received: {format_value(value)}")
            if name in field_names:
                changes[name] = value
        return dataclasses.replace(self, **changes)


def make_answer(context: str, start: int, end: int, score: float) -> PipelineAnswer:
    return {"score": float(score), "start": int(start), "end": int(end), "answer": context[start:end]}


def parse_inputs(arguments: tuple[Any, ...], question: Any, context: Any) -> list[PipelineInput]:
    """Returns the validated inputs of a call, from its positional `arguments` or from `question` and `context`."""
    if arguments and (question is not None or context is not None):
        raise InputError("Pass `question` and `context` both by keyword or both by position.")
    if len(arguments) == 2 and all(isinstance(argument, str) for argument in arguments):
        return [_validate_input(*arguments)]
    if len(arguments) == 1 and isinstance(arguments[0], Iterable) and not isinstance(arguments[0], str | Mapping):
        return [parse_record(record) for record in collect_rows(arguments[0])]
    if arguments:
        return [parse_record(record) for record in arguments]

    if not isinstance(question, list):
        return [_validate_input(question, context)]
    contexts = context if isinstance(context, list) else [context] * len(question)
    if len(contexts) != len(question):
        raise InputError(f"`question` has {len(question)} items, but `context` has {len(contexts)}.")
    return [_validate_input(*pair) for pair in zip(question, contexts, strict=True)]


def parse_record(record: Any) -> PipelineInput:
    if not isinstance(record, Mapping):
        raise InputError(f"An input must be a dict with a question and a context. Received: {format_value(record)}")
    return _validate_input(record["question"], record["context"])


def _validate_input(question: Any, context: Any) -> PipelineInput:
    for name, value in (("question", question), ("context", context)):
        if not isinstance(value, str) or not value:
            raise InputError(f"`{name}` must be a string that is not empty. Received: {format_value(value)}")
    validate_texts(context)
    return PipelineInput(question, context)


def _validate_integer(name: str, value: Any, minimum: int) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < minimum:
        raise InputError(f"`{name}` must be an integer of at least {minimum}. Received: {format_value(value)}")
    return int(value)
