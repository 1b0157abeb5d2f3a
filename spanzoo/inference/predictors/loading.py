"""Selects the predictor for a model directory. Each predictor class is imported lazily."""

from pathlib import Path

from spanzoo.data.errors import InputError
from spanzoo.inference.predictors.base import Predictor
from spanzoo.runtime import check_runtime, start_tensorflow
from spanzoo.storage.checkpoint_files import is_checkpoint
from spanzoo.storage.locations import is_inference_only
from spanzoo.storage.model_config import load_config
from spanzoo.storage.onnx_graphs import has_graphs

BACKEND_NAMES = ("onnx", "keras")


def load_predictor(directory: Path, backend: str | None) -> Predictor:
    """Loads a model on `backend`. None means ONNX Runtime if the model has ONNX graphs, and otherwise Keras."""
    if backend is not None and backend not in BACKEND_NAMES:
        raise InputError(f'`backend` must be "onnx" or "keras". Received: {backend!r}')
    if backend == "keras":
        return _load_keras_predictor(directory)
    if is_checkpoint(directory):
        from spanzoo.inference.conversion.checkpoint_cache import get_converted_checkpoint

        directory = get_converted_checkpoint(directory)
    if is_inference_only(directory):
        from spanzoo.inference.predictors.inference_only_predictor import InferenceOnlyPredictor

        return InferenceOnlyPredictor(directory)
    if has_graphs(directory, load_config(directory)):
        from spanzoo.inference.predictors.onnx_predictor import OnnxPredictor

        return OnnxPredictor(directory)
    if backend == "onnx":
        raise InputError(
            f"{directory} has no ONNX graph. Use the keras backend, or convert the model with "
            "`spanzoo export --format=onnx`."
        )
    return _load_keras_predictor(directory)


def _load_keras_predictor(directory: Path) -> Predictor:
    start_tensorflow()
    check_runtime()
    from spanzoo.huggingface.loading import load_checkpoint
    from spanzoo.inference.predictors.keras_predictor import KerasPredictor
    from spanzoo.storage.model_directory import load_model

    stored = load_checkpoint(directory) if is_checkpoint(directory) else load_model(directory)
    return KerasPredictor(stored.model, stored.vectors, stored.decoding_config, stored.preset)
