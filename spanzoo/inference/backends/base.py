"""The interface of a backend."""

import abc
import math
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from spanzoo.data.arrays import Array
from spanzoo.data.text.batches import Padding
from spanzoo.inference.cancellation import map_in_threads, raise_if_cancelled
from spanzoo.inference.postprocessing import Logits

Result = TypeVar("Result")  # an array, or nested tuples of arrays


class Backend(abc.ABC):
    """Runs one network.

    Attributes:
        input_names: The keys of a batch that the network reads.
        batch_size: The maximum number of rows per call of `predict`. Batches may be smaller, so that the rows are
            divided evenly among the threads.
        padding: How the batches are padded.
    """

    input_names: frozenset[str]
    batch_size: int
    padding: Padding

    @abc.abstractmethod
    def predict(self, inputs: dict[str, Array]) -> Logits:
        """Returns the logits for a batch that has exactly the keys in `input_names`."""

    def get_max_concurrency(self) -> int:
        """Returns the number of batches to run at the same time."""
        return 1

    def map_batches(self, function: Callable[[Array], Result], row_indices: Array, empty_result: Result) -> Result:
        """Calls `function` on each batch of `row_indices`, and concatenates its results onto `empty_result`."""

        def run_batch(batch: np.ndarray) -> Result:
            raise_if_cancelled()
            return function(batch)

        if not len(row_indices):
            return empty_result
        # Every thread gets the same number of batches, so that none is idle at the end.
        thread_count = min(self.get_max_concurrency(), len(row_indices))
        batch_count = thread_count * math.ceil(len(row_indices) / (thread_count * self.batch_size))
        batches = np.array_split(row_indices, batch_count)
        if thread_count == 1:
            return _concatenate([empty_result, *map(run_batch, batches)])
        # Rows are sorted by length, so the reverse order runs the slowest batches first.
        results = map_in_threads(run_batch, reversed(batches), thread_count)
        return _concatenate([empty_result, *reversed(results)])


def _concatenate(results: Sequence[Any]) -> Any:
    if not isinstance(results[0], tuple):
        return np.concatenate(results)
    fields = [_concatenate(values) for values in zip(*results, strict=True)]
    return tuple(fields) if type(results[0]) is tuple else type(results[0])(*fields)
