"""Compares each decoder with its equations, evaluated in NumPy on unpadded examples."""

import numpy as np
import pytest

from spanzoo import layers
from tests.equations import (
    PARAGRAPH_LENGTHS,
    apply_dense,
    assert_close,
    call_with_random_weights,
    make_padded_words,
    run_bilstm,
    run_lstm_step,
    softmax,
)

P, MASK = make_padded_words(PARAGRAPH_LENGTHS)
EXAMPLES = [(i, P[i, :n]) for i, n in enumerate(PARAGRAPH_LENGTHS)]


def assert_logits_match(logits, i, *expected_logits):
    """Asserts that row `i` of each array in `logits` matches the corresponding array in `expected_logits`.

    Also asserts that the padded positions have zero probability.
    """
    for actual, expected in zip(logits, expected_logits, strict=True):
        length = np.shape(expected)[-1]
        assert_close(actual[i, ..., :length], expected)
        assert (softmax(actual[i])[..., length:] == 0).all()


@pytest.mark.parametrize("with_query", [False, True])
def test_answer_pointer_matches_equations(with_query):
    layer = layers.AnswerPointer(4)
    query = make_padded_words((1, 1, 1), seed=3)[0][:, 0]
    logits = call_with_random_weights(layer, P, MASK, query if with_query else None)

    def compute_logits(p, h):
        return apply_dense(layer.score, np.tanh(apply_dense(layer.from_word, p) + apply_dense(layer.from_state, h)))[
            :, 0
        ]

    for i, p in EXAMPLES:
        h = np.tanh(apply_dense(layer.from_query, query[i])) if with_query else np.zeros(4)
        start = compute_logits(p, h)
        h, _ = run_lstm_step(layer.cell, softmax(start) @ p, h, np.zeros(4))
        assert_logits_match(logits, i, start, compute_logits(p, h))


def compute_hmn_scores(layer, u, state):
    def apply_maxout(x):
        return x.reshape(len(x), layer.pool_size, -1).max(axis=1)

    r = np.tanh(apply_dense(layer.summary, state))
    kernel, bias = layer.maxout1_from_summary.get_weights()
    w1 = np.vstack([layer.maxout1_from_word.get_weights()[0], kernel])
    m1 = apply_maxout(np.hstack([u, np.tile(r, (len(u), 1))]) @ w1 + bias)
    m2 = apply_maxout(apply_dense(layer.maxout2, m1))
    return apply_maxout(apply_dense(layer.maxout3, np.hstack([m1, m2])))[:, 0]


def test_highway_maxout_matches_equations():
    layer = layers.HighwayMaxout(4, pool_size=3)
    state = make_padded_words((1, 1, 1), size=10)[0][:, 0]
    logits = call_with_random_weights(layer, P, state, MASK)
    for i, p in EXAMPLES:
        assert_logits_match([logits], i, compute_hmn_scores(layer, p, state[i]))


def test_dynamic_decoder_stops_each_example_independently():
    layer = layers.DynamicDecoder(3, steps=4)
    logits = call_with_random_weights(layer, P, MASK)
    step_counts = []
    for i, u in EXAMPLES:
        h, c = layer.initial_state.numpy()[:, 0]
        estimate = (0, 0)
        steps = []
        while len(steps) < 4:
            boundary_words = np.hstack([u[estimate[0]], u[estimate[1]]])
            h, c = run_lstm_step(layer.cell, boundary_words, h, c)
            steps.append(
                [compute_hmn_scores(network, u, np.hstack([h, boundary_words])) for network in (layer.start, layer.end)]
            )
            previous, estimate = estimate, tuple(np.argmax(steps[-1], axis=1))
            if estimate == previous:
                break
        step_counts.append(len(steps))
        assert_logits_match(logits, i, *np.swapaxes(steps + steps[-1:] * (4 - len(steps)), 0, 1))
    assert min(step_counts) < 4
    assert max(step_counts) > 1


def test_trainable_initial_state_is_combined_with_paragraph_mean():
    layer = layers.DynamicDecoder(4, steps=1, trained_start=True)
    logits = call_with_random_weights(layer, P, MASK)
    assert layer.initial_state.trainable
    for i, u in EXAMPLES:
        boundary_words = np.tile(u.mean(axis=0), 2)
        h, _ = run_lstm_step(layer.cell, boundary_words, *layer.initial_state.numpy()[:, 0])
        assert_logits_match(
            logits,
            i,
            *([compute_hmn_scores(network, u, np.hstack([h, boundary_words]))] for network in (layer.start, layer.end)),
        )


@pytest.mark.parametrize("end_given_start", [False, True])
def test_linear_decoder_matches_equations(end_given_start):
    layer = layers.LinearDecoder(end_given_start)
    logits = call_with_random_weights(layer, P, MASK)
    for i, p in EXAMPLES:
        start = apply_dense(layer.start, p)
        assert_logits_match(
            logits, i, start[:, 0], apply_dense(layer.end, np.hstack([start, p]) if end_given_start else p)[:, 0]
        )


def test_recurrent_decoder_matches_equations():
    layer = layers.RecurrentDecoder(4)
    logits = call_with_random_weights(layer, P, MASK)
    for i, p in EXAMPLES:
        assert_logits_match(
            logits, i, apply_dense(layer.start, p)[:, 0], apply_dense(layer.end, run_bilstm(layer.end_rnn, p))[:, 0]
        )


def test_position_decoder_matches_equations():
    layer = layers.PositionDecoder(9)
    logits = call_with_random_weights(layer, P, MASK, P[:, 0])
    for i, p in EXAMPLES:
        assert_logits_match(logits, i, apply_dense(layer.start, p[0])[: len(p)], apply_dense(layer.end, p[0])[: len(p)])
