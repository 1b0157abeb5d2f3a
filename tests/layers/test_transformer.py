"""Compares the transformer's layers with BERT's equations."""

import math

import numpy as np

from spanzoo import layers
from tests.equations import (
    apply_dense,
    assert_close,
    call_with_random_weights,
    make_padded_words,
    make_random_batch,
    softmax,
)

BATCH = make_random_batch()


def apply_layer_norm(norm, x):
    scale, shift = norm.get_weights()
    return (x - x.mean(-1, keepdims=True)) / x.std(-1, keepdims=True) * scale + shift


def apply_block(layer, x, heads):
    queries, keys, values = (
        np.split(projection, heads, 1) for projection in np.split(apply_dense(layer.query_key_value, x), 3, 1)
    )
    head_outputs = [softmax(q @ k.T / math.sqrt(q.shape[1])) @ v for q, k, v in zip(queries, keys, values, strict=True)]
    x = apply_layer_norm(layer.attention_norm, x + apply_dense(layer.attention_output, np.hstack(head_outputs)))
    intermediate = apply_dense(layer.intermediate_dense, x)
    gelu = intermediate * (1 + np.vectorize(math.erf)(intermediate / math.sqrt(2))) / 2
    return apply_layer_norm(layer.output_norm, x + apply_dense(layer.output_dense, gelu))


def test_transformer_block_matches_equations():
    layer = layers.TransformerBlock()
    tokens, mask = make_padded_words((5, 3), 64)
    for row, output, length in zip(tokens, call_with_random_weights(layer, tokens, mask), (5, 3), strict=True):
        assert_close(output[:length], apply_block(layer, row[:length], 2), 1e-3)


def test_encoder_adds_embeddings_and_ignores_vectors_of_special_tokens():
    encoder = layers.TransformerEncoder(8, depth=2)
    outputs = call_with_random_weights(encoder, BATCH)[0]
    for tokens, roles, output in zip(BATCH["pieces"], BATCH["piece_roles"], outputs, strict=True):
        roles = roles[roles > 0]
        x = apply_dense(encoder.from_vector, tokens[: len(roles)]) * np.isin(roles, (2, 4))[:, None]
        x = apply_layer_norm(
            encoder.norm, x + encoder.role_embeddings.numpy()[roles] + encoder.position_embeddings.numpy()[: len(roles)]
        )
        for block in encoder.blocks:
            x = apply_block(block, x, 1)
        assert_close(output[: len(roles)], x)


def test_subword_pool_concatenates_first_and_last_token():
    tokens, mask = np.arange(6, dtype="float32").reshape(1, 6, 1), np.ones((1, 3), bool)
    encoded = layers.Encoded(tokens, tokens, mask, mask, piece_words=np.array([[-1, 0, 2, 2, 2, -1]], "int32"))
    assert call_with_random_weights(layers.SubwordPool(), encoded).tolist() == [[[1, 1], [0, 0], [2, 4]]]
