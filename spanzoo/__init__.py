"""Small, fast readers for extractive question answering.

Importing this package is fast, because TensorFlow and each public name are imported only on first use.
"""

import importlib
from typing import TYPE_CHECKING, Any

from spanzoo import runtime
from spanzoo.data.errors import InputError
from spanzoo.data.examples import Example, Span

if TYPE_CHECKING:
    from spanzoo import figures, layers, models
    from spanzoo.data.formats.load import load_examples
    from spanzoo.data.pipeline import make_dataset
    from spanzoo.data.vectors.sources import load_vectors
    from spanzoo.evaluation.evaluator import evaluate
    from spanzoo.evaluation.metrics import score
    from spanzoo.exporting.formats import export
    from spanzoo.huggingface.pipeline import pipeline
    from spanzoo.inference.answers import Answer
    from spanzoo.inference.reader import Reader
    from spanzoo.retrieval.collection import Collection
    from spanzoo.storage.model_config import DecodingConfig
    from spanzoo.training.trainer import train

runtime.disable_telemetry()

_MODULES_BY_NAME = {
    "Answer": "inference.answers",
    "Collection": "retrieval.collection",
    "DecodingConfig": "storage.model_config",
    "Reader": "inference.reader",
    "evaluate": "evaluation.evaluator",
    "export": "exporting.formats",
    "load_examples": "data.formats.load",
    "load_vectors": "data.vectors.sources",
    "make_dataset": "data.pipeline",
    "pipeline": "huggingface.pipeline",
    "score": "evaluation.metrics",
    "train": "training.trainer",
}
_SUBPACKAGES = ("figures", "layers", "models")
_NAMES_THAT_NEED_TENSORFLOW = {"export", "make_dataset", "train", *_SUBPACKAGES}
__all__ = ["Example", "InputError", "Span", *_MODULES_BY_NAME, *_SUBPACKAGES]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'spanzoo' has no attribute {name!r}")
    if name in _NAMES_THAT_NEED_TENSORFLOW:
        runtime.start_tensorflow()
    if name in _SUBPACKAGES:
        return importlib.import_module(f"spanzoo.{name}")
    return getattr(importlib.import_module(f"spanzoo.{_MODULES_BY_NAME[name]}"), name)


def __dir__() -> list[str]:
    return sorted(__all__)
