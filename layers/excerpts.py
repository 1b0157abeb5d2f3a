"""The subword inputs of a batch, which may cover only an excerpt of each paragraph."""

from keras import ops

from spanzoo.layers.masking import Tensor

ROLES = PADDING, CLS, QUESTION, SEP, PARAGRAPH, FINAL_SEP = range(6)  # the values of a batch's `piece_roles`


def compute_excerpt_mask(inputs: dict[str, Tensor]) -> Tensor:
    """Returns a mask with the shape (batch, words), true at each paragraph word with a subword token in `inputs`."""
    positions = ops.arange(ops.shape(inputs["paragraph_mask"])[1], dtype="int32")
    return ops.any(ops.equal(positions[:, None], ops.cast(inputs["piece_words"], "int32")[:, None]), axis=-1)
