"""Tokenizes labelled examples once, and locates each answer in the windows of its context."""

from collections.abc import Sequence

import numpy as np

from spanzoo.data.errors import InputError
from spanzoo.data.examples import Example
from spanzoo.data.text.tokenizer import normalize_question
from spanzoo.data.text.windows import Ranges, cut_windows, get_text_ranges
from spanzoo.data.text.word_features import compute_word_features
from spanzoo.data.vectors.word_vectors import WordVectors

NO_ANSWER = -1
# The dtype of a (question, window) pair. `start` and `end` are the indices of the answer's first and last word within
# the window. Both are `NO_ANSWER` if the window doesn't contain the answer.
PAIR = np.dtype([("question", np.int32), ("window", np.int32), ("start", np.int32), ("end", np.int32)])


class Corpus:
    """Examples as NumPy arrays. Question i is `examples[i].question`, truncated to `question_length` words.

    Attributes:
        features: The words of the contexts, followed by the words of the questions.
        questions, windows: The range of words in `features` for each question and for each window.
        contexts: The distinct context strings.
        question_text, window_text: The index into `contexts` for each question and for each window.
        answer_lengths: The number of words in each answerable question's first answer.
        answered: One `PAIR` per answerable question. If several windows contain the answer, the pair has the window
            with the widest margin around the answer.
        unanswerable: One `PAIR` for each window of each unanswerable question.
    """

    def __init__(
        self,
        examples: Sequence[Example],
        vectors: WordVectors,
        paragraph_length: int = 250,
        question_length: int = 20,
    ) -> None:
        if not examples:
            raise InputError("There are no examples.")
        self.examples = examples
        self.vectors = vectors
        self.paragraph_length = paragraph_length
        text_indices: dict[str, int] = {}
        self.question_text = np.array(
            [text_indices.setdefault(example.context, len(text_indices)) for example in examples]
        )
        self.contexts = list(text_indices)

        words = vectors.tokenizer(self.contexts + [normalize_question(example.question) for example in examples])
        self.features = compute_word_features(words)
        self.word_starts, self.word_ends = words.starts, words.ends
        self._texts = get_text_ranges(words.text_splits[: len(self.contexts) + 1])
        questions = get_text_ranges(words.text_splits[len(self.contexts) :])
        is_blank = (questions.lengths == 0) | (self._texts.lengths[self.question_text] == 0)
        if is_blank.any():
            raise InputError(f"Question {examples[is_blank.argmax()].id} or its text has no words.")
        self.questions = Ranges(questions.starts, np.minimum(questions.lengths, question_length))

        self.windows, window_splits = cut_windows(self._texts, paragraph_length)
        self.window_text = np.repeat(np.arange(len(self.contexts)), np.diff(window_splits))
        is_answerable = np.array([bool(example.answers) for example in examples])
        self.unanswerable = self._label_unanswerable(np.flatnonzero(~is_answerable), window_splits)
        first_words, last_words = self._find_answer_words(np.flatnonzero(is_answerable))
        self.answer_lengths = last_words - first_words + 1
        self.answered = self._label_answerable(np.flatnonzero(is_answerable), first_words, last_words, window_splits)

    def get_window_string(self, window: int) -> str:
        first_word = self.windows.starts[window]
        last_word = first_word + self.windows.lengths[window] - 1
        return self.contexts[self.window_text[window]][self.word_starts[first_word] : self.word_ends[last_word]]

    def convert_to_word_spans(self, question: int, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """Converts character spans in the context of `question` to word positions in `features`.

        `starts` and `ends` are the spans' character offsets. Returns the first and the last word that each span
        overlaps, as an array with the shape (2, spans).
        """
        origin, length = self._texts.take(self.question_text[question])
        first_words = self.word_ends[origin : origin + length].searchsorted(starts, side="right")
        last_words = self.word_starts[origin : origin + length].searchsorted(ends) - 1
        return origin + np.clip([first_words, last_words], 0, length - 1)

    def _label_unanswerable(self, questions: np.ndarray, window_splits: np.ndarray) -> np.ndarray:
        pairs = [
            (question, window, NO_ANSWER, NO_ANSWER)
            for question, text in zip(questions, self.question_text[questions], strict=True)
            for window in range(window_splits[text], window_splits[text + 1])
        ]
        return np.array(pairs, PAIR)

    def _label_answerable(
        self, questions: np.ndarray, first_words: np.ndarray, last_words: np.ndarray, window_splits: np.ndarray
    ) -> np.ndarray:
        # The candidates are the last two windows that start at or before the answer. Select the candidate with the
        # wider margin, which is the distance from the answer to the nearer end of the window.
        later_windows = np.searchsorted(self.windows.starts, first_words, side="right") - 1
        earlier_windows = np.maximum(later_windows - 1, window_splits[self.question_text[questions]])
        starts, lengths = self.windows.take(np.stack([earlier_windows, later_windows]))
        earlier_margins, later_margins = np.minimum(first_words - starts, starts + lengths - 1 - last_words)
        windows = np.where(earlier_margins > later_margins, earlier_windows, later_windows)

        starts, lengths = self.windows.take(windows)
        pairs = np.empty(len(questions), PAIR)
        pairs["question"] = questions
        pairs["window"] = windows
        pairs["start"] = first_words - starts
        pairs["end"] = np.minimum(last_words - starts, lengths - 1)
        return pairs

    def _find_answer_words(self, questions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Returns the positions of the first and the last word that each question's first answer overlaps."""
        answers = [self.examples[question].answers[0] for question in questions]
        text_origins = np.cumsum([0, *map(len, self.contexts)])
        word_origins = np.repeat(text_origins[:-1], self._texts.lengths)
        word_count = len(word_origins)
        starts = text_origins[self.question_text[questions]] + np.array([answer.start for answer in answers], np.int64)
        ends = starts + np.array([len(answer.text) for answer in answers], np.int64)
        first_words = np.searchsorted(self.word_ends[:word_count] + word_origins, starts, side="right")
        last_words = np.searchsorted(self.word_starts[:word_count] + word_origins, ends, side="left") - 1
        is_blank = last_words < first_words
        if is_blank.any():
            raise InputError(f"The answer to question {self.examples[questions[is_blank.argmax()]].id} has no words.")
        return first_words, last_words
