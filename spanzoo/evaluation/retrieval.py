"""Retrieval recall: how often a retrieved passage contains the answer, independently of the reader."""

from collections.abc import Sequence
from statistics import fmean
from typing import TYPE_CHECKING

from spanzoo.data.examples import Example
from spanzoo.data.formats.alignment import find_answer_spans
from spanzoo.evaluation.metrics import is_chinese_or_japanese, normalize_answer
from spanzoo.inference.answer_source import AnswerOptions, AnswerSource
from spanzoo.inference.answers import Answer
from spanzoo.inference.reader import Reader
from spanzoo.retrieval.hit import Hit
from spanzoo.retrieval.pipeline import answer_with_retrieval
from spanzoo.retrieval.ranking import load_ranking_config

if TYPE_CHECKING:
    from spanzoo.retrieval.collection import Collection


class RetrievalRecorder(AnswerSource):
    """Wraps `collection`, and records the rank of the first hit that has a reference answer in each search.

    An evaluation then needs only one search per question for both the answers and the retrieval metrics.
    """

    def __init__(self, collection: "Collection", examples: Sequence[Example]) -> None:
        self._collection = collection
        self._unsearched_examples: dict[str, list[Example]] = {}
        for example in examples:
            if example.answers:
                self._unsearched_examples.setdefault(example.question, []).append(example)
        self._ranks: list[int | None] = []

    def search(self, question: str) -> list[Hit]:
        hits = self._collection.search(question)
        filtered_hits = load_ranking_config().filter_hits(hits)
        for example in self._unsearched_examples.pop(question, []):
            self._ranks.append(_find_answer_rank(example, filtered_hits))
        return hits

    def answer_questions(self, reader: Reader, questions: Sequence[str], options: AnswerOptions) -> list[list[Answer]]:
        return answer_with_retrieval(reader, self.search, questions, options)

    def compute_metrics(self) -> dict[str, float]:
        """Returns the percentage of the searched, answerable examples whose hits contain a reference answer.

        The result has two keys. `retrieved_first` counts only the top hit, and `retrieved` counts every hit that is
        passed to the reader. If no example is answerable, the result is empty.
        """
        if not self._ranks:
            return {}
        return {
            "retrieved_first": 100 * fmean(rank == 0 for rank in self._ranks),
            "retrieved": 100 * fmean(rank is not None for rank in self._ranks),
        }


def _find_answer_rank(example: Example, hits: Sequence[Hit]) -> int | None:
    """Returns the index of the first of `hits` that contains an answer of `example` as whole words, or None."""
    by_character = is_chinese_or_japanese(example)
    answer_texts = [answer.text for answer in example.answers]
    references = {f" {normalize_answer(text, by_character)} " for text in answer_texts}
    for rank, hit in enumerate(hits):
        text = f" {normalize_answer(hit.passage.text, by_character)} "
        # Normalization joins the words around punctuation, as in "name=Ada", so the original text is searched too.
        if any(reference in text for reference in references) or find_answer_spans(hit.passage.text, answer_texts):
            return rank
    return None
