"""The base class of the tf.data pipelines, which shards each batch among replicas and builds the model's inputs."""

import abc
import itertools
import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from spanzoo.data.augmentation import augment_case
from spanzoo.data.corpus import Corpus
from spanzoo.data.text.batches import get_batch_keys, make_batch
from spanzoo.data.text.tf_batches import get_device_padding

_PREFETCH_BATCHES = 4


class Shard(NamedTuple):
    """The range of replicas that receive their batches from one dataset.

    Each global batch is divided among `replica_count` replicas. The dataset serves the replicas `range(start, stop)`.
    """

    start: int = 0
    stop: int = 1
    replica_count: int = 1


class BasePipeline(abc.ABC):
    """Produces the training batches of a corpus.

    A step's batch is determined by `seed` and the step number, so a run can resume at any step.

    Args:
        batch_size: The number of questions in a batch.
        variation: The rate of case augmentation, where 1 is the default and 0 disables it.
        uses_subwords: Whether batches include a transformer's inputs.
        transform: A function that maps each batch's (inputs, labels, weights) to a new tuple of the same form.

    Attributes:
        row_fields: The field names of the result of `_get_rows`.
        questions_per_epoch: The number of questions in an epoch, including negative examples.
        words_per_question: The mean number of paragraph words that are read for a question.
    """

    row_fields: tuple[str, ...]
    questions_per_epoch: int
    words_per_question: float

    def __init__(
        self,
        corpus: Corpus,
        batch_size: int,
        seed: int,
        variation: float,
        uses_subwords: bool,
        transform: Callable[..., tuple] | None,
    ) -> None:
        self.corpus = corpus
        self.batch_size = batch_size
        self.seed = seed
        self.variation = variation
        self.uses_subwords = uses_subwords
        self.transform = transform
        with tf.device("CPU"):
            self._table = tf.Variable(corpus.vectors.table, trainable=False)
            arrays = corpus.features, corpus.questions, corpus.windows
            self._features, self._questions, self._windows = tf.nest.map_structure(tf.constant, arrays)

    @property
    def steps_per_epoch(self) -> int:
        return self.count_epoch_steps(self.batch_size)

    def count_epoch_steps(self, batch_size: int) -> int:
        return math.ceil(self.questions_per_epoch / batch_size)

    @abc.abstractmethod
    def get_epoch_batches(self, epoch: int) -> list[np.ndarray]:
        """Returns the batches of `epoch`. Each is an array with one element per question, for `_get_rows`."""

    @abc.abstractmethod
    def _get_rows(self, batch: np.ndarray) -> np.ndarray:
        """Returns the rows of a batch, as a structured array of int32 fields that include "question" and "window"."""

    @abc.abstractmethod
    def _make_labels(self, rows: dict[str, tf.Tensor], word_count: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Returns the start and end labels of `rows`, whose windows are padded to `word_count` words."""

    def make_dataset(
        self, first_step: int, last_step: int, shard: Shard | None = None, advance_epochs: bool = False
    ) -> tf.data.Dataset:
        """Returns a dataset of (inputs, (start, end), weights) tuples, from `first_step` up to `last_step`.

        The sample weights give every question the same weight in the loss, even if the replicas receive different
        numbers of questions.

        Args:
            shard: The replicas to produce batches for. The default is a single replica.
            advance_epochs: Whether each new iteration over the dataset advances by one epoch.
        """
        shard = shard or Shard()
        epoch_offsets = itertools.count(step=int(advance_epochs))
        dataset = tf.data.Dataset.from_generator(
            lambda: self._generate_rows(range(first_step, last_step), shard, next(epoch_offsets)),
            output_signature=(
                tf.TensorSpec([None, len(self.row_fields)], tf.int32),
                tf.TensorSpec([None], tf.float32),
                tf.TensorSpec([], tf.int32),
            ),
        )
        batch_count = (last_step - first_step) * (shard.stop - shard.start)
        dataset = dataset.map(self._make_batch).apply(tf.data.experimental.assert_cardinality(batch_count))
        return dataset.prefetch(_PREFETCH_BATCHES)

    def _split_into_batches(self, questions: np.ndarray, generator: np.random.Generator) -> list[np.ndarray]:
        """Splits `questions` into consecutive batches of `batch_size`, and returns the batches in random order."""
        batches = np.split(questions, range(self.batch_size, len(questions), self.batch_size))
        return [batches[index] for index in generator.permutation(len(batches))]

    def _generate_rows(
        self, steps: range, shard: Shard, epoch_offset: int
    ) -> Iterator[tuple[np.ndarray, np.ndarray, int]]:
        """Yields the arguments of `_make_batch` for each step and replica."""
        batches: list[np.ndarray] = []
        for step in steps:
            epoch, index = divmod(step, self.steps_per_epoch)
            if index == 0 or not batches:
                batches = self.get_epoch_batches(epoch_offset + epoch)
            batch = batches[index]
            for questions in np.array_split(batch, shard.replica_count)[shard.start : shard.stop]:
                # A replica without questions must still run the step, so it gets a dummy row.
                rows = self._get_rows(questions if len(questions) else batch[:1])
                # Keras divides a replica's loss by the replica's row count, so `weight` cancels that division.
                weight = len(rows) * shard.replica_count / len(batch) if len(questions) else 0
                weights = np.full(len(rows), weight, np.float32)
                yield rows.view(np.int32).reshape(len(rows), -1), weights, epoch_offset * self.steps_per_epoch + step

    def _make_batch(self, row_matrix: tf.Tensor, weights: tf.Tensor, step: tf.Tensor) -> tuple:
        rows = dict(zip(self.row_fields, tf.unstack(row_matrix, axis=1), strict=True))
        questions, windows = self._questions.take(rows["question"]), self._windows.take(rows["window"])
        keys = get_batch_keys(self.uses_subwords)
        inputs = make_batch(self._features, self._table, questions, windows, get_device_padding(), keys)
        if self.variation:
            # `row_ids` is independent of the batch's other rows, so augmentation is the same for any number of devices.
            row_ids = {"question": rows["question"], "paragraph": tf.unique(windows.starts).y}
            inputs = augment_case(inputs, row_ids, self.variation, tf.stack([self.seed, step]))
        batch = inputs, self._make_labels(rows, tf.shape(inputs["paragraph"])[1]), weights
        return self.transform(*batch) if self.transform else batch
