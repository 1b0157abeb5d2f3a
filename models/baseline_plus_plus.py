from typing import Any

from spanzoo.layers.base import Layer
from spanzoo.layers.masking import Tensor
from spanzoo.models.base import SpanModel


class BaselinePlusPlus(SpanModel):
    """A model in which each paragraph word attends to the question (Burkle eqs. 11–18).

    Args:
        encoder: a layer that returns the encoded paragraph P and question Q, such as a `RecurrentEncoder`.
        mix: a layer that combines P and Q into H_r, such as an `AttentionMix`.
        decoder: a layer that returns the start and end logits. Burkle uses a `RecurrentDecoder`.
    """

    def __init__(self, encoder: Layer, mix: Layer, decoder: Layer, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.adopt(encoder=encoder, mix=mix, decoder=decoder)

    def call(self, inputs: dict[str, Tensor], training: bool = False) -> tuple[Tensor, Tensor]:
        encoded = self.encode(inputs, training)  # paragraph and question, (batch, words, 2h) each, and their masks
        mixed = self.mix(encoded)  # (batch, words, 2h)
        return self.decode(mixed, encoded)  # start and end logits, (batch, words)
