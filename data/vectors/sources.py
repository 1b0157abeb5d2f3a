"""Loads word vectors: MiniLM's embedding table from the Hugging Face hub, or a GloVe or word2vec file."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open

from spanzoo.data.files.hub import fetch_hub_file
from spanzoo.data.text.patterns import UNKNOWN
from spanzoo.data.vectors.glove import read_vectors
from spanzoo.data.vectors.word_vectors import WordVectors

MINILM: dict[str, Any] = {
    "repository": "sentence-transformers/all-MiniLM-L6-v2",
    "revision": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
}
CHECKSUMS = {
    (MINILM["revision"], "vocab.txt"): "07eced375cec144d27c900241f3e339478dec958f92fddbc551f295c992038a3",
    (MINILM["revision"], "model.safetensors"): "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db",
}


def load_vectors(source: str = "minilm", keep: Collection[str] = ()) -> WordVectors:
    """Loads word vectors.

    Args:
        source: `minilm`, `glove.6B.100d`, `glove.840B.300d`, or the path of a GloVe or word2vec text file.
        keep: Words to load from a file even if they come after the file's first 400,000 words.
    """
    if source == "minilm":
        return load_hub_vectors(**MINILM)
    words, table = read_vectors(source, keep)
    if UNKNOWN not in words:
        scale = table[:10_000].astype(np.float32).std()
        unknown_row = np.random.default_rng(0).normal(0, scale, (1, table.shape[1]))
        words = [*words, UNKNOWN]
        table = np.concatenate([table, unknown_row.astype(table.dtype)])
    return WordVectors(words, table, uses_subwords=False)


def load_hub_vectors(repository: str, revision: str, scale: float = 1.0) -> WordVectors:
    """Returns a BERT-like model's WordPiece table, passed through its embedding LayerNorm and multiplied by `scale`."""

    def fetch_file(name: str) -> str:
        return fetch_hub_file(repository, revision, name, CHECKSUMS.get((revision, name)))

    vocabulary = Path(fetch_file("vocab.txt")).read_text("utf-8").split("\n")
    with safe_open(fetch_file("model.safetensors"), "numpy") as file:
        table = file.get_tensor("embeddings.word_embeddings.weight")
        gamma = file.get_tensor("embeddings.LayerNorm.weight")
        beta = file.get_tensor("embeddings.LayerNorm.bias")
    for rows in np.array_split(table, 64):  # normalizes in place, in blocks that fit the CPU cache
        rows -= rows.mean(axis=1, keepdims=True)
        rows[:] = (rows / np.sqrt(np.square(rows).mean(axis=1, keepdims=True) + 1e-12) * gamma + beta) * scale
    return WordVectors(vocabulary[: len(table)], table, uses_subwords=True)
