"""Runs a network in Keras, on TensorFlow."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import keras
import tensorflow as tf

from spanzoo.data.arrays import Array
from spanzoo.data.text.batches import get_batch_keys
from spanzoo.data.text.tf_batches import get_batch_signature, get_device_padding, has_gpu
from spanzoo.inference.backends.base import Backend
from spanzoo.inference.postprocessing import Logits
from spanzoo.models import SpanModel
from spanzoo.runtime import check_runtime, get_thread_count

_BATCH_SIZE = 32
_CPU_TRANSFORMER_BATCH_SIZE = 8


class KerasBackend(Backend):
    """Runs a Keras model as a TensorFlow graph.

    `model` is traced once, on first use, with a signature that accepts every batch shape. Later changes to the model's
    weights take effect without retracing.

    Args:
        model: A `SpanModel`, or any callable that takes a batch and `training`, and returns start and end logits.
        vector_size: The dimension of the model's word vectors.
    """

    def __init__(self, model: Any, vector_size: int) -> None:
        self.model = model
        self.uses_subwords = isinstance(model, SpanModel) and model.uses_subwords
        self.input_names = get_batch_keys(self.uses_subwords)
        self.batch_size = _CPU_TRANSFORMER_BATCH_SIZE if self.uses_subwords and not has_gpu() else _BATCH_SIZE
        self.padding = get_device_padding()
        self.signature = get_batch_signature(self.input_names, vector_size)
        self._traced_function: Any = None
        self._lock = threading.Lock()

    def predict(self, inputs: dict[str, Array]) -> Logits:
        check_runtime()
        with self._lock:
            if self._traced_function is None:
                self._traced_function = tf.function(self.call_model, autograph=False).get_concrete_function(
                    self.signature
                )
        logits = self._traced_function({name: tf.constant(value) for name, value in inputs.items()})
        return Logits(logits.start.numpy(), logits.end.numpy())

    def call_model(self, inputs: dict[str, tf.Tensor]) -> Logits:
        """Returns the logits as float32 tensors. For an iterative decoder, returns the last step's logits."""
        outputs = self.model(inputs, training=False)
        return Logits(*(tf.cast(logits[:, -1] if logits.shape.rank == 3 else logits, tf.float32) for logits in outputs))

    def get_max_concurrency(self) -> int:
        # `default_limit` is 2 because TensorFlow already uses intra-op threads within each batch.
        return get_thread_count(default_limit=2)


@contextmanager
def disable_cudnn(model: keras.Model) -> Iterator[None]:
    """Disables cuDNN inside the block. With a visible GPU, a traced LSTM would otherwise contain a GPU-only op."""
    layers = [layer for layer in model._flatten_layers() if isinstance(layer, keras.layers.LSTM | keras.layers.GRU)]
    settings = [layer.use_cudnn for layer in layers]
    for layer in layers:
        layer.use_cudnn = False
    try:
        yield
    finally:
        for layer, setting in zip(layers, settings, strict=True):
            layer.use_cudnn = setting
