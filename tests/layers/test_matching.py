"""Compares the layers that use `WordMatch`'s output with their equations, evaluated in NumPy on unpadded examples."""

import numpy as np

from spanzoo import layers
from tests.equations import (
    VECTOR_SIZE,
    apply_dense,
    assert_close,
    call_with_random_weights,
    make_padded_words,
    make_random_batch,
    softmax,
)

BATCH = make_random_batch()
P_MASK = BATCH["paragraph_mask"][BATCH["paragraph_index"]]
SENTENCES = BATCH["paragraph_sentences"][BATCH["paragraph_index"]]
Q, Q_MASK = BATCH["question"], BATCH["question_mask"]
MATCHES = call_with_random_weights(layers.WordMatch(), BATCH)
LENGTHS = list(enumerate(zip(P_MASK.sum(1), Q_MASK.sum(1), strict=True)))


def test_match_prior_matches_equations():
    layer = layers.MatchPrior()
    prior = call_with_random_weights(layer, MATCHES)
    a, b = layer.get_weights()[0]
    assert_close(prior, 4 * a * MATCHES["cosine"] + 2 * b * MATCHES["prefix"])


def test_coverage_matches_equations():
    layer = layers.Coverage()
    coverage = call_with_random_weights(layer, MATCHES, Q, P_MASK, Q_MASK, SENTENCES)
    for i, (n, m) in LENGTHS:
        prefix = MATCHES["prefix"][i, :n, :m]
        match = np.maximum(prefix, (MATCHES["cosine"][i, :n, :m] - 0.3) / 0.7)
        rarity = match.max(0) / (1 + match.sum(0))
        weights = np.column_stack([softmax(apply_dense(layer.importance, Q[i, :m]), 0), rarity / (rarity.sum() + 0.1)])
        t, sentence = np.arange(n), SENTENCES[i, :n]
        rows = []
        for word in t:
            decay = np.exp(-abs(t - word) / 8)
            regions = sentence == sentence[word], decay * (t < word), decay * (t > word)
            rows.append(np.hstack([np.minimum(region @ match, 1) @ weights for region in regions]))
        coverages = np.array(rows)
        is_bigram_match = [word > 0 and (prefix[word, 1:] * prefix[word - 1, :-1]).any() for word in t]
        assert_close(
            coverage[i, :n],
            np.column_stack([2 * coverages, 3 * (coverages[:, :3] - coverages[:, :3].max(0)), is_bigram_match]),
        )


def test_merge_matches_equations():
    layer = layers.Merge()
    paragraph, context, coverage = (
        make_padded_words((7, 7, 7), size, seed=size)[0] for size in (VECTOR_SIZE, 2 * VECTOR_SIZE, 13)
    )
    merged = call_with_random_weights(layer, paragraph, context, Q, Q_MASK, Q[:, 0], MATCHES, coverage)
    for i, (n, m) in LENGTHS:
        d, c, query, cosine = paragraph[i, :n], context[i, :n], Q[i, 0], MATCHES["cosine"][i, :n, :m]
        expected = (
            d * (1 + apply_dense(layer.gate, query))
            + np.maximum(apply_dense(layer.from_context, np.hstack([d, c, d * c[:, :VECTOR_SIZE]])), 0)
            + apply_dense(layer.from_features, np.hstack([MATCHES["features"][i, :n], coverage[i, :n]]))
            + apply_dense(layer.from_query, query)
            + cosine.max(1, keepdims=True) * (softmax(10 * cosine) @ Q[i, :m])
        )
        assert_close(merged[i, :n], expected)
