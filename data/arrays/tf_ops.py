"""The array namespace in TensorFlow ops. `numpy_ops.py` documents each function."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

exp = tf.exp
log = tf.math.log
sqrt = tf.sqrt
maximum = tf.maximum
minimum = tf.minimum
where = tf.where
concatenate = tf.concat
reshape = tf.reshape
transpose = tf.transpose
tile = tf.tile
shape = tf.shape
size = tf.size
zeros_like = tf.zeros_like
ones_like = tf.ones_like
reduce_max = tf.reduce_max
reduce_any = tf.reduce_any
reduce_all = tf.reduce_all
reduce_sum = tf.reduce_sum
cast = tf.cast
arange = tf.range
zeros = tf.zeros
take = tf.gather
cumsum = tf.cumsum
sort = tf.sort
unique = tf.unique
log_softmax = tf.nn.log_softmax
segment_sum = tf.math.unsorted_segment_sum
segment_max = tf.math.unsorted_segment_max
segment_min = tf.math.unsorted_segment_min


def scatter(values: tf.Tensor, indices: tf.Tensor, updates: tf.Tensor) -> tf.Tensor:
    return tf.tensor_scatter_nd_update(values, indices[:, None], updates)


def pad(values: tf.Tensor, before: Any, after: Any, fill_value: Any = 0) -> tf.Tensor:
    paddings = [[0, 0]] * (values.shape.rank - 1) + [[before, after]]
    return tf.pad(values, paddings, constant_values=fill_value)


def get_shifted_windows(values: tf.Tensor, count: tf.Tensor, fill_value: Any) -> tf.Tensor:
    # Tiles each padded row, and reshapes the result to rows that are one element wider. The extra element shifts copy k
    # left by k positions. Tiling and reshaping is faster than a gather.
    length = tf.shape(values)[1]
    copies = tf.tile(pad(values, 0, count, fill_value), [1, count + 1])
    width = length + count + 1
    return tf.reshape(copies[:, : count * width], [-1, count, width])[:, :, :length]


def argmax(values: tf.Tensor) -> tf.Tensor:
    return tf.argmax(values, axis=-1, output_type=tf.int32)


def argsort(values: tf.Tensor) -> tf.Tensor:
    return tf.math.top_k(-values, tf.shape(values)[-1]).indices  # `top_k` is a stable sort


def nonzero(mask: tf.Tensor) -> tf.Tensor:
    return tf.cast(tf.where(mask)[:, 0], tf.int32)


def while_loop(condition: Callable[..., Any], body: Callable[..., tuple], state: tuple) -> tuple:
    shapes = tf.nest.map_structure(lambda tensor: tf.TensorShape([None] * tensor.shape.rank), state)
    return tuple(tf.while_loop(condition, body, state, shape_invariants=shapes))
