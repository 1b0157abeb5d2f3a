"""The interface through which a `Reader` queries a document collection, without depending on retrieval."""

import abc
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from spanzoo.inference.answers import Answer

if TYPE_CHECKING:
    from spanzoo.inference.reader import Reader


@dataclass(frozen=True)
class AnswerOptions:
    """The validated arguments of `Reader.answer_many`."""

    top_k: int
    allow_no_answer: bool
    min_score: float
    progress: bool


class AnswerSource(abc.ABC):
    """A searchable context, such as a `Collection`. Selects the texts that a reader reads for each question."""

    @abc.abstractmethod
    def answer_questions(
        self, reader: "Reader", questions: Sequence[str], options: AnswerOptions
    ) -> list[list[Answer]]:
        """Returns each question's answers, best first."""
