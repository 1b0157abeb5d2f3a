from spanzoo.layers.encoders.word_input import WordInput
from spanzoo.layers.masking import Tensor, gather_paragraphs


class VectorEncoder(WordInput):
    """Returns the word vectors as P and Q, for a model whose paragraph LSTM depends on the question.

    Unlike `WordInput`, this layer returns one paragraph row per question.

    Example:
        >>> from spanzoo.models import make_dummy_batch
        >>> paragraph, question = VectorEncoder(flags=False)(make_dummy_batch(3))
        >>> tuple(paragraph.shape)
        (1, 2, 3)
    """

    def call(self, inputs: dict[str, Tensor], training: bool = False) -> tuple[Tensor, Tensor]:
        paragraph, question = super().call(inputs, training)
        return gather_paragraphs(paragraph, inputs), question
