from typing import Any

from spanzoo.layers.base import Layer
from spanzoo.layers.encoders.recurrent import Recurrent
from spanzoo.layers.encoders.word_input import WordInput
from spanzoo.layers.masking import Tensor, gather_paragraphs


class RecurrentEncoder(Layer):
    """Encodes the paragraph and the question separately with LSTMs.

    Both encodings have the shape (batch, words, size). Each paragraph is encoded once for all of its questions.

    Args:
        hidden_size: h, the size of each direction.
        bidirectional: whether the LSTMs run in both directions.
        shared: whether the paragraph and the question use the same LSTM.
        dropout, flags, spatial_dropout: see `WordInput`.

    Example:
        >>> from spanzoo.models import make_dummy_batch
        >>> paragraph, question = RecurrentEncoder(4)(make_dummy_batch(8))
        >>> tuple(paragraph.shape)
        (1, 2, 8)
    """

    def __init__(
        self,
        hidden_size: int,
        bidirectional: bool = True,
        shared: bool = False,
        dropout: float = 0.0,
        flags: bool = True,
        spatial_dropout: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.words = WordInput(dropout, flags, spatial_dropout, **self.part("words"))
        names = ["shared"] if shared else ["paragraph", "question"]
        self.rnns = [Recurrent(hidden_size, bidirectional, **self.part(name)) for name in names]

    def call(self, inputs: dict[str, Tensor], training: bool = False) -> tuple[Tensor, Tensor]:
        paragraph, question = self.words(inputs, training=training)
        paragraph_rnn, question_rnn = self.rnns[0], self.rnns[-1]  # the same layer if `shared` is true
        paragraph = paragraph_rnn(paragraph, inputs["paragraph_mask"])
        question = question_rnn(question, inputs["question_mask"])
        return gather_paragraphs(paragraph, inputs), question
