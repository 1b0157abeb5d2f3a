"""Initializes a `TransformerEncoder` from a pretrained BERT checkpoint on the Hugging Face Hub."""

from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file

from spanzoo.data.errors import InputError
from spanzoo.data.files.hub import fetch_hub_file
from spanzoo.data.vectors.word_vectors import WordVectors
from spanzoo.layers import TransformerEncoder
from spanzoo.layers.excerpts import CLS, FINAL_SEP, PARAGRAPH, ROLES, SEP
from spanzoo.models import SpanModel

REPOSITORY = "cross-encoder/ms-marco-MiniLM-L12-v2"
REVISION = "7b0235231ca2674cb8ca8f022859a6eba2b1c968"
_VOCABULARY_SHA256 = "07eced375cec144d27c900241f3e339478dec958f92fddbc551f295c992038a3"
_WEIGHTS_SHA256 = "1ed84b90cdf3518f76ec9bb93a16f97887eea7c4e7ee5dfb03cc297e394fbbc3"
_HIDDEN_SIZE = 384
_MAX_DEPTH = 12
# A multiplier for BERT's embeddings. Unscaled, they are so small that one Adam step could halve a word's vector.
# Scaling does not change the output, because a LayerNorm follows the embeddings.
_EMBEDDING_SCALE = 20.0


def load_pretrained_weights(model: SpanModel, vectors: WordVectors) -> None:
    """Downloads the checkpoint, and assigns it to every `TransformerEncoder` in `model`."""
    encoders = [layer for layer in model._flatten_layers() if isinstance(layer, TransformerEncoder)]
    if not encoders or not all(map(_matches_checkpoint_size, encoders)):
        raise InputError(
            f"The pretrained weights need a TransformerEncoder with hidden_size={_HIDDEN_SIZE} and a depth of at most "
            f"{_MAX_DEPTH}. To train any other network, from random weights, pass --nopretrained."
        )
    vocabulary_path = fetch_hub_file(REPOSITORY, REVISION, "vocab.txt", _VOCABULARY_SHA256)
    weights_path = fetch_hub_file(REPOSITORY, REVISION, "model.safetensors", _WEIGHTS_SHA256)
    vocabulary = Path(vocabulary_path).read_text("utf-8").split("\n")[:-1]
    bert_weights = {name.removeprefix("bert."): array for name, array in load_file(weights_path).items()}
    for encoder in encoders:
        assign_bert_weights(encoder, bert_weights, vocabulary, vectors)


def assign_bert_weights(
    encoder: TransformerEncoder, bert_weights: dict[str, Any], vocabulary: list[str], vectors: WordVectors
) -> None:
    """Assigns `bert_weights`, which are keyed by their names in transformers, to `encoder`.

    If `encoder` has fewer blocks than the checkpoint, it receives the checkpoint's first blocks.
    """

    def assign_layer(layer: Any, *module_names: str) -> None:
        kernel = np.hstack([bert_weights[f"{name}.weight"].T for name in module_names])
        bias = np.hstack([bert_weights[f"{name}.bias"] for name in module_names])
        layer.set_weights([kernel, bias])

    word_embeddings = _EMBEDDING_SCALE * bert_weights["embeddings.word_embeddings.weight"]
    segment_embeddings = _EMBEDDING_SCALE * bert_weights["embeddings.token_type_embeddings.weight"]
    # A role's embedding is its segment's embedding, plus the token's embedding for [CLS] and [SEP].
    role_embeddings = segment_embeddings[[int(role in (PARAGRAPH, FINAL_SEP)) for role in ROLES]]
    role_embeddings[CLS] += word_embeddings[vocabulary.index("[CLS]")]
    role_embeddings[[SEP, FINAL_SEP]] += word_embeddings[vocabulary.index("[SEP]")]
    encoder.role_embeddings.assign(role_embeddings)
    encoder.position_embeddings.assign(_EMBEDDING_SCALE * bert_weights["embeddings.position_embeddings.weight"])
    encoder.from_vector.set_weights(_fit_embedding_projection(vectors, vocabulary, word_embeddings))
    assign_layer(encoder.norm, "embeddings.LayerNorm")
    for index, block in enumerate(encoder.blocks):
        prefix = f"encoder.layer.{index}"
        assign_layer(block.query_key_value, *(f"{prefix}.attention.self.{name}" for name in ("query", "key", "value")))
        assign_layer(block.attention_output, f"{prefix}.attention.output.dense")
        assign_layer(block.attention_norm, f"{prefix}.attention.output.LayerNorm")
        assign_layer(block.intermediate_dense, f"{prefix}.intermediate.dense")
        assign_layer(block.output_dense, f"{prefix}.output.dense")
        assign_layer(block.output_norm, f"{prefix}.output.LayerNorm")


def _matches_checkpoint_size(encoder: TransformerEncoder) -> bool:
    return encoder.hidden_size == _HIDDEN_SIZE and len(encoder.blocks) <= _MAX_DEPTH


def _fit_embedding_projection(
    vectors: WordVectors, bert_vocabulary: list[str], bert_embeddings: np.ndarray
) -> list[np.ndarray]:
    """Returns the kernel and bias of an affine map from `vectors` to `bert_embeddings`.

    The map is fitted by weighted ridge regression on the tokens that are in both vocabularies. A token earlier in
    `bert_vocabulary` is more frequent, so it gets a higher weight.
    """
    vector_row_by_token = {token: row for row, token in enumerate(vectors.vocabulary)}
    bert_rows = [
        row for row, token in enumerate(bert_vocabulary) if token in vector_row_by_token and not token.startswith("[un")
    ]  # without BERT's "[unused0]" placeholders
    vector_rows = [vector_row_by_token[bert_vocabulary[row]] for row in bert_rows]
    inputs = np.column_stack([vectors.table[vector_rows].astype(np.float64), np.ones(len(vector_rows))])
    weighted_inputs = inputs.T / (1000 + np.arange(len(vector_rows)))
    ridge_penalty = 1e-4 * np.eye(len(weighted_inputs))
    solution = np.linalg.solve(weighted_inputs @ inputs + ridge_penalty, weighted_inputs @ bert_embeddings[bert_rows])
    return [solution[:-1], solution[-1]]
