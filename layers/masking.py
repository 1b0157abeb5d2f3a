"""Operations on padded batches. A mask is boolean: true at words, and false at padding."""

from typing import Any

import keras
from keras import ops

Tensor = Any  # a tensor of the active Keras backend

# The logit for padding positions. The value gives a softmax probability of exactly zero, and is finite in float16.
MASKED = -1e4


def masked_softmax(scores: Tensor, mask: Tensor, axis: int = -1) -> Tensor:
    """Returns a softmax that is zero at padding. `mask` must broadcast to the shape of `scores`."""
    return ops.softmax(scores + (1 - ops.cast(mask, scores.dtype)) * MASKED, axis=axis)


def masked_logits(logits: Tensor, mask: Tensor) -> Tensor:
    """Casts `logits` to float32 and sets padding positions to `MASKED`.

    Every decoder returns logits in this form, under any dtype policy.
    """
    return ops.where(mask, ops.cast(logits, "float32"), MASKED)


def zero_padding(words: Tensor, mask: Tensor) -> Tensor:
    """Returns `words` with zeros at padding positions. `words` has the shape (batch, words, size)."""
    return words * ops.cast(mask, words.dtype)[..., None]


def weighted_sum(weights: Tensor, words: Tensor) -> Tensor:
    """Returns the sum of `words` weighted by `weights`, with the shape (batch, size).

    `weights` has the shape (batch, words), and `words` has the shape (batch, words, size).
    """
    return ops.matmul(ops.cast(weights, words.dtype)[:, None], words)[:, 0]


def join(*tensors: Tensor) -> Tensor:
    """Concatenates `tensors` along the last axis, and skips any that is None."""
    return ops.concatenate([tensor for tensor in tensors if tensor is not None], axis=-1)


def gather_paragraphs(paragraphs: Tensor, inputs: dict[str, Tensor]) -> Tensor:
    """Returns the row of `paragraphs` for each question in the batch `inputs`."""
    return ops.take(paragraphs, ops.cast(inputs["paragraph_index"], "int32"), axis=0)


def normalize_rms(words: Tensor) -> Tensor:
    """Scales each word's vector to a root mean square of one."""
    is_float16 = keras.backend.standardize_dtype(words.dtype) == "float16"
    values = ops.cast(words, "float32") if is_float16 else words  # in float16, the square of 256 overflows
    inverse_rms = ops.rsqrt(ops.mean(ops.square(values), axis=-1, keepdims=True) + 1e-4)
    return words * ops.cast(inverse_rms, words.dtype)


def compute_relative_positions(words: Tensor) -> Tensor:
    """Returns a float32 matrix with the shape (words, words), in which element (i, j) is i − j.

    An element is positive if word j precedes word i.
    """
    positions = ops.arange(ops.shape(words)[1], dtype="float32")
    return positions[:, None] - positions


def compare_pairwise(first: Tensor, second: Tensor) -> Tensor:
    """Returns whether each element of `first` equals each element of `second`.

    `first` has the shape (batch, m), and `second` has the shape (batch, n). The result has the shape (batch, m, n).
    """
    return ops.equal(first[:, :, None], second[:, None])
