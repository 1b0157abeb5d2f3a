"""Predicts with an export that contains the whole inference pipeline, but no weights that Keras can load."""

from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from spanzoo.data.text.tokenizer import normalize_question
from spanzoo.inference.predictions import SpanPredictions
from spanzoo.inference.predictors.base import Predictor
from spanzoo.inference.preprocessing import QuestionTextPairs
from spanzoo.storage.locations import make_inference_only_error
from spanzoo.storage.migrations.onnx_export_v1 import Version1Export


class InferenceOnlyPredictor(Predictor):
    backend_name = "onnx"

    def __init__(self, directory: Path) -> None:
        self.directory = directory.resolve()
        self._export = Version1Export(directory)
        self.preset = self._export.preset
        self.vectors = self._export.vectors
        self.decoding_config = self._export.decoding_config

    def __reduce__(self) -> tuple[type, tuple]:
        return type(self), (self.directory,)

    def get_keras_model(self) -> NoReturn:
        raise make_inference_only_error(self.directory)

    def get_onnx_graphs(self) -> NoReturn:
        raise make_inference_only_error(self.directory)

    def predict(
        self, questions: Sequence[str], texts: Sequence[str], pairs: QuestionTextPairs, top_k: int, verify_exits: bool
    ) -> SpanPredictions:
        strings = [*texts, *map(normalize_question, questions)]
        pair_arrays = pairs.question_indices, pairs.text_indices, pairs.priors

        def run_export(disable_early_exit: bool) -> SpanPredictions:
            fields = self._export.predict(strings, pair_arrays, len(questions), top_k, disable_early_exit)
            return SpanPredictions._make([*fields, None, None])

        predictions = run_export(disable_early_exit=False)
        verified = run_export(disable_early_exit=True) if verify_exits and self._export.is_cascade else predictions
        return predictions._replace(
            verified_log_scores=verified.log_scores[:, 0], verified_no_answer_log_scores=verified.no_answer_log_scores
        )
