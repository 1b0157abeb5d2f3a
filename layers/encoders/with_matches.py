from typing import Any

from spanzoo.layers.base import Layer
from spanzoo.layers.masking import Tensor
from spanzoo.layers.matching.word_match import WordMatch


class WithMatches(Layer):
    """Adds the output of `WordMatch` to an encoder's outputs.

    Args:
        base_encoder: a layer that takes a batch, and returns P and Q.

    Example:
        >>> from spanzoo.layers import RecurrentEncoder
        >>> from spanzoo.models import make_dummy_batch
        >>> paragraph, question, extra_fields = WithMatches(RecurrentEncoder(4))(make_dummy_batch(8))
        >>> tuple(extra_fields["matches"]["features"].shape)
        (1, 2, 5)
    """

    def __init__(self, base_encoder: Layer, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.adopt(base_encoder=base_encoder)
        self.matcher = WordMatch(**self.part("matcher"))

    def call(self, inputs: dict[str, Tensor], training: bool = False) -> tuple[Tensor, Tensor, dict[str, Any]]:
        paragraph, question = self.base_encoder(inputs, training=training)
        return paragraph, question, {"matches": self.matcher(inputs)}
