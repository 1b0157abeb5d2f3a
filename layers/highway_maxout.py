import functools
from typing import Any

import keras
from keras import ops

from spanzoo.layers.base import Layer
from spanzoo.layers.masking import Tensor, masked_logits


class HighwayMaxout(Layer):
    """The Highway Maxout Network, which scores each word u_t given the decoder's `state` [h; u_s; u_e] (Xiong et al.).

        r = tanh(W_D state),  m1 = maxout(W1 [u_t; r]),  m2 = maxout(W2 m1),  score = maxout(W3 [m1; m2])

    Args:
        hidden_size: the size of r, m1 and m2.
        pool_size: the number of linear functions that each maxout takes the maximum of.

    Example:
        >>> tuple(HighwayMaxout(4)(ops.ones((2, 5, 8)), ops.ones((2, 20)), ops.ones((2, 5), "bool")).shape)
        (2, 5)
    """

    def __init__(self, hidden_size: int, pool_size: int = 4, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.pool_size = pool_size
        maxout_input_size = hidden_size * pool_size
        self.summary = keras.layers.Dense(hidden_size, "tanh", use_bias=False, **self.part("summary"))
        self.maxout1_from_word = keras.layers.Dense(maxout_input_size, use_bias=False, **self.part("maxout1_from_word"))
        self.maxout1_from_summary = keras.layers.Dense(maxout_input_size, **self.part("maxout1_from_summary"))
        self.maxout2 = keras.layers.Dense(maxout_input_size, **self.part("maxout2"))
        self.maxout3 = keras.layers.Dense(pool_size, **self.part("maxout3"))

    def build(self, paragraph_shape: tuple[int, ...]) -> None:
        self.maxout1_from_word.build(paragraph_shape)

    def project_words(self, paragraph: Tensor) -> Tensor:
        """Returns the term of W1 [u_t; r] that depends on u_t.

        This term is independent of `state`, so a decoder can compute it once for all steps.
        """
        return self.maxout1_from_word(paragraph)

    def call(self, paragraph: Tensor, state: Tensor, paragraph_mask: Tensor, word_terms: Tensor = None) -> Tensor:
        if word_terms is None:
            word_terms = self.project_words(paragraph)
        m1 = self._apply_maxout(word_terms + self.maxout1_from_summary(self.summary(state))[:, None])
        m2 = self._apply_maxout(self.maxout2(m1))
        scores = self._apply_maxout(self.maxout3(ops.concatenate([m1, m2], axis=-1)))
        return masked_logits(scores[..., 0], paragraph_mask)

    def _apply_maxout(self, values: Tensor) -> Tensor:
        # Computes max(a, b) as a + relu(b − a). On a CPU, this form's gradient is much faster than that of `ops.max`.
        return functools.reduce(lambda a, b: a + ops.relu(b - a), ops.split(values, self.pool_size, axis=-1))
