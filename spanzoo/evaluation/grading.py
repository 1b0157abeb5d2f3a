"""Runs a reader on a dataset, and pairs each answer with its example for scoring."""

import dataclasses
import functools
from collections.abc import Sequence

from spanzoo.data.errors import InputError
from spanzoo.data.examples import Example
from spanzoo.evaluation.metrics import is_chinese_or_japanese, score_prediction
from spanzoo.inference.answer_source import AnswerSource
from spanzoo.inference.answers import Answer
from spanzoo.inference.reader import Reader


@dataclasses.dataclass(frozen=True)
class GradedAnswer:
    """An example and a reader's answer to it. `answer` is None if the reader returned no answer."""

    example: Example
    answer: Answer | None

    @property
    def text(self) -> str:
        return self.answer.text if self.answer else ""

    @functools.cached_property
    def f1(self) -> float:
        """The answer's F1 against the best-matching reference, from 0 to 1."""
        references = [span.text for span in self.example.answers]
        by_character = is_chinese_or_japanese(self.example)
        _, f1 = score_prediction(self.text, references, version2=not references, by_character=by_character)
        return f1


def should_allow_no_answer(reader: Reader, examples: Sequence[Example]) -> bool:
    """Returns whether `reader` supports no-answer predictions and `examples` has an unanswerable question."""
    return reader.decoding_config.supports_no_answer and any(not example.answers for example in examples)


def grade(
    reader: Reader,
    examples: Sequence[Example],
    progress: bool = False,
    allow_no_answer: bool | None = None,
    min_score: float = 0.0,
    collection: AnswerSource | None = None,
) -> list[GradedAnswer]:
    """Answers each example, and returns the answers in the order of `examples`.

    Args:
        reader: The reader to evaluate.
        examples: The questions, with their reference answers.
        progress: Whether to show a progress bar.
        allow_no_answer: Whether the reader may abstain. Defaults to `should_allow_no_answer(reader, examples)`.
        min_score: The score threshold. An answer with a lower score counts as no answer.
        collection: An index to search instead of each example's context.
    """
    if allow_no_answer is None:
        allow_no_answer = should_allow_no_answer(reader, examples)
    pairs = ((example.question, collection or example.context) for example in examples)
    answer_lists = reader.answer_many(pairs, allow_no_answer=allow_no_answer, progress=progress, min_score=min_score)
    return [
        GradedAnswer(example, answers[0] if answers else None)
        for example, answers in zip(examples, answer_lists, strict=True)
    ]


def predict(
    reader: Reader,
    examples: Sequence[Example],
    progress: bool = False,
    allow_no_answer: bool | None = None,
    min_score: float = 0.0,
    collection: AnswerSource | None = None,
) -> dict[str, str]:
    """Returns predictions in SQuAD's `{id: text}` format. See `grade` for the arguments."""
    examples_by_id = {example.id: example for example in examples}
    for example in examples:
        if example != examples_by_id[example.id]:
            raise InputError(f"Different questions have the id {example.id!r}. Give each question a unique id.")
    graded_answers = grade(reader, examples, progress, allow_no_answer, min_score, collection)
    return {graded.example.id: graded.text for graded in graded_answers}
