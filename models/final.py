from typing import Any

from spanzoo.layers.base import Layer
from spanzoo.layers.masking import Tensor
from spanzoo.models.base import SpanModel


class Final(SpanModel):
    """A coattention model (Burkle's final model; Tepanyan's models 2 and 3; the Dynamic Coattention Network).

    Args:
        encoder: a layer that returns the encoded paragraph D and question Q. It is a `RecurrentEncoder`, or a
            `BlockEncoder` in the `tuned` recipe.
        coattention: a `Coattention` layer, which returns the coattention context C^D.
        fusion: a layer that combines D and C^D into the decoder's input U. It is a `RecurrentFusion`, or a
            `BlockFusion` in the `tuned` recipe.
        decoder: an `AnswerPointer`, a `LinearDecoder` or a `DynamicDecoder`.
    """

    def __init__(self, encoder: Layer, coattention: Layer, fusion: Layer, decoder: Layer, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        # Do not reorder these arguments: a checkpoint stores the variables in this order.
        self.adopt(encoder=encoder, fusion=fusion, coattention=coattention, decoder=decoder)

    def call(self, inputs: dict[str, Tensor], training: bool = False) -> tuple[Tensor, Tensor]:
        encoded = self.encode(inputs, training)  # paragraph and question, (batch, words, 2h) each, and their masks
        context = self.coattention(
            encoded.paragraph, encoded.question, encoded.paragraph_mask, encoded.question_mask, encoded.prior
        )
        fused = self.fusion(encoded, context, training=training)  # (batch, words, 2h)
        return self.decode(fused, encoded)  # start and end logits, (batch, words)
