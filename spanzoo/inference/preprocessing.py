"""Preprocessing: converts tokenized texts to a network's input rows. A row pairs one question with one window."""

from typing import NamedTuple

from spanzoo.data.arrays import Array, get_namespace
from spanzoo.data.text.heading_prefix import count_prefix_words
from spanzoo.data.text.patterns import TokenizedTexts
from spanzoo.data.text.ragged import expand_ranges
from spanzoo.data.text.windows import Ranges, cut_windows, get_text_ranges
from spanzoo.data.text.word_features import WordFeatures, compute_word_features
from spanzoo.inference.boundaries import Boundaries, find_boundaries


class QuestionTextPairs(NamedTuple):
    """The (question, text) pairs to read. Each field has one element per pair.

    Question `question_indices[i]` is paired with text `text_indices[i]`. `priors[i]` is added to the log-scores of the
    pair's spans. If `prefix_lengths` is given, the first `prefix_lengths[i]` characters of the pair's text are a
    heading prefix.
    """

    question_indices: Array
    text_indices: Array
    priors: Array
    prefix_lengths: Array | None = None


class Rows(NamedTuple):
    """The network's input rows for a list of questions.

    Attributes:
        features, boundaries: The features and span constraints of every word in the texts and the questions.
        questions, windows: The word ranges in `features` of each row's question and window, with the shape (rows,).
        question_indices: The index of each row's question, with the shape (rows,).
        priors: A term to add to the log-scores of each row, with the shape (rows,).
        window_counts: The number of rows of each question, with the shape (questions,).
        prefix_word_counts: The number of heading prefix words in each window, with the shape (rows,), or None.
    """

    features: WordFeatures
    boundaries: Boundaries
    questions: Ranges
    windows: Ranges
    question_indices: Array
    priors: Array
    window_counts: Array
    prefix_word_counts: Array | None = None

    def get_prefix_word_counts(self, row_indices: Array) -> Array | None:
        if self.prefix_word_counts is None:
            return None
        return get_namespace(row_indices).take(self.prefix_word_counts, row_indices)


def preprocess(words: TokenizedTexts, pairs: QuestionTextPairs, question_count: Array, window_length: int) -> Rows:
    """Splits the texts into windows, and returns a row for each pair of a window and a question about its text.

    The last `question_count` texts of `words` are the questions.
    """
    xp = get_namespace(words.type_ids)
    texts = get_text_ranges(words.text_splits)
    questions = texts.take(xp.size(texts.starts) - question_count + pairs.question_indices)
    windows, window_splits = cut_windows(texts, window_length)
    window_ranges = get_text_ranges(window_splits).take(pairs.text_indices)
    window_indices, pair_indices = expand_ranges(
        window_ranges.starts, xp.where(questions.lengths > 0, window_ranges.lengths, 0)
    )

    # Sorting by length minimizes padding. Breaking ties by position lets questions share one encoding of a window.
    sort_keys = xp.cast(windows.lengths, "int64") * 2**32 + xp.cast(windows.starts, "int64")
    order = xp.argsort(xp.take(sort_keys, window_indices))
    window_indices, pair_indices = xp.take(window_indices, order), xp.take(pair_indices, order)

    row_windows = windows.take(window_indices)
    prefix_word_counts = None
    if pairs.prefix_lengths is not None:
        prefix_lengths = xp.segment_max(pairs.prefix_lengths, pairs.text_indices, xp.size(texts.starts))
        row_texts = xp.take(pairs.text_indices, pair_indices)
        prefix_word_counts = count_prefix_words(words, prefix_lengths, row_texts, row_windows.starts)

    features = compute_word_features(words)
    question_indices = xp.take(pairs.question_indices, pair_indices)
    return Rows(
        features=features,
        boundaries=find_boundaries(features),
        questions=questions.take(pair_indices),
        windows=row_windows,
        question_indices=question_indices,
        priors=xp.take(pairs.priors, pair_indices),
        window_counts=xp.segment_sum(xp.ones_like(question_indices), question_indices, question_count),
        prefix_word_counts=prefix_word_counts,
    )
