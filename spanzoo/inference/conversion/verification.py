"""Checks that a converted graph gives the same probabilities as its Keras network."""

from collections.abc import Mapping

import numpy as np

from spanzoo.data.arrays.numpy_ops import log_softmax
from spanzoo.data.corpus import Corpus
from spanzoo.data.formats.load import load_examples
from spanzoo.data.text.batches import Padding, make_batch
from spanzoo.data.vectors.word_vectors import WordVectors
from spanzoo.inference.backends.base import Backend
from spanzoo.inference.backends.onnx_backend import OnnxBackend
from spanzoo.inference.conversion.errors import ConversionError
from spanzoo.storage.onnx_graphs import OnnxGraph

_QUESTION_COUNT = 16
_WINDOW_LENGTH = 64
# Limits on the mean total variation distance between the word probabilities from ONNX Runtime and from Keras.
_MAX_FLOAT_DISTANCE = 0.002
_MAX_QUANTIZED_DISTANCE = 0.1


def verify_graph(graph: OnnxGraph, weights: Mapping[str, np.ndarray], reference: Backend, vectors: WordVectors) -> None:
    """Raises `ConversionError` unless `graph` agrees with `reference` on questions of the bundled sample.

    They agree if the mean total variation distance between their probabilities is at most `_MAX_FLOAT_DISTANCE`, or at
    most `_MAX_QUANTIZED_DISTANCE` for a quantized graph.
    """
    corpus = Corpus(load_examples("sample", split="dev"), vectors, _WINDOW_LENGTH)
    pairs = corpus.answered[:_QUESTION_COUNT]
    questions, windows = corpus.questions.take(pairs["question"]), corpus.windows.take(pairs["window"])

    def compute_probabilities(backend: Backend) -> np.ndarray:
        inputs = make_batch(corpus.features, vectors.table, questions, windows, Padding.NONE, backend.input_names)
        return np.exp(log_softmax(np.stack(backend.predict(inputs))))

    try:
        probabilities = compute_probabilities(OnnxBackend(graph, weights))
    except Exception as error:  # ONNX Runtime's exceptions have no common base class
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise ConversionError(f"The model's ONNX graph doesn't run: {cause}.") from error
    distance = np.abs(probabilities - compute_probabilities(reference)).sum(axis=-1).mean() / 2
    max_distance = _MAX_QUANTIZED_DISTANCE if graph.quantized_weights else _MAX_FLOAT_DISTANCE
    if not distance <= max_distance:
        raise ConversionError(
            f"The ONNX graph disagrees with the model: their probabilities on the bundled sample differ by "
            f"{distance:.3f}, and the limit is {max_distance}."
        )
