"""The interface of a predictor, which is the part of a `Reader` that depends on its backend."""

import abc
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from spanzoo.data.text.tokenizer import normalize_question
from spanzoo.data.vectors.word_vectors import WordVectors
from spanzoo.inference.pipeline import InferencePipeline
from spanzoo.inference.predictions import SpanPredictions
from spanzoo.inference.preprocessing import QuestionTextPairs
from spanzoo.storage.model_config import DecodingConfig

if TYPE_CHECKING:
    from spanzoo.storage.onnx_graphs import OnnxGraph


class Predictor(abc.ABC):
    """Predicts answer spans from strings, by combining a model's tokenizer with its inference pipeline.

    Attributes:
        backend_name: "onnx" or "keras".
        preset: The name of the model's preset or class.
        vectors: The model's word vectors.
        decoding_config: How the model's logits are decoded.
        pipeline: Runs the model on tokenized texts.
    """

    backend_name: str
    preset: str
    vectors: WordVectors
    decoding_config: DecodingConfig
    pipeline: InferencePipeline

    @abc.abstractmethod
    def get_keras_model(self) -> Any: ...

    @abc.abstractmethod
    def get_onnx_graphs(self) -> dict[str, "OnnxGraph"]:
        """Returns the model's ONNX graphs by name. Raises `ConversionError` if the model can't be converted."""

    def predict(
        self, questions: Sequence[str], texts: Sequence[str], pairs: QuestionTextPairs, top_k: int, verify_exits: bool
    ) -> SpanPredictions:
        words = self.vectors.tokenizer([*texts, *map(normalize_question, questions)])
        return self.pipeline(words, pairs, len(questions), top_k, verify_exits)
