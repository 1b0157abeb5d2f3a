"""The token embeddings and the tokenizer of a Hugging Face checkpoint, as frozen word vectors."""

import functools
from typing import Any

import numpy as np
from tokenizers import Tokenizer

from spanzoo.data.text.checkpoint_tokenizer import CheckpointTokenizer
from spanzoo.data.vectors.word_vectors import WordVectors


class CheckpointVectors(WordVectors):
    """Word vectors that use a checkpoint's token embeddings and tokenizer.

    Args:
        tokenizer_json: The content of a tokenizer.json, without truncation or padding.
        tokenizer_config: The content of tokenizer_config.json, which an export for transformers needs.
        table: The embeddings, with the shape (tokens, size). They are stored in float32.
        max_length: The maximum number of tokens in a sequence.
    """

    def __init__(
        self, tokenizer_json: str, tokenizer_config: dict[str, Any], table: np.ndarray, max_length: int
    ) -> None:
        self.tokenizer_json = tokenizer_json
        self.tokenizer_config = tokenizer_config
        self.table = np.asarray(table, np.float32)
        self.max_length = max_length
        self.uses_subwords = True
        self.size = int(table.shape[1])

    def __reduce__(self) -> tuple[type, tuple]:
        return type(self), (self.tokenizer_json, self.tokenizer_config, self.table, self.max_length)

    @functools.cached_property
    def vocabulary(self) -> list[str]:  # type: ignore[override]
        tokenizer = Tokenizer.from_str(self.tokenizer_json)
        return [tokenizer.id_to_token(row) or "" for row in range(len(self.table))]

    @functools.cached_property
    def tokenizer(self) -> CheckpointTokenizer:
        return CheckpointTokenizer(self.tokenizer_json, self.max_length)
