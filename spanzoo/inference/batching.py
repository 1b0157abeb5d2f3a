"""Groups many questions and texts into requests of bounded size. Each request is one call to a predictor."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from spanzoo.data.text.tokenizer import has_words
from spanzoo.inference.preprocessing import QuestionTextPairs

# A request's cost is the number of characters to read, counting a text once for each of its questions.
# A request above `_TARGET_COST` accepts no new text, so that progress is reported regularly.
_TARGET_COST = 1_000_000
# A request above `_MAX_COST` accepts no new question, which bounds memory use.
_MAX_COST = 20_000_000
_COST_PER_TEXT = 100


class _TextGroup(NamedTuple):
    """Consecutive texts of one context, and the questions about that context.

    `context_indices` maps each text to the index of its first occurrence in the context.
    """

    context_indices: dict[str, int]
    cost: int
    question_indices: list[int]


class Request:
    """The questions and the distinct texts for one call to a predictor.

    A question's texts may be divided among several requests.
    """

    def __init__(self) -> None:
        self.cost = 0
        self._text_indices: dict[str, int] = {}
        # Maps a question's index to its index map. An index map converts a text's index in this request to the text's
        # index in the question's context.
        self._index_maps: dict[int, dict[int, int]] = {}

    def __contains__(self, question_index: int) -> bool:
        return question_index in self._index_maps

    def add_texts(self, context_indices: dict[str, int]) -> dict[int, int]:
        """Adds each text of `context_indices` that is not yet in this request.

        `context_indices` maps each text to its index in the context. Returns a dict from each text's index in this
        request to its index in the context, which `add_question` takes.
        """
        return {
            self._text_indices.setdefault(text, len(self._text_indices)): context_index
            for text, context_index in context_indices.items()
        }

    def add_question(self, question_index: int, index_map: dict[int, int], cost: int) -> None:
        self._index_maps[question_index] = index_map
        self.cost += cost

    def get_question_indices(self) -> list[int]:
        return list(self._index_maps)

    def get_texts(self) -> list[str]:
        return list(self._text_indices)

    def make_pairs(
        self, priors: Sequence[Sequence[float]] | None, prefix_lengths: Sequence[Sequence[int]] | None = None
    ) -> QuestionTextPairs:
        """Returns the (question, text) pairs of this request.

        `priors[i][j]` and `prefix_lengths[i][j]` are the values for text j of question i's context.
        """
        questions, texts, pair_priors, pair_prefix_lengths = [], [], [], []
        for position, (question_index, index_map) in enumerate(self._index_maps.items()):
            for text_index, context_index in index_map.items():
                questions.append(position)
                texts.append(text_index)
                pair_priors.append(priors[question_index][context_index] if priors else 0)
                if prefix_lengths:
                    pair_prefix_lengths.append(prefix_lengths[question_index][context_index])
        return QuestionTextPairs(
            np.array(questions, np.int32),
            np.array(texts, np.int32),
            np.array(pair_priors, np.float32),
            np.array(pair_prefix_lengths, np.int32) if prefix_lengths else None,
        )

    def to_context_indices(self, text_indices: np.ndarray) -> np.ndarray:
        """Converts `text_indices`, which index this request's texts, to indices into each question's context.

        `text_indices` and the result have the shape (questions, top_k).
        """
        rows = zip(self._index_maps.values(), text_indices.tolist(), strict=True)
        return np.array([[index_map.get(text_index, 0) for text_index in row] for index_map, row in rows])


def group_into_requests(contexts: Sequence[Sequence[str]]) -> Iterator[Request]:
    """Groups questions into requests. `contexts[i]` is the list of texts for question i.

    Questions share a request if their texts are equal or of similar length.
    """
    questions_by_context = defaultdict(list)
    for question_index, texts in enumerate(contexts):
        questions_by_context[tuple(texts)].append(question_index)
    groups = [group for texts, indices in questions_by_context.items() for group in _split_context(texts, indices)]

    request = Request()
    for group in sorted(groups, key=lambda group: group.cost):
        index_map = None
        for question_index in group.question_indices:
            cost_limit = _TARGET_COST if index_map is None else _MAX_COST
            if question_index in request or request.cost > cost_limit:
                yield request
                request, index_map = Request(), None
            if index_map is None:
                index_map = request.add_texts(group.context_indices)
            request.add_question(question_index, index_map, group.cost)
    if request.cost:
        yield request


def _split_context(texts: Sequence[str], question_indices: list[int]) -> Iterator[_TextGroup]:
    """Splits a context's `texts` into groups, each with a cost of at most about `_TARGET_COST`.

    A text's cost is its length in characters plus `_COST_PER_TEXT`. Blank and duplicate texts are skipped.
    """
    context_indices: dict[str, int] = {}
    seen_texts = set()
    cost = 0
    for index, text in enumerate(texts):
        if text in seen_texts or not has_words(text):
            continue
        if context_indices and cost + len(text) > _TARGET_COST:
            yield _TextGroup(context_indices, cost, question_indices)
            context_indices, cost = {}, 0
        seen_texts.add(text)
        context_indices[text] = index
        cost += len(text) + _COST_PER_TEXT
    if context_indices:
        yield _TextGroup(context_indices, cost, question_indices)
