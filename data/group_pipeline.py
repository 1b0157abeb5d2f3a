"""The tf.data pipelines for groups. A group is a question with several passages.

`GroupPipeline` produces only groups, and `MixedPipeline` interleaves groups with ordinary questions. `PointerLoss`
describes the label format of groups.
"""

from collections.abc import Callable
from statistics import fmean

import numpy as np
import tensorflow as tf

from spanzoo.data.base_pipeline import BasePipeline, Shard
from spanzoo.data.group_corpus import GROUP_ROW, GroupCorpus
from spanzoo.data.pipeline import Pipeline
from spanzoo.data.text.batches import BUCKET_WORDS


class GroupPipeline(BasePipeline):
    """Produces batches of whole groups. A group has one row per window of its passages.

    Args:
        negatives: The fraction of `group_corpus.negative_groups` that each epoch adds.

    See `BasePipeline` for the other arguments.
    """

    row_fields = GROUP_ROW.names or ()

    def __init__(
        self,
        group_corpus: GroupCorpus,
        batch_size: int,
        negatives: float = 0.0,
        seed: int = 0,
        variation: float = 0.0,
        uses_subwords: bool = False,
        transform: Callable[..., tuple] | None = None,
    ) -> None:
        super().__init__(group_corpus.corpus, batch_size, seed, variation, uses_subwords, transform)
        self._groups = group_corpus.groups + group_corpus.negative_groups
        self._labelled_count = len(group_corpus.groups)
        self._negatives_per_epoch = round(min(negatives, 1) * len(group_corpus.negative_groups))
        self.questions_per_epoch = self._labelled_count + self._negatives_per_epoch

        window_lengths = [self.corpus.windows.lengths[rows["window"]] for rows in self._groups]
        self.words_per_question = fmean(lengths.sum() for lengths in window_lengths[: self._labelled_count])
        self._max_window_lengths = np.array([lengths.max() for lengths in window_lengths])
        with tf.device("CPU"):
            self._answer_words = tf.constant(group_corpus.answer_words)

    def get_epoch_batches(self, epoch: int) -> list[np.ndarray]:
        """Returns the epoch's batches as indices of groups. Groups are bucketed by their maximum window length."""
        generator = np.random.default_rng([self.seed, epoch])
        negatives = generator.permutation(np.arange(self._labelled_count, len(self._groups)))
        indices = np.concatenate([np.arange(self._labelled_count), negatives[: self._negatives_per_epoch]])
        sort_keys = (self._max_window_lengths[indices] - 1) // BUCKET_WORDS + generator.random(len(indices))
        return self._split_into_batches(indices[np.argsort(sort_keys, kind="stable")], generator)

    def _get_rows(self, batch: np.ndarray) -> np.ndarray:
        return np.concatenate([self._groups[index] for index in batch])

    def _make_labels(self, rows: dict[str, tf.Tensor], word_count: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        windows = self._windows.take(rows["window"])
        positions = tf.range(word_count)
        in_passage = (positions >= rows["prefix_word_count"][:, None]) & (positions < windows.lengths[:, None])
        word_mask = tf.cast(in_passage, tf.float32)
        answer_positions = tf.gather(self._answer_words, rows["passage"]) - windows.starts[:, None, None]
        is_answer = tf.reduce_max(tf.one_hot(answer_positions, word_count), axis=2)  # (rows, start and end, words)

        def prepend_no_answer(field: str, word_values: tf.Tensor) -> tf.Tensor:
            return tf.concat([tf.cast(rows[field][:, None], tf.float32), word_values], axis=1)

        outcome_mask = prepend_no_answer("is_first", word_mask)
        start, end = (
            _stack_labels(prepend_no_answer("is_no_answer", is_answer[:, index] * word_mask), outcome_mask)
            for index in range(2)
        )
        return start, end


class MixedPipeline:
    """Interleaves the batches of a `Pipeline` and of a `GroupPipeline` evenly, with the interface of `BasePipeline`."""

    def __init__(self, ordinary: Pipeline, grouped: GroupPipeline) -> None:
        self._ordinary, self._grouped = ordinary, grouped
        self.steps_per_epoch = ordinary.steps_per_epoch + grouped.steps_per_epoch
        self.questions_per_epoch = ordinary.questions_per_epoch + grouped.questions_per_epoch
        word_count = sum(pipeline.questions_per_epoch * pipeline.words_per_question for pipeline in (ordinary, grouped))
        self.words_per_question = word_count / self.questions_per_epoch

    def count_epoch_steps(self, batch_size: int) -> int:
        return self._ordinary.count_epoch_steps(batch_size) + self._grouped.count_epoch_steps(batch_size)

    def make_dataset(self, first_step: int, last_step: int, shard: Shard | None = None) -> tf.data.Dataset:
        shard = shard or Shard()
        steps = np.arange(first_step, last_step + 1)
        # The number of group batches before each step.
        group_steps = steps * self._grouped.steps_per_epoch // self.steps_per_epoch
        ordinary_steps = steps - group_steps
        datasets = [
            self._ordinary.make_dataset(int(ordinary_steps[0]), int(ordinary_steps[-1]), shard).map(_convert_labels),
            self._grouped.make_dataset(int(group_steps[0]), int(group_steps[-1]), shard),
        ]
        choices = np.repeat(np.diff(group_steps), shard.stop - shard.start)
        dataset = tf.data.Dataset.choose_from_datasets(datasets, tf.data.Dataset.from_tensor_slices(choices))
        return dataset.apply(tf.data.experimental.assert_cardinality(len(choices)))


def _stack_labels(answers: tf.Tensor, outcome_mask: tf.Tensor, teacher: tf.Tensor | None = None) -> tf.Tensor:
    return tf.stack([answers, tf.zeros_like(answers) if teacher is None else teacher, outcome_mask], axis=1)


def _convert_labels(inputs: dict[str, tf.Tensor], labels: tuple[tf.Tensor, tf.Tensor], weights: tf.Tensor) -> tuple:
    """Converts the labels of an ordinary batch to the group format, with one group per row. The loss is unchanged."""

    def convert_label(label: tf.Tensor) -> tf.Tensor:
        if label.shape.rank == 3:
            return _stack_labels(label[:, 0], tf.ones_like(label[:, 0]), teacher=label[:, 1])
        answers = tf.one_hot(label + 1, tf.shape(inputs["paragraph"])[1] + 1)
        return _stack_labels(answers, tf.ones_like(answers))

    return inputs, tuple(map(convert_label, labels)), weights
