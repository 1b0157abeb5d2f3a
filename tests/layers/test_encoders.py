"""Compares each encoder layer with its equations, evaluated in NumPy on unpadded examples."""

import gc

import numpy as np
import pytest
from keras.src.saving.serialization_lib import ObjectSharingScope

from spanzoo import layers
from tests.equations import (
    PARAGRAPH_LENGTHS,
    apply_dense,
    as_numpy,
    as_tensors,
    assert_close,
    call_with_random_weights,
    make_padded_words,
    make_random_batch,
    normalize_rms,
    run_bilstm,
    run_lstm,
    softmax,
)

P, MASK = make_padded_words(PARAGRAPH_LENGTHS)
SENTENCES = np.tile(np.arange(7, dtype="int32") // 3, (3, 1))
EXAMPLES = [(i, P[i, :n]) for i, n in enumerate(PARAGRAPH_LENGTHS)]


def apply_convolution_block(block, x):
    kernel, bias = block.kernel.numpy(), block.bias.numpy()
    padded_x = np.pad(normalize_rms(x), ((2, 2), (0, 0)))
    windows = np.array([padded_x[t : t + 5].ravel() for t in range(len(x))])
    return x + apply_dense(block.output_dense, np.maximum(windows @ kernel + bias, 0))


def apply_attention_block(block, x, sentences=None):
    queries, keys, values = (
        np.split(apply_dense(d, normalize_rms(x)), 2, 1) for d in (block.queries, block.keys, block.values)
    )
    heads = []
    for head in (0, 1):
        scores = queries[head] @ keys[head].T / np.sqrt(keys[head].shape[1])
        for t, u in np.ndindex(scores.shape):
            scores[t, u] -= np.log(1 + abs(t - u)) + (0 if (u > t if head else u < t) else 4)
            scores[t, u] += 2 * (sentences is not None and sentences[t] == sentences[u])
        heads.append(softmax(scores) @ values[head])
    return x + apply_dense(block.output_dense, np.hstack(heads))


def apply_block_stack(layer, x, sentences=None):
    for block in layer.blocks:
        x = (
            apply_convolution_block(block, x)
            if isinstance(block, layers.ConvolutionBlock)
            else apply_attention_block(block, x, sentences)
        )
    return normalize_rms(x)


@pytest.mark.parametrize("blocks", ["convolution", "attention", "convolution attention convolution"])
def test_block_stack_matches_equations(blocks):
    layer = layers.BlockStack(blocks)
    encoded = call_with_random_weights(layer, P, MASK, SENTENCES)
    for i, p in EXAMPLES:
        assert_close(encoded[i, : len(p)], apply_block_stack(layer, p, SENTENCES[i]))


@pytest.mark.parametrize("step", [1, -1])
def test_unidirectional_lstm_returns_state_of_last_unmasked_word(step):
    layer = layers.Recurrent(4, bidirectional=False, return_state=True, backwards=step < 0)
    outputs, (hidden, _) = call_with_random_weights(layer, P, MASK)
    for i, p in EXAMPLES:
        expected = run_lstm(layer.rnn.cell, p[::step])
        assert_close(outputs[i, : len(p)], expected[::step])
        assert_close(hidden[i], expected[-1])


def test_recurrent_fusion_matches_equations():
    layer = layers.RecurrentFusion(4, dropout=0.5)
    fused = call_with_random_weights(layer, layers.Encoded(P[..., :2], None, MASK, None), P[..., 2:])
    for i, p in EXAMPLES:
        assert_close(fused[i, : len(p)], run_bilstm(layer.rnn, p))
        assert not fused[i, len(p) :].any()


def get_unpadded_text(batch, name, row):
    """Returns the vectors, flags and keys of one "paragraph" or "question" in `batch`."""
    mask = batch[f"{name}_mask"][row]
    return {
        "vectors": batch[name][row][mask],
        "flags": batch[f"{name}_flags"][row][mask],
        "keys": batch[f"{name}_keys"][row][mask],
    }


def iterate_unpadded_pairs(batch):
    """Yields the paragraph and the question of each row of `batch`."""
    for question_row, paragraph_row in enumerate(batch["paragraph_index"]):
        yield get_unpadded_text(batch, "paragraph", paragraph_row), get_unpadded_text(batch, "question", question_row)


@pytest.mark.parametrize("shared", [False, True])
def test_recurrent_encoder_matches_equations(shared):
    layer = layers.RecurrentEncoder(4, bidirectional=False, shared=shared)
    batch = make_random_batch()
    encoded = call_with_random_weights(layer, batch)
    assert len(layer.weights) == (3 if shared else 6)
    for i, pair in enumerate(iterate_unpadded_pairs(batch)):
        for text, output, rnn in zip(pair, encoded, (layer.rnns[0], layer.rnns[-1]), strict=True):
            assert_close(
                output[i, : len(text["vectors"])], run_lstm(rnn.rnn.cell, np.hstack([text["vectors"], text["flags"]]))
            )


def test_block_encoder_matches_equations():
    layer = layers.BlockEncoder(4)
    batch = make_random_batch()
    paragraph, question, extra_fields = call_with_random_weights(layer, batch)
    matches = extra_fields["matches"]
    for i, pair in enumerate(iterate_unpadded_pairs(batch)):
        p, q = (
            apply_block_stack(
                layer.stack,
                0.3 * apply_dense(layer.from_vector, t["vectors"]) + apply_dense(layer.from_flags, t["flags"]),
            )
            for t in pair
        )
        assert_close(paragraph[i, : len(p)], p)
        exact, prefix, cosine = (matches[name][i, : len(p), : len(q)] for name in ("exact", "prefix", "cosine"))
        positions = np.arange(len(q))
        position_features = 2 * np.exp(-np.array([positions, positions / 4, positions[::-1] / 3]))
        features = np.vstack([position_features, exact.max(0), prefix.max(0), cosine.max(0), 1 / (1 + exact.sum(0))]).T
        assert_close(
            question[i, : len(q)],
            apply_block_stack(layer.question_stack, q + apply_dense(layer.from_question_features, features)),
        )


def test_word_match_matches_equations():
    batch = make_random_batch()
    matches = call_with_random_weights(layers.WordMatch(), batch)
    for i, (p, q) in enumerate(iterate_unpadded_pairs(batch)):
        exact, prefix = (p["keys"][:, None, k] == q["keys"][:, k] for k in (0, 1))
        norms = np.outer(np.linalg.norm(p["vectors"], axis=1), np.linalg.norm(q["vectors"], axis=1))
        cosine = np.maximum(p["vectors"] @ q["vectors"].T / norms, 0)
        for name, expected in {"exact": exact, "prefix": prefix, "cosine": cosine}.items():
            assert_close(matches[name][i], np.pad(expected, ((0, 7 - len(exact)), (0, 4 - exact.shape[1]))))
        rarity = 1 / (p["keys"][:, None, 0] == p["keys"][:, 0]).sum(1)
        features = np.array([exact.max(1), prefix.max(1), cosine.max(1), rarity, rarity * exact.max(1)]).T
        assert_close(matches["features"][i, : len(exact)], features)
    assert matches["exact"].any()
    assert (matches["prefix"] > matches["exact"]).any()


@pytest.mark.parametrize("flags, spatial", [(False, True), (True, False)])
def test_word_input_appends_flags_after_dropout(flags, spatial):
    batch = {name: np.ones((2, 9, 3 if "flags" in name else 20), "f") for name in make_random_batch()}
    words, _ = as_numpy(layers.WordInput(0.5, flags, spatial)(as_tensors(batch), training=True))
    assert words.shape[-1] == (23 if flags else 20)
    assert (words == 0).any()
    assert (words[..., 20:] == 1).all()
    assert (words == words[:, :1]).all() == spatial


def test_bilstms_created_during_loading_share_no_layers():
    recurrent_layers = []
    # Keras loads models in an `ObjectSharingScope`, which identifies objects by `id`. Python reuses the ids of
    # garbage-collected objects, so distinct layers could be mistaken for one shared layer.
    with ObjectSharingScope():
        for _ in range(100):
            recurrent_layers.append(layers.Recurrent(2))
            gc.collect(1)
    forward_ids = {id(layer.rnn.forward_layer) for layer in recurrent_layers}
    backward_ids = {id(layer.rnn.backward_layer) for layer in recurrent_layers}
    assert len(forward_ids | backward_ids) == 200
