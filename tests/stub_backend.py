"""Provides a reader whose network is a NumPy function, to test the inference pipeline without a trained model."""

from spanzoo import DecodingConfig, Reader
from spanzoo.data.text.batches import WORD_KEYS, Padding
from spanzoo.inference.backends.base import Backend
from spanzoo.inference.pipeline import InferencePipeline
from spanzoo.inference.postprocessing import Logits
from spanzoo.inference.predictors.base import Predictor


class StubBackend(Backend):
    batch_size = 8
    padding = Padding.NONE

    def __init__(self, compute_logits, input_names=WORD_KEYS):
        self.compute_logits = compute_logits
        self.input_names = input_names

    def predict(self, inputs):
        return Logits(*self.compute_logits(inputs))


class StubPredictor(Predictor):
    backend_name = preset = "stub"

    def __init__(self, pipeline, vectors):
        self.pipeline = pipeline
        self.vectors = vectors
        self.decoding_config = pipeline.config

    def get_keras_model(self):
        raise NotImplementedError

    def get_onnx_graphs(self):
        raise NotImplementedError


def make_stub_reader(backend, vectors, second_stage=None):
    return Reader(StubPredictor(InferencePipeline(backend, second_stage, vectors.table, DecodingConfig()), vectors))
