"""The answers that a reader returns."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spanzoo.inference.predictions import SpanPredictions


@dataclass(frozen=True)
class Answer:
    """A span of a context.

    Attributes:
        text: `context[start:end]`.
        score: The probability that the answer is correct.
        start, end: Offsets in code points.
        document: The index of the text, if the context is a list.
        sentence: The start and end offsets of the sentence or sentences that contain the answer.
    """

    text: str
    score: float
    start: int
    end: int
    document: int = 0
    sentence: tuple[int, int] = dataclasses.field(default=(0, 0), repr=False, compare=False)


@dataclass(frozen=True)
class SourcedAnswer(Answer):
    """An answer from a file.

    Attributes:
        source: The file's path.
        name: The display name: the trailing part of the path `source`, starting at the indexed directory.
        page: The page or slide number, if the file has pages or slides.
        heading: The last heading before the answer.
        quote: The answer's sentence.
        passage: The passage text that `start` and `end` refer to, if the answer came from an index.
        heading_path: The document's title and the headings above the answer, outermost first.
        url: The link to the answer's anchor or page, if the file was indexed with a `base_url`.
    """

    source: str = ""
    name: str = dataclasses.field(default="", repr=False)
    page: int | None = None
    heading: str | None = None
    quote: str = ""
    passage: str | None = dataclasses.field(default=None, repr=False)
    heading_path: tuple[str, ...] = dataclasses.field(default=(), repr=False)
    url: str | None = dataclasses.field(default=None, repr=False)


def make_answers(
    contexts: Sequence[Sequence[str]], predictions: SpanPredictions, scores: np.ndarray, mask: np.ndarray
) -> list[list[Answer]]:
    """Returns a list of `Answer`s for each question, with one for each predicted span where `mask` is true.

    `contexts[i]` is the list of texts for question i.
    """
    answers: list[list[Answer]] = [[] for _ in contexts]
    for question_index, rank in np.argwhere(mask).tolist():
        position = question_index, rank
        document = int(predictions.text_indices[position])
        start, end = int(predictions.starts[position]), int(predictions.ends[position])
        sentence = int(predictions.sentence_starts[position]), int(predictions.sentence_ends[position])
        text = contexts[question_index][document][start:end]
        answers[question_index].append(Answer(text, float(scores[position]), start, end, document, sentence))
    return answers
