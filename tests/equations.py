"""Provides small padded test inputs, and NumPy operations for the reference implementations of the layers."""

import re

import keras
import numpy as np

from spanzoo.layers.excerpts import CLS, FINAL_SEP, PADDING, PARAGRAPH, QUESTION, SEP

PARAGRAPH_LENGTHS = (7, 4, 5)
QUESTION_LENGTHS = (2, 4, 3)
VECTOR_SIZE = 6
# Maps a preset's name to overrides that shrink the network. Tests apply them together with a small `hidden_size`.
SMALL_PRESET_OVERRIDES = {"transformer": {"depth": 2}}


def as_numpy(values):
    return keras.tree.map_structure(keras.ops.convert_to_numpy, values)


def as_tensors(values):
    return keras.tree.map_structure(lambda x: x if x is None else keras.ops.convert_to_tensor(x), values)


def make_padded_words(lengths, size=VECTOR_SIZE, seed=0):
    """Returns random word vectors and their mask.

    The padded positions also have random values, so that a layer that ignores the mask fails its test.
    """
    words = np.random.default_rng(seed).normal(size=(len(lengths), max(lengths), size)).astype("float32")
    return words, np.arange(max(lengths)) < np.array(lengths)[:, None]


def make_random_batch(extra_padding=0, vector_size=VECTOR_SIZE):
    """Returns a batch of three questions on two paragraphs, with `extra_padding` more padded positions per row."""
    generator = np.random.default_rng(0)
    batch = {"paragraph_index": np.array([0, 1, 1], "int32")}
    for name, lengths in (("paragraph", PARAGRAPH_LENGTHS[:2]), ("question", QUESTION_LENGTHS)):
        batch[name], batch[f"{name}_mask"] = make_padded_words(lengths, vector_size, seed=len(lengths))
        shape = batch[f"{name}_mask"].shape
        batch[f"{name}_flags"] = generator.integers(0, 2, (*shape, 8)).astype("float32")
        word_keys = generator.integers(0, 8, shape)
        batch[f"{name}_keys"] = np.stack([word_keys, word_keys // 2], axis=-1).astype("int32")
    batch["paragraph_sentences"] = np.tile(np.arange(max(PARAGRAPH_LENGTHS), dtype="int32") // 3, (2, 1))

    batch["pieces"], _ = make_padded_words((13, 13, 13), vector_size, seed=9)
    batch["piece_roles"] = np.full((3, 13), PADDING, "int32")
    batch["piece_words"] = np.full((3, 13), -1, "int32")
    for row, paragraph_index in enumerate(batch["paragraph_index"]):
        token_words = sorted([1, *range(PARAGRAPH_LENGTHS[paragraph_index])])  # word 1 has two subword tokens
        roles = [CLS, *[QUESTION] * QUESTION_LENGTHS[row], SEP, *[PARAGRAPH] * len(token_words), FINAL_SEP]
        batch["piece_roles"][row, : len(roles)] = roles
        batch["piece_words"][row, batch["piece_roles"][row] == PARAGRAPH] = token_words

    padding_values = {"paragraph_mask": False, "question_mask": False, "piece_roles": PADDING, "piece_words": -1}
    widths = [(0, 0), (0, extra_padding), (0, 0)]
    return {
        name: np.pad(array, widths[: array.ndim], constant_values=padding_values.get(name, 1))
        for name, array in batch.items()
    }


def randomize_weights(layer):
    """Randomizes the weights, because a weight that is initialized to zero would hide errors in its inputs."""
    generator = np.random.default_rng(1)
    layer.set_weights([generator.normal(0, 0.4, weight.shape) for weight in layer.weights])


def call_with_random_weights(layer, *inputs):
    """Builds `layer`, randomizes its weights, and returns its output as NumPy arrays."""
    inputs = as_tensors(inputs)
    layer(*inputs)
    randomize_weights(layer)
    return as_numpy(layer(*inputs))


def get_summary_rows(model, **arguments):
    """Returns the nonempty cells of each row of `model.summary(**arguments)`, without the title and the header."""
    texts = []
    model.summary(print_fn=texts.append, **arguments)
    _, _, *lines = texts[0].splitlines()
    return [re.split(r" {2,}", line.strip()) for line in lines if not line.startswith("-")]


def assert_close(actual, expected, tolerance=2e-4):
    np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance)


def softmax(x, axis=-1):
    exponentials = np.exp(x - x.max(axis, keepdims=True))
    return exponentials / exponentials.sum(axis, keepdims=True)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def apply_dense(dense, x):
    """Applies the kernel and any bias of the `Dense` layer `dense`, without its activation."""
    kernel, *bias = dense.get_weights()
    return x @ kernel + sum(bias)


def normalize_rms(x):
    return x / np.sqrt((x**2).mean(-1, keepdims=True) + 1e-4)


def run_lstm_step(cell, x, h, c):
    kernel, recurrent_kernel, bias = cell.get_weights()
    input_gate, forget_gate, candidate, output_gate = np.split(x @ kernel + h @ recurrent_kernel + bias, 4)
    c = sigmoid(forget_gate) * c + sigmoid(input_gate) * np.tanh(candidate)
    return sigmoid(output_gate) * np.tanh(c), c


def run_lstm(cell, words):
    h = c = np.zeros(cell.units)
    outputs = []
    for word in words:
        h, c = run_lstm_step(cell, word, h, c)
        outputs.append(h)
    return np.array(outputs)


def run_bilstm(recurrent, words):
    forward = run_lstm(recurrent.rnn.forward_layer.cell, words)
    backward = run_lstm(recurrent.rnn.backward_layer.cell, words[::-1])[::-1]
    return np.hstack([forward, backward])
