"""Compares each attention layer with its equations, evaluated in NumPy on unpadded examples."""

import numpy as np
import pytest

from spanzoo import layers
from tests.equations import (
    PARAGRAPH_LENGTHS,
    QUESTION_LENGTHS,
    VECTOR_SIZE,
    apply_dense,
    assert_close,
    call_with_random_weights,
    make_padded_words,
    run_lstm_step,
    softmax,
)

P, P_MASK = make_padded_words(PARAGRAPH_LENGTHS)
Q, Q_MASK = make_padded_words(QUESTION_LENGTHS, seed=1)
EXAMPLES = [(i, P[i, :n], Q[i, :m]) for i, (n, m) in enumerate(zip(PARAGRAPH_LENGTHS, QUESTION_LENGTHS, strict=True))]


def test_sentinel_is_prepended_and_padding_stays_on_right():
    layer = layers.Sentinel()
    words, mask = call_with_random_weights(layer, P, P_MASK)
    assert_close(words[:, 0], np.tile(layer.get_weights()[0][0], (3, 1)))
    assert_close(words[:, 1:], P)
    assert mask.tolist() == (np.arange(8) <= np.array(PARAGRAPH_LENGTHS)[:, None]).tolist()


def test_coattention_has_separate_sentinels():
    layer = layers.Coattention()
    call_with_random_weights(layer, P, Q, P_MASK, Q_MASK)
    paragraph_sentinel, question_sentinel = layer.get_weights()
    assert not np.allclose(paragraph_sentinel, question_sentinel)


@pytest.mark.parametrize("sentinels, tuned", [(False, False), (True, False), (True, True)])
def test_coattention_matches_equations(sentinels, tuned):
    layer = layers.Coattention(sentinels, project_question=tuned, scaled=tuned)
    prior = make_padded_words(PARAGRAPH_LENGTHS, size=4, seed=2)[0]
    context = call_with_random_weights(layer, P, Q, P_MASK, Q_MASK, prior if tuned else None)
    for i, d, q in EXAMPLES:
        n, m = len(d), len(q)
        if tuned:
            q = np.tanh(apply_dense(layer.projection, q))
        # The reference appends the sentinels, as the papers do. The layer prepends them, which gives the same result.
        if sentinels:
            d = np.vstack([d, layer.paragraph_sentinel.get_weights()[0][0]])
            q = np.vstack([q, layer.question_sentinel.get_weights()[0][0]])
        affinity = d @ q.T
        if tuned:
            affinity /= np.sqrt(VECTOR_SIZE)
            affinity[:n, :m] += prior[i, :n, :m]
        summaries = softmax(affinity, axis=0).T @ d
        assert_close(context[i, :n], (softmax(affinity, axis=1) @ np.hstack([q, summaries]))[:n])


def test_attention_mix_matches_equations():
    layer = layers.AttentionMix(4)
    mixed = call_with_random_weights(layer, layers.Encoded(P, Q, P_MASK, Q_MASK))
    for i, p, q in EXAMPLES:
        assert_close(mixed[i, : len(p)], apply_dense(layer.mix, np.hstack([softmax(p @ q.T) @ q, p])))


def test_match_lstm_matches_equations():
    layer = layers.MatchLSTM(4)
    matched = call_with_random_weights(layer, layers.Encoded(P, Q, P_MASK, Q_MASK))

    def run_direction(cell, words, q):
        h = c = np.zeros(4)
        for word in words:
            g = np.tanh(
                apply_dense(layer.from_question, q)
                + apply_dense(layer.from_paragraph, word)
                + apply_dense(layer.from_state, h)
            )
            h, c = run_lstm_step(cell, np.hstack([word, softmax(apply_dense(layer.score, g)[:, 0]) @ q]), h, c)
            yield h

    for i, p, q in EXAMPLES:
        forward = list(run_direction(layer.forward_cell, p, q))
        backward = list(run_direction(layer.backward_cell, p[::-1], q))
        assert_close(matched[i, : len(p)], np.hstack([forward, backward[::-1]]))


def test_attention_pool_matches_equations():
    layer = layers.AttentionPool()
    pooled = call_with_random_weights(layer, Q, Q_MASK)
    for i, _, q in EXAMPLES:
        assert_close(pooled[i], softmax(apply_dense(layer.score, q)[:, 0]) @ q)


def test_fully_padded_row_stays_finite_in_float16():
    layer = layers.Coattention(sentinels=False, dtype="mixed_float16")
    assert np.isfinite(call_with_random_weights(layer, P, Q, P_MASK & False, Q_MASK & False)).all()
