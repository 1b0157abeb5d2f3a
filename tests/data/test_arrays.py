"""Tests that the NumPy and TensorFlow implementations of the array namespace return equal results."""

import inspect

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

from spanzoo.data.arrays import get_namespace, numpy_ops, tf_ops

CALLS = {
    "pad": lambda xp, matrix, ids: xp.pad(matrix, 1, 2, -3.0),
    "get_shifted_windows": lambda xp, matrix, ids: xp.get_shifted_windows(matrix, 3, -1.0),
    "scatter": lambda xp, matrix, ids: xp.scatter(matrix, ids[:1] * 0, matrix[-1:]),
    "argmax": lambda xp, matrix, ids: xp.argmax(matrix),
    "argsort": lambda xp, matrix, ids: xp.argsort(matrix),
    "nonzero": lambda xp, matrix, ids: xp.nonzero(ids > 1),
    "unique": lambda xp, matrix, ids: xp.take(*xp.unique(ids)),
    "cumsum": lambda xp, matrix, ids: xp.cumsum(ids),
    "reduce_sum": lambda xp, matrix, ids: xp.reduce_sum(ids, axis=0),
    "log_softmax": lambda xp, matrix, ids: xp.log_softmax(matrix),
    "segment_sum of rows": lambda xp, matrix, ids: xp.segment_sum(matrix, ids, 5),
    "segment_sum": lambda xp, matrix, ids: xp.segment_sum(ids, ids, 5),
    "segment_max": lambda xp, matrix, ids: xp.segment_max(matrix[:, 0], ids, 5),
    "segment_min": lambda xp, matrix, ids: xp.segment_min(ids, ids, 5),
}


def get_function_names(module):
    names = {name for name, value in vars(module).items() if callable(value) and not inspect.isclass(value)}
    return {name for name in names if name.islower() and not name.startswith("_")}


def test_namespaces_have_the_same_functions():
    assert get_function_names(numpy_ops) == get_function_names(tf_ops)


def test_namespace_is_selected_by_array_type():
    assert get_namespace(np.zeros(1), 3) is numpy_ops
    assert get_namespace(np.zeros(1), tf.zeros(1)) is tf_ops


@pytest.mark.parametrize("name", CALLS)
@settings(max_examples=20)
@given(st.integers(0, 1000), st.integers(1, 6), st.integers(1, 6))
def test_numpy_and_tensorflow_return_equal_values_and_dtypes(name, seed, row_count, column_count):
    generator = np.random.default_rng(seed)
    # Small integers, so that rows contain ties.
    matrix = generator.integers(-2, 3, (row_count, column_count)).astype("float32")
    ids = generator.integers(0, 4, row_count, dtype="int32")
    expected = CALLS[name](tf_ops, tf.constant(matrix), tf.constant(ids)).numpy()
    np.testing.assert_allclose(CALLS[name](numpy_ops, matrix, ids), expected, atol=1e-6, strict=True)
