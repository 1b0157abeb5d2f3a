"""The array namespace in NumPy. Indices are int32, as in TensorFlow. `tf_ops.py` has the same functions."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

exp = np.exp
log = np.log
sqrt = np.sqrt
maximum = np.maximum
minimum = np.minimum
where = np.where
concatenate = np.concatenate
reshape = np.reshape
transpose = np.transpose
tile = np.tile
shape = np.shape
size = np.size
zeros_like = np.zeros_like
ones_like = np.ones_like
reduce_max = np.max
reduce_any = np.any
reduce_all = np.all


def cast(values: np.ndarray, dtype: str) -> np.ndarray:
    return np.asarray(values, dtype)


def arange(stop: int) -> np.ndarray:
    return np.arange(stop, dtype=np.int32)


def zeros(shape: Sequence[int], dtype: str) -> np.ndarray:
    return np.zeros(shape, dtype)


def take(values: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """Returns the entries of `values` at `indices`, along the first axis."""
    return values.take(indices, axis=0)


def scatter(values: np.ndarray, indices: np.ndarray, updates: np.ndarray) -> np.ndarray:
    """Returns a copy of `values` with `updates` at `indices`, along the first axis."""
    result = values.copy()
    result[indices] = updates
    return result


def pad(values: np.ndarray, before: int, after: int, fill_value: Any = 0) -> np.ndarray:
    """Pads the last axis of `values` with `fill_value`."""
    length = values.shape[-1]
    result = np.full((*values.shape[:-1], before + length + after), fill_value, values.dtype)
    result[..., before : before + length] = values
    return result


def get_shifted_windows(values: np.ndarray, count: int, fill_value: Any) -> np.ndarray:
    """Returns `count` left-shifted copies of each row of `values`, with the shape (rows, count, length).

    Entry [r, k, i] is `values[r, i + k]`, or `fill_value` if i + k is past the end of the row.
    """
    return np.lib.stride_tricks.sliding_window_view(pad(values, 0, count - 1, fill_value), values.shape[1], axis=1)


def reduce_sum(values: np.ndarray, axis: int, keepdims: bool = False) -> np.ndarray:
    return values.sum(axis, values.dtype, keepdims=keepdims)


def cumsum(values: np.ndarray, axis: int = 0) -> np.ndarray:
    return values.cumsum(axis, values.dtype)


def argmax(values: np.ndarray) -> np.ndarray:
    """Returns the index of the first maximum along the last axis."""
    return values.argmax(axis=-1).astype(np.int32)


def argsort(values: np.ndarray) -> np.ndarray:
    """Returns the indices of a stable ascending sort along the last axis."""
    return values.argsort(axis=-1, kind="stable").astype(np.int32)


def sort(values: np.ndarray) -> np.ndarray:
    return np.sort(values, axis=-1)


def nonzero(mask: np.ndarray) -> np.ndarray:
    """Returns the indices at which the vector `mask` is true."""
    return np.flatnonzero(mask).astype(np.int32)


def unique(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns `(distinct, inverse)` for the vector `values`, such that `distinct[inverse]` equals `values`.

    `distinct` has each value once, in an unspecified order.
    """
    distinct, inverse = np.unique(values, return_inverse=True)
    return distinct, inverse.astype(np.int32)


def log_softmax(logits: np.ndarray) -> np.ndarray:
    shifted = logits - logits.max(axis=-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))


def segment_sum(values: np.ndarray, segment_ids: np.ndarray, segment_count: int) -> np.ndarray:
    """Sums the entries of `values` that share a segment id. An empty segment gives zero."""
    result = np.zeros((segment_count, *values.shape[1:]), values.dtype)
    if values.ndim == 1:
        np.add.at(result, segment_ids, values)
        return result
    # `np.add.at` is slow on matrices. Copy each segment's first row, and then add one row per segment in each pass.
    segments, first = np.unique(segment_ids, return_index=True)
    result[segments] = values[first]
    remaining = np.delete(np.arange(len(segment_ids)), first)
    while len(remaining):
        segments, first = np.unique(segment_ids[remaining], return_index=True)
        result[segments] += values[remaining[first]]
        remaining = np.delete(remaining, first)
    return result


def segment_max(values: np.ndarray, segment_ids: np.ndarray, segment_count: int) -> np.ndarray:
    """Returns the maximum of each segment of a vector. An empty segment gives the lowest value of the dtype."""
    result = np.full(segment_count, _get_limits(values.dtype).min, values.dtype)
    np.maximum.at(result, segment_ids, values)
    return result


def segment_min(values: np.ndarray, segment_ids: np.ndarray, segment_count: int) -> np.ndarray:
    """Returns the minimum of each segment of a vector. An empty segment gives the highest value of the dtype."""
    result = np.full(segment_count, _get_limits(values.dtype).max, values.dtype)
    np.minimum.at(result, segment_ids, values)
    return result


def while_loop(condition: Callable[..., Any], body: Callable[..., tuple], state: tuple) -> tuple:
    """Replaces `state` with `body(*state)` while `condition(*state)` is true, and returns the final state.

    The arrays in `state` may change shape between iterations, but not rank.
    """
    while condition(*state):
        state = body(*state)
    return state


def _get_limits(dtype: np.dtype) -> Any:
    return np.finfo(dtype) if dtype.kind == "f" else np.iinfo(dtype)
