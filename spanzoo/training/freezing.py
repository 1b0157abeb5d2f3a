"""Implements `--frozen_blocks`, which excludes a transformer's lower layers from training."""

import keras

from spanzoo.data.errors import InputError
from spanzoo.layers import CheckpointEncoder, TransformerEncoder


def freeze_lower_blocks(model: keras.Model, block_count: int) -> None:
    """Freezes the embeddings and the first `block_count` blocks of each transformer in `model`.

    The backward pass then stops at the first trainable block. Does nothing if `block_count` is 0.
    """
    if not block_count:
        return
    encoders = [layer for layer in model._flatten_layers() if isinstance(layer, TransformerEncoder | CheckpointEncoder)]
    if not encoders:
        raise InputError("--frozen_blocks applies only to a model with a transformer. Leave out --frozen_blocks.")
    for encoder in encoders:
        if block_count > len(encoder.blocks):
            raise InputError(
                f"--frozen_blocks must be at most {len(encoder.blocks)}, the transformer's depth. "
                f"Received: {block_count}"
            )
        trained_ids = {id(weight) for block in encoder.blocks[block_count:] for weight in block.weights}
        for weight in encoder.weights:
            weight.trainable = id(weight) in trained_ids
