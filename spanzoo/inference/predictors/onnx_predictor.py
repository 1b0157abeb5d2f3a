"""Predicts with the ONNX graphs of a model directory. This module doesn't import TensorFlow."""

import functools
from pathlib import Path
from typing import Any

from spanzoo.inference.backends.onnx_backend import OnnxBackend
from spanzoo.inference.cascade import CascadePolicy
from spanzoo.inference.pipeline import InferencePipeline, SecondStage
from spanzoo.inference.predictors.base import Predictor
from spanzoo.runtime import check_runtime, start_tensorflow
from spanzoo.storage.locations import CONFIG, SHIPPED
from spanzoo.storage.model_config import load_config
from spanzoo.storage.onnx_graphs import CASCADE_STAGES, WHOLE_MODEL, OnnxGraph, load_graphs
from spanzoo.storage.vector_files import load_model_vectors
from spanzoo.storage.versions import wrap_storage_errors
from spanzoo.storage.weight_files import Weights, load_weights


class OnnxPredictor(Predictor):
    backend_name = "onnx"

    def __init__(self, directory: Path) -> None:
        self.directory = directory.resolve()
        config = load_config(directory)
        self._modified_time = (directory / CONFIG).stat().st_mtime_ns
        self.preset = config.preset
        self.decoding_config = config.decoding_config
        self._graphs = load_graphs(directory, config)
        weights = load_weights(directory)
        with wrap_storage_errors(directory):
            if WHOLE_MODEL in self._graphs:
                backend, second_stage = OnnxBackend(self._graphs[WHOLE_MODEL], weights), None
            else:
                backend, second_backend = (self._make_stage_backend(stage, weights) for stage in CASCADE_STAGES)
                second_stage = SecondStage(second_backend, CascadePolicy.from_arguments(config.network["arguments"]))
        del weights  # lowers the peak memory; the ONNX Runtime sessions have their own copies
        self.vectors = load_model_vectors(directory, config)
        self.pipeline = InferencePipeline(backend, second_stage, self.vectors.table, self.decoding_config)

    def __reduce__(self) -> tuple:
        if self.directory.parent == SHIPPED.resolve():  # the install path may differ on the unpickling machine
            return _load_shipped_model, (self.directory.name,)
        # `PickledPredictor` caches by pickle content, so the modification time distinguishes models at the same path.
        return type(self), (self.directory,), {"_modified_time": self._modified_time}

    def get_keras_model(self) -> Any:
        return self._keras_model

    def get_onnx_graphs(self) -> dict[str, OnnxGraph]:
        return self._graphs

    @functools.cached_property
    def _keras_model(self) -> Any:
        start_tensorflow()
        check_runtime()
        from spanzoo.storage.model_directory import load_model

        return load_model(self.directory).model

    def _make_stage_backend(self, stage: str, weights: Weights) -> OnnxBackend:
        prefix = f"{stage}/"
        stage_weights = {name.removeprefix(prefix): array for name, array in weights.items() if name.startswith(prefix)}
        return OnnxBackend(self._graphs[stage], stage_weights)


def _load_shipped_model(name: str) -> OnnxPredictor:
    return OnnxPredictor(SHIPPED / name)
