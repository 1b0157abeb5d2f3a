from typing import Any

from spanzoo.layers.base import Layer
from spanzoo.layers.masking import Tensor, join
from spanzoo.models.base import SpanModel


class Baseline(SpanModel):
    """A model without attention (Burkle eqs. 1–10; Tepanyan model 1).

    The final state of the question's LSTM is the initial state of the paragraph's LSTM.

    Args:
        encoder: a layer that returns the word vectors, such as a `VectorEncoder`.
        question_lstm, paragraph_lstm: `Recurrent` layers of equal size, with `return_state=True`.
        decoder: a layer that returns the start and end logits. Its `query` is the final hidden state of
            `paragraph_lstm`.
    """

    def __init__(
        self, encoder: Layer, question_lstm: Layer, paragraph_lstm: Layer, decoder: Layer, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.adopt(encoder=encoder, question_lstm=question_lstm, paragraph_lstm=paragraph_lstm, decoder=decoder)

    def call(self, inputs: dict[str, Tensor], training: bool = False) -> tuple[Tensor, Tensor]:
        encoded = self.encode(inputs, training)
        _, question_state = self.question_lstm(encoded.question, encoded.question_mask)
        paragraph = join(encoded.paragraph, encoded.features)
        paragraph, (final_hidden, *_) = self.paragraph_lstm(paragraph, encoded.paragraph_mask, question_state)
        return self.decode(paragraph, encoded._replace(query=final_hidden))  # start and end logits, (batch, words)
