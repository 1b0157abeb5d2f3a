"""Runs a network in ONNX Runtime. This module doesn't import TensorFlow."""

from collections.abc import Callable, Mapping

import numpy as np

from spanzoo.data.arrays import Array
from spanzoo.data.text.batches import LENGTH_KEYS, Padding, extract_row
from spanzoo.inference.backends.base import Backend
from spanzoo.inference.cancellation import raise_if_cancelled
from spanzoo.inference.postprocessing import PADDING_LOGIT, Logits
from spanzoo.onnx_runtime import create_session
from spanzoo.runtime import get_thread_count
from spanzoo.storage.onnx_graphs import OnnxGraph

INT8_SUFFIX, SCALE_SUFFIX = ":int8", ":scale"  # name suffixes of the two initializers that replace a quantized weight

# The default limit on concurrent batches. Each batch needs additional memory, and preprocessing holds the GIL.
MAX_DEFAULT_THREADS = 8
# The maximum magnitude of a quantized weight. Weights use a 7-bit range, because an 8-bit range can overflow on
# processors without VNNI instructions.
_MAX_QUANTIZED_VALUE = 64


class OnnxBackend(Backend):
    """Runs an ONNX graph, with one thread per batch and several batches in parallel.

    This threading model scales with the number of cores, and is fork-safe.

    Args:
        graph: The network, without its weights.
        weights: The network's weights by name, which become the graph's initializers.
    """

    batch_size = 8
    padding = Padding.NONE

    def __init__(self, graph: OnnxGraph, weights: Mapping[str, np.ndarray]) -> None:
        self._session = create_session(graph.content, make_initializers(graph, weights.__getitem__))
        self._graph_inputs = [graph_input.name for graph_input in self._session.get_inputs()]
        self._is_quantized = bool(graph.quantized_weights)
        self.input_names = frozenset(self._graph_inputs) | (LENGTH_KEYS if self._is_quantized else frozenset())

    def predict(self, inputs: dict[str, Array]) -> Logits:
        if not self._is_quantized:
            return Logits(*self._session.run(Logits._fields, inputs))
        # Activations are quantized by their range over the whole batch. Rows therefore run one at a time and without
        # padding, so that an answer doesn't depend on the rest of its batch.
        shape = len(inputs["paragraph_index"]), inputs["paragraph_mask"].shape[1]
        logits = Logits(np.full(shape, PADDING_LOGIT, np.float32), np.full(shape, PADDING_LOGIT, np.float32))
        for index in range(shape[0]):
            raise_if_cancelled()
            row = extract_row(inputs, index)
            outputs = self._session.run(Logits._fields, {name: row[name] for name in self._graph_inputs})
            for values, output in zip(logits, outputs, strict=True):
                values[index, : output.shape[1]] = output[0]
        return logits

    def get_max_concurrency(self) -> int:
        return get_thread_count(default_limit=MAX_DEFAULT_THREADS)


def make_initializers(graph: OnnxGraph, get_weight: Callable[[str], np.ndarray]) -> dict[str, np.ndarray]:
    """Returns the initializers of `graph`. `get_weight` returns the weight with a given name."""
    initializers = {name: np.asarray(get_weight(name), np.float32, order="C") for name in graph.float_weights}
    for name in graph.quantized_weights:
        initializers[name + INT8_SUFFIX], initializers[name + SCALE_SUFFIX] = quantize_columns(get_weight(name))
    return initializers


def quantize_columns(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns an int8 matrix and a float32 scale for each column, whose product approximates `matrix`."""
    values = matrix.astype(np.float32, order="C")
    scales = np.maximum(values.max(axis=0), -values.min(axis=0)) / _MAX_QUANTIZED_VALUE
    scales[scales == 0] = 1
    values /= scales
    return np.rint(values, out=values).astype(np.int8), scales
