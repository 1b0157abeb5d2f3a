"""Tokenizes groups once for training. A group is a question with several passages that share one softmax."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from spanzoo.data.corpus import Corpus
from spanzoo.data.examples import Example, Span
from spanzoo.data.text.heading_prefix import count_prefix_words, format_heading_prefix
from spanzoo.data.vectors.word_vectors import WordVectors

# A group has one example per passage, and all its examples have the same question. An example's `answers` lists every
# correct occurrence of the answer in that passage.
Group = tuple[Example, ...]

# The dtype of a row, which is one window of a group's passage. `question` and `passage` are indices into
# `corpus.examples`. `is_first` is 1 for the first row of a group. `is_no_answer` is 1 for the first row of a group that
# has no answer. Both flags are otherwise 0.
GROUP_ROW = np.dtype(
    [(name, np.int32) for name in ("question", "window", "passage", "prefix_word_count", "is_first", "is_no_answer")]
)
_MAX_WINDOWS_PER_PASSAGE = 3
_MAX_ANSWERS_PER_PASSAGE = 32


class GroupCorpus:
    """Groups as NumPy arrays. Each passage is preceded by its heading prefix.

    Attributes:
        corpus: The corpus of all passages.
        answer_words: The positions in `corpus.features` of the first and the last word of each answer occurrence. The
            array has the shape (passages, 2, occurrences), and is padded with -1.
        groups: For each group, an array of `GROUP_ROW`.
        negative_groups: Copies of the answerable groups that keep only the passages without an answer, as arrays of
            `GROUP_ROW`. A group has no copy if all its passages have an answer.
    """

    def __init__(
        self, groups: Sequence[Group], vectors: WordVectors, paragraph_length: int = 250, question_length: int = 500
    ) -> None:
        passages = [passage for group in groups for passage in group]
        prefixes = [format_heading_prefix(passage.heading_path) for passage in passages]
        examples = [_add_prefix(passage, prefix) for passage, prefix in zip(passages, prefixes, strict=True)]
        self.corpus = Corpus(examples, vectors, paragraph_length, question_length)
        self.answer_words = self._find_answer_words()
        self._prefix_word_counts = self._count_prefix_words(prefixes)
        self._passage_windows = self._select_windows()

        self.groups: list[np.ndarray] = []
        self.negative_groups: list[np.ndarray] = []
        first_passage = 0
        for group in groups:
            indices = range(first_passage, first_passage + len(group))
            first_passage += len(group)
            self.groups.append(self._make_rows(indices))
            negative_indices = [index for index in indices if not passages[index].answers]
            if 0 < len(negative_indices) < len(group):
                self.negative_groups.append(self._make_rows(negative_indices))

    def _find_answer_words(self) -> np.ndarray:
        answer_words = np.full((len(self.corpus.examples), 2, _MAX_ANSWERS_PER_PASSAGE), -1, np.int32)
        for index, example in enumerate(self.corpus.examples):
            if answers := example.answers[:_MAX_ANSWERS_PER_PASSAGE]:
                starts = np.array([answer.start for answer in answers])
                ends = starts + [len(answer.text) for answer in answers]
                answer_words[index, :, : len(answers)] = self.corpus.convert_to_word_spans(index, starts, ends)
        return answer_words

    def _count_prefix_words(self, prefixes: list[str]) -> np.ndarray:
        """Returns, for each window, the number of words that belong to a heading prefix."""
        corpus = self.corpus
        prefix_lengths = np.zeros(len(corpus.features.words.text_splits) - 1, np.int32)
        prefix_lengths[corpus.question_text] = [len(prefix) for prefix in prefixes]
        return count_prefix_words(corpus.features.words, prefix_lengths, corpus.window_text, corpus.windows.starts)

    def _select_windows(self) -> list[range]:
        """Returns each passage's windows.

        A passage keeps at most `_MAX_WINDOWS_PER_PASSAGE` windows. They are centered on the passage's first answer. A
        passage without an answer keeps its first windows.
        """
        corpus = self.corpus
        window_starts = np.searchsorted(corpus.window_text, corpus.question_text)
        window_stops = np.searchsorted(corpus.window_text, corpus.question_text, side="right")
        centers = window_starts.copy()
        centers[corpus.answered["question"]] = corpus.answered["window"]
        starts = np.minimum(centers - _MAX_WINDOWS_PER_PASSAGE // 2, window_stops - _MAX_WINDOWS_PER_PASSAGE)
        starts = np.maximum(starts, window_starts)
        stops = np.minimum(starts + _MAX_WINDOWS_PER_PASSAGE, window_stops)
        return list(map(range, starts.tolist(), stops.tolist()))

    def _make_rows(self, passages: Sequence[int]) -> np.ndarray:
        row_values = [
            (passages[0], window, passage, self._prefix_word_counts[window], 0, 0)
            for passage in passages
            for window in self._passage_windows[passage]
        ]
        rows = np.array(row_values, GROUP_ROW)
        rows["is_first"][0] = 1
        rows["is_no_answer"][0] = not any(self.corpus.examples[passage].answers for passage in passages)
        return rows


def _add_prefix(passage: Example, prefix: str) -> Example:
    answers = tuple(Span(answer.text, len(prefix) + answer.start) for answer in passage.answers)
    return dataclasses.replace(passage, context=prefix + passage.context, answers=answers)
