"""The flags of `spanzoo train`, which are also the keyword arguments of `spanzoo.train`."""

import ast
import dataclasses
import math
import numbers
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from spanzoo.data.errors import InputError
from spanzoo.data.examples import Example
from spanzoo.data.formats.in_memory import collect_rows

OPTIMIZERS = ("muon", "adamw", "adam", "adadelta", "sgd")
PRECISIONS = ("auto", "float32", "mixed_float16", "mixed_bfloat16")
DEFAULT_GROUP_SIZE = 5


@dataclass(frozen=True)
class FlagSpec:
    """The type, help text and allowed values of a flag.

    Attributes:
        value_type: str, bool, int or float; or, for a repeatable flag, list (data sources) or dict (NAME=VALUE pairs).
        help_text: the flag's description in `--help`.
        choices: the allowed values of a string flag. If empty, any value is allowed.
        minimum, maximum: the inclusive bounds of a numeric flag.
    """

    value_type: type
    help_text: str
    choices: tuple[str, ...] = ()
    minimum: float = 0
    maximum: float = math.inf


def _define_flag(value_type: type, help_text: str, default: Any = None, **constraints: Any) -> Any:
    return dataclasses.field(default=default, metadata={"spec": FlagSpec(value_type, help_text, **constraints)})


@dataclass(frozen=True)
class Settings:
    """The validated flags of a run. A hyperparameter that is None gets its value from the regime.

    From Python, `model` may also be a model or its class, `index` may be a `Collection`, and the data may be any source
    that `load_examples` accepts. A table or an iterator is stored as a list of its rows.
    """

    model: Any = _define_flag(str, "A preset (see `spanzoo models`), or a class from --import. Default: final.")
    recipe: str | None = _define_flag(
        str, "tuned (the default) is the improved model; paper follows the report.", choices=("tuned", "paper")
    )
    set: dict[str, Any] | None = _define_flag(dict, "Override an argument or a part of the network: decoder=linear.")
    data: Any = _define_flag(list, "squad (the default), squad2, sample, or a JSON, CSV, TSV, Excel or Parquet file.")
    index: Any = _define_flag(str, "An index, or a file of passages, to search for the questions without a context.")
    index_data: Any = _define_flag(list, "Like --data, but each context competes with passages from --index.")
    group_size: int | None = _define_flag(
        int, f"Passages per question with --index. Default: {DEFAULT_GROUP_SIZE}.", minimum=2, maximum=10
    )
    skip_invalid: bool = _define_flag(bool, "Skip invalid questions, and log their number.", False)
    validation_data: Any = _define_flag(str, "The validation data. Default: a held-out part of --data.")
    soft_labels: str | None = _define_flag(str, "A file of a teacher model's logits, for knowledge distillation.")
    init_from: str | None = _define_flag(str, "A model to fine-tune: final-squad, or a Hugging Face checkpoint.")
    pretrained: bool | None = _define_flag(bool, "--nopretrained starts a transformer from random weights.")
    frozen_blocks: int | None = _define_flag(
        int, "Don't train a transformer's embeddings and this many of its first blocks. Steps are then faster."
    )
    run_dir: str | None = _define_flag(str, "The output directory. Default: runs/<model>.")
    overwrite: bool = _define_flag(bool, "Start a new run, and replace the one in --run_dir when it finishes.", False)
    vectors: str | None = _define_flag(
        str, "The word vectors: minilm (the default), glove.6B.100d, glove.840B.300d, or a file."
    )
    epochs: int | None = _define_flag(
        int, "The number of epochs. The defaults of this and the following flags are in docs/training.md.", minimum=1
    )
    max_steps: int | None = _define_flag(
        int, "The maximum number of steps. It also shortens the learning-rate schedule.", minimum=1
    )
    batch_size: int | None = _define_flag(
        int, "Questions per step, over all devices. An interrupted run can resume with a smaller one.", minimum=1
    )
    optimizer: str | None = _define_flag(str, "The optimizer.", choices=OPTIMIZERS)
    learning_rate: float | None = _define_flag(float, "The peak learning rate.")
    hidden_size: int | None = _define_flag(int, "The hidden size: h in the reports.", minimum=2, maximum=4096)
    dropout: float | None = _define_flag(float, "The dropout rate.", maximum=0.9)
    negatives: float | None = _define_flag(
        float, "Negative examples (windows without the answer) per answerable question.", maximum=2
    )
    variation: float | None = _define_flag(
        float, "A factor on the rate of letter-case augmentation; 0 turns it off.", maximum=2
    )
    averaging: float | None = _define_flag(
        float, "Average the weights over this final fraction of the steps.", maximum=1
    )
    paragraph_length: int | None = _define_flag(int, "Words per window. Default: 250.", minimum=8, maximum=2000)
    question_length: int | None = _define_flag(
        int,
        "Truncate training questions to this many words. Default: 20 on SQuAD or with --recipe=paper, otherwise 500.",
        minimum=1,
        maximum=500,
    )
    precision: str = _define_flag(
        str, "auto uses mixed precision if the hardware supports it.", "auto", choices=PRECISIONS
    )
    seed: int = _define_flag(int, "The seed of the initial weights, batch order and dropout.", 0, maximum=2**31 - 1)
    distribute: bool = _define_flag(bool, "Use every GPU, or every machine in $TF_CONFIG.", False)

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            value = field.default if value is None else _parse_value(field.name, value, field.metadata["spec"])
            object.__setattr__(self, field.name, value)
        if self.data is None and self.index_data is None:
            object.__setattr__(self, "data", ("squad",))
        if self.index is None and (self.index_data or self.group_size):
            raise InputError(f"--{'index_data' if self.index_data else 'group_size'} needs --index.")

    @property
    def sources(self) -> tuple[Any, ...]:
        """The sources of `data`, followed by the sources of `index_data`."""
        return (self.data or ()) + (self.index_data or ())


def _parse_value(name: str, value: Any, spec: FlagSpec) -> Any:
    """Returns `value` converted to the flag's type. Raises `InputError` if `spec` does not allow it."""
    if spec.choices and value not in spec.choices:
        raise InputError(f"--{name} must be one of {', '.join(spec.choices)}. Received: {value!r}")
    if spec.value_type is bool and value not in (True, False):
        raise InputError(f"--{name} must be True or False. Received: {value!r}")
    if spec.value_type in (int, float):
        return _parse_number(name, value, spec)
    if spec.value_type is list:
        return _parse_data_sources(value)
    if spec.value_type is dict:
        return _parse_overrides(value)
    if name == "validation_data":
        return _normalize_source(value)
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _parse_number(name: str, value: Any, spec: FlagSpec) -> Any:
    is_integer_flag = spec.value_type is int
    has_valid_type = isinstance(value, numbers.Integral if is_integer_flag else numbers.Real)
    if has_valid_type and math.isfinite(value) and spec.minimum <= value <= spec.maximum:
        return spec.value_type(value)
    expected_type = "an integer" if is_integer_flag else "a number"
    bounds = f"from {spec.minimum} to {spec.maximum:,}" if spec.maximum < math.inf else f"of at least {spec.minimum}"
    raise InputError(f"--{name} must be {expected_type} {bounds}. Received: {value!r}")


def _parse_data_sources(value: Any) -> tuple[Any, ...]:
    """Returns a tuple of data sources. `value` is either one source or a list of sources."""
    value = _normalize_source(value)
    is_source_list = isinstance(value, list) and value and not any(isinstance(row, Example | Mapping) for row in value)
    return tuple(map(_normalize_source, value)) if is_source_list else (value,)


def _normalize_source(source: Any) -> Any:
    """Returns `source` as a string if it is a name or a path. Otherwise returns its rows."""
    return os.fspath(source) if isinstance(source, str | os.PathLike) else collect_rows(source)


def _parse_overrides(value: dict[str, Any] | str | Iterable[str]) -> dict[str, Any]:
    if isinstance(value, dict):
        return value
    assignments = [value] if isinstance(value, str) else value
    return dict(map(_parse_assignment, assignments))


def _parse_assignment(assignment: str) -> tuple[str, Any]:
    """Parses NAME=VALUE. VALUE is a Python literal, "true" or "false", or else a string."""
    name, separator, value = assignment.partition("=")
    if not separator:
        raise InputError(f"--set={assignment} has no value. Write --set=NAME=VALUE, as in --set=sentinels=False.")
    try:
        return name, ast.literal_eval(value.title() if value in ("true", "false") else value)
    except (ValueError, SyntaxError):
        return name, value
