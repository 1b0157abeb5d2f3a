"""Builds each question's group: the passages that contain its answer, and the top hits without the answer."""

import dataclasses
import logging
from collections.abc import Iterable, Sequence

from tqdm import tqdm

from spanzoo.data.errors import InputError, format_value
from spanzoo.data.examples import Example
from spanzoo.data.formats.alignment import find_answer_spans
from spanzoo.documents.passage import Passage
from spanzoo.retrieval.collection import Collection
from spanzoo.retrieval.hit import Hit
from spanzoo.retrieval.ranking import load_ranking_config
from spanzoo.training.index.examples import IndexExample

logger = logging.getLogger(__name__)

_ANSWER_SEARCH_HIT_COUNT = 30


class GroupBuilder:
    """Converts examples to `IndexExample`s, by searching an index for each question's passages.

    Args:
        collection: The index to search.
        group_size: The maximum number of passages in a group. At most half of them contain the answer.
        skip_invalid: Whether to skip a question for which the index has no passage, instead of raising an error.
    """

    def __init__(self, collection: Collection, group_size: int, skip_invalid: bool) -> None:
        self._collection = collection
        self._group_size = group_size
        self._skip_invalid = skip_invalid

    def build_examples(self, examples: Sequence[Example], use_contexts: bool) -> list[Example]:
        """Converts each example without a context to an `IndexExample`. With `use_contexts`, converts all examples."""
        results = []
        errors = []
        for example in tqdm(examples, desc="Searching", unit=" questions", leave=False, disable=None):
            result = example if example.context and not use_contexts else self._build_example(example)
            if result:
                results.append(result)
            else:
                errors.append(_describe_missing_passage(example))
        if errors and not (self._skip_invalid and results):
            hint = "Copy each answer from the documents exactly, or pass --skip_invalid to skip such questions."
            raise InputError(
                f"The index has no passage for {len(errors):,} of {len(examples):,} question(s). {errors[0]} "
                + (hint if results else "Check that --index has the documents that the questions are about.")
            )
        if errors:
            logger.warning("Skipped %s question(s) for which the index has no passage. %s", len(errors), errors[0])
        return results

    def _build_example(self, example: Example) -> IndexExample | None:
        if example.context and not example.answers:
            # An unanswerable example is labelled only for its own context. The index is not searched, because another
            # passage may contain an answer.
            return _make_index_example(example, [example], [_make_hit(example, score=0.0)])
        hits = self._collection.search(example.question)
        passages = _label_passages(example, hits)
        negatives = [passage for passage in passages if not passage.answers]
        read_hits = load_ranking_config().filter_hits(hits)
        if example.context:
            # Only the example's context is a positive. Other passages that contain the answer's text are skipped,
            # because they may not answer the question.
            occurrences = find_answer_spans(example.context, [answer.text for answer in example.answers])
            positives = [dataclasses.replace(example, answers=tuple(dict.fromkeys([*example.answers, *occurrences])))]
            # If the positive has no headings, remove the negatives' headings too. Otherwise the model would learn that
            # the passage without headings contains the answer.
            if not example.heading_path:
                negatives = [dataclasses.replace(passage, heading_path=()) for passage in negatives]
            if not any(passage.answers for passage in passages[: len(read_hits)]):
                read_hits.append(_make_hit(example, score=read_hits[-1].score if read_hits else 0.0))
        else:
            positives = [passage for passage in passages if passage.answers] or self._search_for_answer(example)
            if example.answers and not positives:
                return None
        group = [*positives[: self._group_size // 2], *negatives][: self._group_size]
        return _make_index_example(example, group, read_hits) if group else None

    def _search_for_answer(self, example: Example) -> list[Example]:
        """Searches the index with the answer's text in the query.

        Returns a one-element list with the top passage that contains the answer, or an empty list if there is none.
        """
        for answer in example.answers:
            for query in (f"{example.question} {answer.text}", answer.text):
                for passage in _label_passages(example, self._collection.search(query, _ANSWER_SEARCH_HIT_COUNT)):
                    if passage.answers:
                        return [passage]
        return []


def _label_passages(example: Example, hits: Iterable[Hit]) -> list[Example]:
    """Returns an example for each hit, labelled with every occurrence of `example.answers` in the hit's text."""
    answer_texts = [answer.text for answer in example.answers]
    return [
        Example(
            id=example.id,
            question=example.question,
            context=hit.passage.text,
            answers=find_answer_spans(hit.passage.text, answer_texts),
            title=hit.name,
            heading_path=hit.passage.heading_path,
        )
        for hit in hits
    ]


def _make_hit(example: Example, score: float) -> Hit:
    return Hit(score, source="", name=example.title, passage=Passage(example.context, example.heading_path))


def _make_index_example(example: Example, group: list[Example], hits: list[Hit]) -> IndexExample:
    first = group[0]
    return IndexExample(
        example.id, example.question, first.context, example.answers, first.title, group=tuple(group), hits=tuple(hits)
    )


def _describe_missing_passage(example: Example) -> str:
    if not example.answers:
        return f"Question {example.id} shares no search term with the documents."
    return (
        f"The answer to question {example.id}, {format_value(example.answers[0].text)}, was not found as whole words."
    )
