"""The TensorFlow tensor specs of a batch, and the padding for the current device."""

from collections.abc import Collection

import tensorflow as tf

from spanzoo.data.text.batches import Padding
from spanzoo.data.text.word_features import FLAG_NAMES


def has_gpu() -> bool:
    return bool(tf.config.get_visible_devices("GPU"))


def get_device_padding() -> Padding:
    return Padding.GPU if has_gpu() else Padding.CPU


def get_batch_signature(keys: Collection[str], vector_size: int) -> dict[str, tf.TensorSpec]:
    """Returns a named `TensorSpec` for each of `keys`, with a dynamic batch size and length."""
    signature = {
        "paragraph_sentences": ([None, None], tf.int32),
        "paragraph_index": ([None], tf.int32),
        "pieces": ([None, None, vector_size], tf.float32),
        "piece_roles": ([None, None], tf.int32),
        "piece_words": ([None, None], tf.int32),
    }
    for name in ("paragraph", "question"):
        signature[name] = ([None, None, vector_size], tf.float32)
        signature[f"{name}_mask"] = ([None, None], tf.bool)
        signature[f"{name}_flags"] = ([None, None, len(FLAG_NAMES)], tf.float32)
        signature[f"{name}_keys"] = ([None, None, 2], tf.int32)
    return {key: tf.TensorSpec(shape, dtype, key) for key, (shape, dtype) in signature.items() if key in keys}
