"""The questions of a report, and their sources. This module does not import TensorFlow."""

from collections.abc import Sequence
from dataclasses import dataclass

from spanzoo.data.examples import Example

_DATASET_TITLES = {
    "squad": "the SQuAD 1.1 dev set",
    "squad2": "the SQuAD 2.0 dev set",
    "sample": "the validation split of the bundled sample",
}


@dataclass(frozen=True)
class ReportInputs:
    """The data that a report runs its models on.

    Attributes:
        selected_example: The example for the word-level figures.
        is_custom_question: Whether `selected_example` is from `--question` instead of `examples`.
        context_file: The path of the document that is the context of a custom question, if any.
        examples: The examples to score. If empty, the report has no scores and no mistakes.
        data_source: The dataset name or file path that `examples` were loaded from.
        skip_invalid: Whether the invalid questions of `data_source` were omitted from `examples`.
        min_score: The score threshold for `examples`. An answer with a lower score counts as no answer.
    """

    selected_example: Example
    is_custom_question: bool = False
    context_file: str | None = None
    examples: Sequence[Example] = ()
    data_source: str | None = None
    skip_invalid: bool = False
    min_score: float = 0.0

    @property
    def data_title(self) -> str:
        """A noun phrase for `data_source`, such as "the SQuAD 1.1 dev set"."""
        return _DATASET_TITLES.get(self.data_source or "", f"the file {self.data_source}")

    @property
    def context_count(self) -> int:
        return len({example.context for example in self.examples})

    @property
    def unanswerable_count(self) -> int:
        return sum(not example.answers for example in self.examples)
