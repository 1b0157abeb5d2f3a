"""ONNX exports of format version 1, which hold the whole inference pipeline as graphs with positional inputs.

These exports have neither a weights file nor a network description, so they can't be converted to model directories.
This module runs the exported graphs instead.
"""

import re
import zlib
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from spanzoo.data.vectors.word_vectors import WordVectors
from spanzoo.onnx_runtime import create_session
from spanzoo.runtime import get_thread_count
from spanzoo.storage.json_files import load_json
from spanzoo.storage.locations import INFERENCE_ONLY_MANIFEST, VECTORS
from spanzoo.storage.migrations.renames import DECODING_KEYS, rename_keys
from spanzoo.storage.model_config import DecodingConfig
from spanzoo.storage.tensor_files import load_table
from spanzoo.storage.versions import read_format_version, wrap_storage_errors

_FILE_NAME = re.compile(rf"{INFERENCE_ONLY_MANIFEST}|{VECTORS}|(plan|rows|read|doubtful|reread|merge|pool)\.onnx")
_PATTERN_COUNT = 31  # the number of leading `TokenPattern` members that the graphs expect
_BATCH_SIZE = 8
_BATCH_OUTPUT_DTYPES = ("float32", "int32", "int32", "float32", "float32")


def is_version_1_export(file_names: Collection[str]) -> bool:
    return INFERENCE_ONLY_MANIFEST in file_names and all(map(_FILE_NAME.fullmatch, file_names))


class Version1Export:
    def __init__(self, directory: Path) -> None:
        with wrap_storage_errors(directory):
            manifest = load_json(directory / INFERENCE_ONLY_MANIFEST)
            read_format_version(directory, manifest, newest=1)
            self.preset = manifest["preset"]
            self.decoding_config = DecodingConfig(**rename_keys(manifest["reading"], DECODING_KEYS))
            vocabulary, table = load_table(directory / VECTORS)
            self.vectors = WordVectors(vocabulary, table, manifest["pieces"])
            self.is_cascade = "reread" in manifest["steps"]
            self._graphs = {
                name: _Graph(directory / f"{name}.onnx", entry["crc32"], entry["quantised"])
                for name, entry in manifest["steps"].items()
            }

    def predict(
        self, texts: Sequence[str], pairs: tuple, question_count: int, top_k: int, disable_early_exit: bool
    ) -> tuple[np.ndarray, ...]:
        """Returns the fields of `SpanPredictions` up to `window_counts`.

        The last `question_count` items of `texts` are the questions.
        """
        graphs, table, top_k_array = self._graphs, self.vectors.table, np.array(top_k, np.int32)
        words = self.vectors.tokenizer(texts)
        words = words._replace(pattern_matches=words.pattern_matches[:_PATTERN_COUNT])
        word_arrays = words[: words._fields.index("layout")]  # the fields that these graphs were converted with
        rows = graphs["plan"].run(word_arrays, pairs, np.array(question_count, np.int32))
        spans = graphs["read"].run_in_batches(graphs["rows"].run(rows), rows, table, top_k_array)
        if self.is_cascade:
            selected_rows = graphs["doubtful"].run(rows, spans, top_k_array, np.array(disable_early_exit))
            new_spans = graphs["reread"].run_in_batches(selected_rows, rows, spans, table, top_k_array)
            spans = graphs["merge"].run(rows, spans, selected_rows, new_spans, top_k_array)
        return graphs["pool"].run(rows, spans, top_k_array)


class _Graph:
    """A graph whose inputs are named by their index in its flattened arguments."""

    def __init__(self, path: Path, crc32: int, is_quantized: bool) -> None:
        content = path.read_bytes()
        if zlib.crc32(content) != crc32:
            raise ValueError(f"{path.name} has the wrong checksum")
        self._session = create_session(content, {})
        self._input_indices = {node.name: int(node.name.split(":")[0]) for node in self._session.get_inputs()}
        self._batch_size = 1 if is_quantized else _BATCH_SIZE

    def run(self, *arguments: Any) -> Any:
        arrays = [array for value in arguments for array in (value if isinstance(value, tuple) else [value])]
        outputs = self._session.run(None, {name: arrays[index] for name, index in self._input_indices.items()})
        return tuple(outputs) if len(outputs) > 1 else outputs[0]

    def run_in_batches(self, row_indices: np.ndarray, *arguments: Any) -> tuple[np.ndarray, ...]:
        starts = range(0, len(row_indices), self._batch_size)
        batches = [row_indices[start : start + self._batch_size] for start in starts]
        with ThreadPoolExecutor(get_thread_count()) as pool:
            results = list(pool.map(lambda batch: self.run(batch, *arguments), batches))
        empty_result = [np.zeros(0, dtype) for dtype in _BATCH_OUTPUT_DTYPES]
        return tuple(np.concatenate(arrays) for arrays in zip(empty_result, *results, strict=True))
