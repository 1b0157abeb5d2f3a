"""Defines the file names in a model directory, and finds a model by name. This module does not import TensorFlow."""

import os
from pathlib import Path

from spanzoo.data.errors import InputError
from spanzoo.data.files.home import expand_home

CONFIG = "config.json"
HISTORY = "history.json"
SCORES = "scores.json"
WEIGHTS = "weights.safetensors"
VECTORS = "vectors.safetensors"
GRAPH_MANIFEST = "onnx.json"
GRAPH_FILES = ("model.onnx", "first_stage.onnx", "second_stage.onnx", GRAPH_MANIFEST)
# The files of a model directory, in the order in which a finished run moves them out of its staging directory.
# `WEIGHTS` is last, so that an incomplete directory does not load.
MODEL_FILES = (CONFIG, VECTORS, HISTORY, SCORES, *GRAPH_FILES, WEIGHTS)
INFERENCE_ONLY_MANIFEST = "light.json"  # marks an export that has no weights file; see migrations/onnx_export_v1.py
DEFAULT_MODEL = "cascade-squad"
RUNS = Path("runs")
SHIPPED = Path(__file__).parents[1] / "weights"


def list_shipped_models() -> list[str]:
    return sorted(path.parent.name for path in SHIPPED.glob(f"*/{CONFIG}"))


def is_inference_only(directory: Path) -> bool:
    return os.path.isfile(directory / INFERENCE_ONLY_MANIFEST)


def make_inference_only_error(directory: Path) -> InputError:
    return InputError(
        f"{directory} is an ONNX export without Keras weights, so it supports only inference. Use its source model."
    )


def find_model(model: str | os.PathLike[str]) -> Path:
    """Returns the directory for `model`: a path, the name of a shipped model or of a run under `runs/`, or a hub id.

    A checkpoint on the Hugging Face hub is downloaded, unless it is already in the cache.
    """
    name = os.fspath(model)
    path = expand_home(name)
    shipped = [SHIPPED / name] if name in list_shipped_models() else []
    for candidate in (path, *shipped, RUNS / path):
        if os.path.isfile(candidate / CONFIG) or is_inference_only(candidate):
            return candidate
    if os.path.isfile(path / "saved_model.pb"):
        raise InputError(f"{path} is a SavedModel, for tf.saved_model.load. Name the model directory it came from.")
    if name and os.path.isdir(path):
        raise InputError(f"{path} is not a model directory, or is damaged: it has no {CONFIG}.")
    if f"{name}-squad" in list_shipped_models():
        raise InputError(
            f"There is no trained model in {RUNS / name}. Train one with `spanzoo train --model={name}`, "
            f"or use the shipped weights, {name}-squad."
        )
    # Imported lazily: local models don't use the hub.
    from spanzoo.storage.checkpoint_hub import HUB_PREFIX, fetch_checkpoint, parse_hub_id

    if isinstance(model, str) and (repository := parse_hub_id(model, local_names=[RUNS.name])):
        return fetch_checkpoint(repository)
    raise InputError(
        f"There is no model {name!r}. Name a model directory, a run under {RUNS}/, a Hugging Face checkpoint as "
        f"{HUB_PREFIX}OWNER/NAME, or shipped weights: {', '.join(list_shipped_models())}."
    )
