"""Predicts with a Keras model."""

from collections.abc import Callable
from typing import Any

from spanzoo.data.arrays import Array
from spanzoo.data.vectors.word_vectors import WordVectors
from spanzoo.inference.backends.base import Backend
from spanzoo.inference.backends.keras_backend import KerasBackend
from spanzoo.inference.cascade import CascadePolicy
from spanzoo.inference.pipeline import InferencePipeline, SecondStage
from spanzoo.inference.predictors.base import Predictor
from spanzoo.models import Cascade
from spanzoo.runtime import check_runtime
from spanzoo.storage.model_config import DecodingConfig
from spanzoo.storage.onnx_graphs import OnnxGraph


class KerasPredictor(Predictor):
    backend_name = "keras"

    def __init__(self, model: Any, vectors: WordVectors, decoding_config: DecodingConfig, preset: str) -> None:
        check_runtime()
        self.model = model
        self.vectors = vectors
        self.decoding_config = decoding_config
        self.preset = preset
        self.pipeline = build_pipeline(
            model, lambda network: KerasBackend(network, vectors.size), vectors.table, decoding_config
        )

    def __reduce__(self) -> tuple[type, tuple]:
        return type(self), (self.model, self.vectors, self.decoding_config, self.preset)

    def get_keras_model(self) -> Any:
        return self.model

    def get_onnx_graphs(self) -> dict[str, OnnxGraph]:
        from spanzoo.inference.conversion.converter import convert_model  # the converter takes a second to import

        return convert_model(self.model, self.vectors)


def build_pipeline(
    model: Any, make_backend: Callable[[Any], Backend], table: Array, config: DecodingConfig
) -> InferencePipeline:
    """Returns the inference pipeline of a Keras model.

    `make_backend` is called on `model`, or on each stage if `model` is a cascade.
    """
    if not isinstance(model, Cascade):
        return InferencePipeline(make_backend(model), None, table, config)
    second_stage = SecondStage(make_backend(model.second_stage), CascadePolicy.from_arguments(vars(model)))
    return InferencePipeline(make_backend(model.first_stage), second_stage, table, config)
