from keras import ops

from spanzoo.layers.base import Layer
from spanzoo.layers.masking import Tensor


class Sentinel(Layer):
    """Prepends a trained vector to a sequence, which attention can select instead of any word (Xiong et al.).

    The paper appends the vector. Prepending is equivalent, and keeps the padding on the right.

    Example:
        >>> words, mask = Sentinel()(ops.ones((2, 5, 8)), ops.ones((2, 5), "bool"))
        >>> tuple(words.shape), tuple(mask.shape)
        ((2, 6, 8), (2, 6))
    """

    def build(self, words_shape: tuple[int, ...]) -> None:
        self.vector = self.add_weight(name="vector", shape=(1, 1, words_shape[-1]), initializer="random_normal")

    def call(self, words: Tensor, words_mask: Tensor) -> tuple[Tensor, Tensor]:
        sentinel = ops.zeros_like(words[:, :1]) + self.vector
        sentinel_mask = ops.ones_like(words_mask[:, :1])
        return ops.concatenate([sentinel, words], axis=1), ops.concatenate([sentinel_mask, words_mask], axis=1)
