from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import keras
from keras import ops

from spanzoo.layers.base import Layer
from spanzoo.layers.masking import Tensor, masked_softmax
from spanzoo.layers.sentinel import Sentinel


class Coattention(Layer):
    """Attention in both directions between the paragraph D and the question Q (Xiong et al.).

        L = D Qᵀ                                                   the affinity matrix
        A^Q = softmax of L over the paragraph,  C^Q = A^Qᵀ D       a paragraph summary per question word
        A^D = softmax of L over the question,   C^D = A^D [Q; C^Q]

    The output is C^D, with the shape (batch, words, 2 × size). If `prior` is passed, it is added to L.

    Args:
        sentinels: whether to prepend a `Sentinel` to D and another to Q.
        project_question: whether to replace Q with tanh(Q W + b) first.
        scaled: whether to divide L by the square root of `size`, the last dimension of D and Q.

    Example:
        >>> paragraph, question = ops.ones((2, 5, 8)), ops.ones((2, 3, 8))
        >>> masks = ops.ones((2, 5), "bool"), ops.ones((2, 3), "bool")
        >>> tuple(Coattention()(paragraph, question, *masks).shape)
        (2, 5, 16)
    """

    def __init__(
        self, sentinels: bool = True, project_question: bool = False, scaled: bool = False, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.sentinels = sentinels
        self.project_question = project_question
        self.scaled = scaled
        self._attention_hook: Callable[[Tensor], None] | None = None
        if sentinels:
            self.paragraph_sentinel = Sentinel(**self.part("paragraph_sentinel"))
            self.question_sentinel = Sentinel(**self.part("question_sentinel"))

    def build(self, question_shape: tuple[int, ...]) -> None:
        if self.project_question:
            self.projection = keras.layers.Dense(question_shape[-1], "tanh", **self.part("projection"))

    def call(
        self,
        paragraph: Tensor,
        question: Tensor,
        paragraph_mask: Tensor,
        question_mask: Tensor,
        prior: Tensor = None,
    ) -> Tensor:
        sentinel_count = int(self.sentinels)
        if self.project_question:
            question = self.projection(question)
        if self.sentinels:
            paragraph, paragraph_mask = self.paragraph_sentinel(paragraph, paragraph_mask)
            question, question_mask = self.question_sentinel(question, question_mask)

        keys = question * question.shape[-1] ** -0.5 if self.scaled else question
        affinity = ops.matmul(paragraph, ops.swapaxes(keys, 1, 2))  # (batch, words, question words)
        if prior is not None:
            affinity += ops.pad(prior, ((0, 0), (sentinel_count, 0), (sentinel_count, 0)))
        paragraph_attention = masked_softmax(ops.swapaxes(affinity, 1, 2), paragraph_mask[:, None])  # A^Q
        question_attention = masked_softmax(affinity[:, sentinel_count:], question_mask[:, None])  # A^D
        paragraph_summaries = ops.matmul(paragraph_attention, paragraph)  # C^Q, (batch, question words, size)
        if self._attention_hook:
            self._attention_hook(question_attention[..., sentinel_count:])
        return ops.matmul(question_attention, ops.concatenate([question, paragraph_summaries], axis=-1))

    @contextmanager
    def recording(self) -> Iterator[list[Tensor]]:
        """Yields a list that receives A^D from each call.

        Each entry omits the sentinel, and has the shape (batch, words, question words).
        """
        attention_weights: list[Tensor] = []
        self._attention_hook = attention_weights.append
        try:
            yield attention_weights
        finally:
            self._attention_hook = None
