"""The tf.data pipeline, which groups questions into batches, shuffles the batches and builds their labels."""

from collections.abc import Callable

import numpy as np
import tensorflow as tf

from spanzoo.data.base_pipeline import BasePipeline
from spanzoo.data.corpus import PAIR, Corpus
from spanzoo.data.errors import InputError
from spanzoo.data.formats.load import DataSource, load_examples
from spanzoo.data.negatives import MAX_UNANSWERABLE_WINDOWS, find_negatives, select_unanswerable_windows
from spanzoo.data.soft_labels import SoftLabels
from spanzoo.data.text.batches import BUCKET_WORDS
from spanzoo.data.vectors.word_vectors import WordVectors


class Pipeline(BasePipeline):
    """Produces batches in which each question is paired with one window.

    Args:
        supports_no_answer: Whether the model has a no-answer outcome. If false, unanswerable questions are skipped.
        negatives: The number of negative examples that each epoch adds per answerable question. A negative example
            pairs a question with a window that doesn't contain the answer.
        soft_labels: A teacher model's logits, for distillation. If given, the start and end labels each have the shape
            (batch, 2, 1 + words). Axis 1 has the one-hot answer and the teacher's probabilities at `temperature`. Index
            0 of the last axis is the no-answer outcome.
        max_unanswerable_windows: The maximum number of windows that an unanswerable question is paired with.

    See `BasePipeline` for the other arguments.
    """

    row_fields = PAIR.names or ()

    def __init__(
        self,
        corpus: Corpus,
        batch_size: int,
        supports_no_answer: bool = True,
        negatives: float = 0.0,
        seed: int = 0,
        variation: float = 0.0,
        soft_labels: SoftLabels | None = None,
        temperature: float = 1.0,
        uses_subwords: bool = False,
        transform: Callable[..., tuple] | None = None,
        max_unanswerable_windows: int = MAX_UNANSWERABLE_WINDOWS,
    ) -> None:
        super().__init__(corpus, batch_size, seed, variation, uses_subwords, transform)
        self.soft_labels = soft_labels
        self.temperature = temperature

        self.pairs = corpus.answered
        if supports_no_answer:
            self.pairs = np.concatenate([self.pairs, select_unanswerable_windows(corpus, max_unanswerable_windows)])
        if not len(self.pairs):
            raise InputError("The data has no answerable question, which a model without a no-answer outcome requires.")
        self.negatives = find_negatives(corpus) if supports_no_answer and negatives else self.pairs[:0]
        self.negatives_per_epoch = min(round(negatives * len(corpus.answered)), len(self.negatives))
        self.questions_per_epoch = len(self.pairs) + self.negatives_per_epoch
        self.words_per_question = float(corpus.windows.lengths[self.pairs["window"]].mean())

    def get_epoch_batches(self, epoch: int) -> list[np.ndarray]:
        """Returns the epoch's batches as arrays of `PAIR`.

        Questions that share a window are adjacent, so that the window is encoded once for all of these questions.
        """
        generator = np.random.default_rng([self.seed, epoch])
        pairs = np.concatenate([self.pairs, generator.choice(self.negatives, self.negatives_per_epoch, replace=False)])
        lengths = self.corpus.windows.lengths
        sort_keys = (lengths - 1) // BUCKET_WORDS + generator.random(len(lengths))  # shuffles each length bucket
        return self._split_into_batches(pairs[np.argsort(sort_keys[pairs["window"]], kind="stable")], generator)

    def _get_rows(self, batch: np.ndarray) -> np.ndarray:
        return batch

    def _make_labels(self, rows: dict[str, tf.Tensor], word_count: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        if not self.soft_labels:
            return rows["start"], rows["end"]
        teacher_probabilities = self.soft_labels.compute_window_targets(
            rows["question"], self._windows.take(rows["window"]), word_count, self.temperature
        )
        one_hot_answers = tf.one_hot([rows["start"] + 1, rows["end"] + 1], word_count + 1)
        start, end = tf.unstack(tf.stack([one_hot_answers, teacher_probabilities], axis=2), 2)
        return start, end


def make_dataset(
    examples: DataSource,
    vectors: WordVectors,
    batch_size: int = 48,
    paragraph_length: int = 250,
    question_length: int = 500,
    negatives: float = 0.15,
    seed: int = 0,
    variation: float = 1.0,
    pieces: bool = False,
) -> tf.data.Dataset:
    """Returns one epoch of (inputs, (start, end), weights) batches for `fit`, reshuffled on each iteration.

    `examples` is any source that `load_examples` accepts. If `pieces` is true, each batch also has a transformer's
    subword inputs. See `Corpus` and `Pipeline` for the other arguments.
    """
    corpus = Corpus(load_examples(examples), vectors, paragraph_length, question_length)
    pipeline = Pipeline(corpus, batch_size, negatives=negatives, seed=seed, variation=variation, uses_subwords=pieces)
    return pipeline.make_dataset(0, pipeline.steps_per_epoch, advance_epochs=True)
