"""Selects negative examples, which train the no-answer prediction.

A negative example pairs a question with a window that doesn't contain the answer.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from spanzoo.data.corpus import NO_ANSWER, PAIR, Corpus
from spanzoo.data.examples import Span
from spanzoo.data.text.windows import Ranges

MAX_UNANSWERABLE_WINDOWS = 3  # The default number of windows to train on for each unanswerable question.

# Questions are compared with windows in blocks, which keeps the run time linear in the size of an article.
_WINDOW_BLOCK_SIZE = 128
_QUESTION_BLOCK_SIZE = 2048
_UNANSWERABLE_BLOCK_SIZE = 128
_CANDIDATES_PER_QUESTION = 6
_NEGATIVES_PER_QUESTION = 2


def find_negatives(corpus: Corpus) -> np.ndarray:
    """Returns hard negatives for the answerable questions, as an array of dtype `PAIR`.

    A question's hard negatives are windows from the same article that don't contain the answer. The windows that share
    the most words with the question are selected. A context without a title counts as a separate article.
    """
    word_keys = _get_word_keys(corpus)
    # The (question, context index) pairs that have a label. These pairs are never negatives, because a question can
    # have a different answer in each context. An example is "What is the total?" on filled-in copies of a form.
    labelled_pairs = {
        (example.question, context_index)
        for example, context_index in zip(corpus.examples, corpus.question_text.tolist(), strict=True)
    }
    negatives = []
    for windows, questions in _iterate_article_blocks(corpus):
        window_strings = [corpus.get_window_string(window).lower() for window in windows]
        context_indices = corpus.window_text[windows].tolist()
        rankings = _rank_windows(corpus, word_keys, questions, windows)[:, :_CANDIDATES_PER_QUESTION]
        for question, candidates in zip(questions.tolist(), rankings.tolist(), strict=True):
            example = corpus.examples[question]
            answers = [answer.text.lower() for answer in example.answers]
            question_negatives = []
            for candidate in candidates:
                if any(answer in window_strings[candidate] for answer in answers):
                    continue
                if context_indices[candidate] == corpus.question_text[question]:
                    is_negative = not _overlaps_answer(corpus, example.answers[0], windows[candidate])
                else:
                    is_negative = (example.question, context_indices[candidate]) not in labelled_pairs
                if is_negative:
                    question_negatives.append((question, windows[candidate], NO_ANSWER, NO_ANSWER))
            negatives.extend(question_negatives[:_NEGATIVES_PER_QUESTION])
    return np.array(negatives, PAIR)


def select_unanswerable_windows(corpus: Corpus, max_window_count: int) -> np.ndarray:
    """Returns `corpus.unanswerable`, limited to `max_window_count` windows per question.

    The windows that share the most words with the question are kept. Without the limit, the windows of long contexts
    would outnumber the answerable examples.
    """
    pairs = corpus.unanswerable
    questions, first_rows, window_counts = np.unique(pairs["question"], return_index=True, return_counts=True)
    if (window_counts <= max_window_count).all():
        return pairs
    word_keys = _get_word_keys(corpus)
    is_selected = np.ones(len(pairs), bool)
    for context_index in np.unique(corpus.question_text[questions[window_counts > max_window_count]]):
        windows = np.flatnonzero(corpus.window_text == context_index).tolist()
        question_indices = np.flatnonzero(corpus.question_text[questions] == context_index)
        for start in range(0, len(question_indices), _UNANSWERABLE_BLOCK_SIZE):
            block = question_indices[start : start + _UNANSWERABLE_BLOCK_SIZE]
            rankings = _rank_windows(corpus, word_keys, questions[block], windows)
            is_selected[first_rows[block, None] + rankings[:, max_window_count:]] = False
    return pairs[is_selected]


def _get_word_keys(corpus: Corpus) -> np.ndarray:
    """Returns an integer key for each word of the corpus. Words that differ only in case have the same key."""
    return corpus.features.words.keys[corpus.features.words.type_ids, 0]


def _overlaps_answer(corpus: Corpus, answer: Span, window: int) -> bool:
    """Returns whether `window` contains any part of `answer`. `window` and `answer` must be in the same context."""
    first_word = corpus.windows.starts[window]
    last_word = first_word + corpus.windows.lengths[window] - 1
    answer_end = answer.start + len(answer.text)
    return bool(answer.start < corpus.word_ends[last_word] and corpus.word_starts[first_word] < answer_end)


def _iterate_article_blocks(corpus: Corpus) -> Iterator[tuple[list[int], np.ndarray]]:
    """Yields blocks of consecutive windows of one article, each with the questions that are answered in the block."""
    titles = {
        context_index: example.title
        for example, context_index in zip(corpus.examples, corpus.question_text.tolist(), strict=True)
    }
    windows_by_article = defaultdict(list)
    for window, context_index in enumerate(corpus.window_text.tolist()):
        windows_by_article[titles[context_index] or context_index].append(window)
    pairs = np.sort(corpus.answered, order="window", kind="stable")
    row_splits = np.searchsorted(pairs["window"], np.arange(len(corpus.window_text) + 1))
    for article_windows in windows_by_article.values():
        for window_start in range(0, len(article_windows), _WINDOW_BLOCK_SIZE):
            windows = article_windows[window_start : window_start + _WINDOW_BLOCK_SIZE]
            if len(windows) == 1:
                continue
            rows = [row for window in windows for row in range(row_splits[window], row_splits[window + 1])]
            questions = pairs["question"][rows]
            for question_start in range(0, len(questions), _QUESTION_BLOCK_SIZE):
                yield windows, questions[question_start : question_start + _QUESTION_BLOCK_SIZE]


def _rank_windows(corpus: Corpus, word_keys: np.ndarray, questions: np.ndarray, windows: list[int]) -> np.ndarray:
    """Ranks `windows` for each question, in descending order of IDF-weighted word overlap.

    Returns indices into `windows`, with the shape (questions, windows).
    """
    question_words = _gather_word_keys(word_keys, corpus.questions, questions)
    window_words = _gather_word_keys(word_keys, corpus.windows, windows)
    vocabulary = np.unique(np.concatenate(question_words))
    question_matrix = _encode_multi_hot(question_words, vocabulary)
    window_matrix = _encode_multi_hot(window_words, vocabulary)
    inverse_document_frequency = np.log((len(windows) + 1) / (window_matrix.sum(axis=0) + 0.5))
    overlap = (question_matrix * inverse_document_frequency) @ window_matrix.T
    return np.argsort(-overlap, axis=1, kind="stable")


def _gather_word_keys(word_keys: np.ndarray, ranges: Ranges, indices: np.ndarray | list[int]) -> list[np.ndarray]:
    return [
        word_keys[start : start + length]
        for start, length in zip(ranges.starts[indices], ranges.lengths[indices], strict=True)
    ]


def _encode_multi_hot(texts: Sequence[np.ndarray], vocabulary: np.ndarray) -> np.ndarray:
    """Returns a matrix with the shape (texts, vocabulary) that is 1 where a text contains a word.

    `vocabulary` must be sorted.
    """
    words = np.concatenate(texts)
    rows = np.repeat(np.arange(len(texts)), [len(text) for text in texts])
    columns = np.minimum(np.searchsorted(vocabulary, words), len(vocabulary) - 1)
    is_in_vocabulary = vocabulary[columns] == words
    matrix = np.zeros((len(texts), len(vocabulary)), np.float32)
    matrix[rows[is_in_vocabulary], columns[is_in_vocabulary]] = 1
    return matrix
