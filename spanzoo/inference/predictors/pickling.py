"""Defers unpickling a predictor until its first use.

Unpickling is deferred because an exception while a worker unpickles its task would hang the process pool.
"""

import functools
import pickle
from dataclasses import dataclass
from typing import Self

from spanzoo.inference.predictors.base import Predictor
from spanzoo.runtime import check_runtime, start_tensorflow


@dataclass(frozen=True)
class PickledPredictor:
    content: bytes
    backend_name: str

    @classmethod
    def from_predictor(cls, predictor: Predictor) -> Self:
        return cls(pickle.dumps(predictor), predictor.backend_name)

    def restore_predictor(self) -> Predictor:
        if self.backend_name == "keras":
            start_tensorflow()
            check_runtime()
        return _unpickle_cached(self.content)


@functools.lru_cache(maxsize=2)
def _unpickle_cached(content: bytes) -> Predictor:
    """Unpickles a predictor. The result is cached, because a process pool resends the reader with each task chunk."""
    return pickle.loads(content)
