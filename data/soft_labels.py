"""Soft labels for knowledge distillation: a teacher model's top start and end logits for each question."""

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from spanzoo.data.corpus import Corpus
from spanzoo.data.errors import InputError
from spanzoo.data.files.compression import open_text, read_bytes
from spanzoo.data.text.windows import Ranges

TOP_K = 16  # The number of start logits, and of end logits, that are kept for each question.
MASKED_LOGIT = -1e4  # The logit of a word that has no teacher logit.


class TeacherLogits(NamedTuple):
    """One question's soft labels. Each field has the shape (2, TOP_K): a row for the start and a row for the end."""

    offsets: np.ndarray  # Character offsets into the context.
    logits: np.ndarray


def read_soft_labels(path: Path) -> dict[tuple[str, str], TeacherLogits]:
    """Reads the JSON Lines format that docs/training.md describes. The result's keys are `(id, question)`."""
    labels = {}
    with open_text(read_bytes(path), path) as text:
        for line_number, line in enumerate(text, 1):
            if line.isspace():
                continue
            try:
                row = json.loads(line)
                pairs = np.stack([_select_top_logits(row["start"]), _select_top_logits(row["end"])])
                offsets, logits = np.moveaxis(pairs, -1, 0)
                labels[str(row["id"]), str(row["question"])] = TeacherLogits(offsets, logits)
            except (ValueError, TypeError, KeyError, RecursionError, OverflowError) as error:
                raise InputError(
                    f'{path}, line {line_number}, is not a soft label. Each line needs the keys "id", "question", '
                    '"start" and "end". The last two are lists of [offset, logit] pairs.'
                ) from error
    return labels


def _select_top_logits(raw_pairs: Any) -> np.ndarray:
    """Returns the `TOP_K` `(offset, logit)` pairs with the highest logits, padded with `MASKED_LOGIT`."""
    pairs = [(int(offset), float(logit)) for offset, logit in raw_pairs]
    top_pairs = sorted(pairs, key=lambda pair: -pair[1])[:TOP_K]
    if not top_pairs or not all(offset >= 0 and math.isfinite(logit) for offset, logit in top_pairs):
        raise ValueError(raw_pairs)
    top_offset, _ = top_pairs[0]
    return np.array(top_pairs + [(top_offset, MASKED_LOGIT)] * (TOP_K - len(top_pairs)))


class SoftLabels(NamedTuple):
    """The soft labels of a corpus. Each field has the shape (questions, 2, TOP_K)."""

    words: np.ndarray  # Word indices into `corpus.features`, or -1 for a question without soft labels.
    logits: np.ndarray

    @classmethod
    def from_offsets(cls, labels: Mapping[tuple[str, str], TeacherLogits], corpus: Corpus) -> "SoftLabels":
        """Converts the character offsets in `labels` to word indices of `corpus`."""
        shape = len(corpus.examples), 2, TOP_K
        words = np.full(shape, -1, np.int32)
        logits = np.full(shape, MASKED_LOGIT, np.float32)
        for index, example in enumerate(corpus.examples):
            label = labels.get((example.id, example.question))
            if label is None:
                continue
            if label.offsets.max() > len(example.context):
                raise InputError(
                    f"The soft labels of question {example.id} have an offset past the end of its context. "
                    "Regenerate them from this data."
                )
            start_offsets, end_offsets = label.offsets
            words[index] = corpus.convert_to_word_spans(index, start_offsets, end_offsets)
            logits[index] = label.logits
        return cls(words, logits)

    @property
    def labelled_count(self) -> int:
        """The number of questions that have soft labels."""
        return int((self.words[:, 0, 0] >= 0).sum())

    def compute_window_targets(
        self, questions: tf.Tensor, windows: Ranges, length: tf.Tensor, temperature: float
    ) -> tf.Tensor:
        """Returns the teacher's start and end distributions over each window, with the shape (2, batch, 1 + length).

        Index 0 of the last axis is the no-answer probability. A window without any teacher logit gets all zeros.
        """
        words = tf.gather(self.words, questions) - windows.starts[:, None, None]
        is_in_window = (words >= 0) & (words < windows.lengths[:, None, None])
        logits = tf.where(is_in_window, tf.gather(self.logits, questions), MASKED_LOGIT)
        no_answer_padding = [[0, 0], [0, 0], [1, 0]]  # Prepends the no-answer class, whose logit and index are 0.
        probabilities = tf.nn.softmax(tf.pad(logits, no_answer_padding) / temperature)
        one_hot_words = tf.one_hot(tf.pad(tf.where(is_in_window, words + 1, 0), no_answer_padding), length + 1)
        has_labels = tf.cast(tf.reduce_any(is_in_window, axis=[1, 2]), tf.float32)
        return tf.einsum("bsk,bskw,b->sbw", probabilities, one_hot_words, has_labels)
