"""Computes a Hugging Face checkpoint's logits for each token, with ONNX Runtime."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from spanzoo.data.errors import InputError
from spanzoo.data.text.subwords import Role, SubwordSequences
from spanzoo.data.vectors.checkpoint_vectors import CheckpointVectors
from spanzoo.inference.backends.onnx_backend import OnnxBackend
from spanzoo.inference.conversion.checkpoint_cache import FLOAT_GRAPH_DIRECTORY, get_converted_checkpoint
from spanzoo.inference.postprocessing import Logits
from spanzoo.storage.checkpoint_files import is_checkpoint
from spanzoo.storage.locations import find_model
from spanzoo.storage.model_config import load_config
from spanzoo.storage.onnx_graphs import WHOLE_MODEL, load_graphs
from spanzoo.storage.vector_files import load_model_vectors
from spanzoo.storage.weight_files import load_weights


class TokenModel:
    """Runs a converted checkpoint on token ids. It is thread-safe, and each call uses one thread.

    Attributes:
        tokenizer: The checkpoint's tokenizer, without truncation or padding.
        tokenizer_config: The content of the checkpoint's tokenizer_config.json.
        max_length: The maximum number of tokens in a sequence.
    """

    def __init__(self, converted_directory: Path, quantized: bool) -> None:
        config = load_config(converted_directory)
        graph_directory = converted_directory if quantized else converted_directory / FLOAT_GRAPH_DIRECTORY
        graph = load_graphs(graph_directory, config)[WHOLE_MODEL]
        self._backend = OnnxBackend(graph, load_weights(converted_directory))
        vectors = load_model_vectors(converted_directory, config)
        assert isinstance(vectors, CheckpointVectors)
        self._table = vectors.table
        self.tokenizer = Tokenizer.from_str(vectors.tokenizer_json)
        self.tokenizer_config = vectors.tokenizer_config
        self.max_length = vectors.max_length

    def predict(self, ids: Sequence[int] | np.ndarray, type_ids: Sequence[int] | np.ndarray) -> Logits:
        """Returns the start and end logits of one unpadded sequence, each of shape (tokens,).

        The first token's logit is subtracted from every logit.
        """
        length = len(ids)
        if length > self.max_length:
            raise InputError(f"The sequence has {length} tokens, and the checkpoint's limit is {self.max_length}.")
        # The graph returns a logit for each word, so every token is passed as a separate word.
        roles = np.where(np.array([type_ids]) > 0, Role.PARAGRAPH, Role.QUESTION).astype(np.int32)
        sequences = SubwordSequences(np.array([ids], np.int32), roles, np.arange(length, dtype=np.int32)[None])
        inputs = sequences.make_inputs(self._table) | {
            "paragraph_index": np.zeros(1, np.int32),
            "paragraph_mask": np.ones((1, length), bool),
            "question_mask": np.ones((1, 1), bool),
        }
        logits = self._backend.predict({name: inputs[name] for name in self._backend.input_names})
        return Logits(logits.start[0], logits.end[0])


def load_token_model(model: str | os.PathLike[str], quantized: bool = True) -> TokenModel:
    """Loads a checkpoint. `model` is a hub id or a directory. The weights are int8 if `quantized`, else float32."""
    directory = find_model(model)
    if not is_checkpoint(directory):
        raise InputError(f"{directory} is not a Hugging Face checkpoint. Open it with `Reader.load`.")
    return TokenModel(get_converted_checkpoint(directory), quantized)
