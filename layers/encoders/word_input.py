from typing import Any

import keras

from spanzoo.layers.base import Layer
from spanzoo.layers.masking import Tensor, join


class WordInput(Layer):
    """Returns the frozen word vectors of a batch's paragraphs and questions, after dropout.

    Args:
        dropout: the dropout rate.
        flags: whether to append each word's shape flags, such as "capitalized" and "digits only".
        spatial_dropout: whether all words of a sequence share one dropout mask.

    Example:
        >>> from spanzoo.models import make_dummy_batch
        >>> paragraph, question = WordInput(0.1)(make_dummy_batch(3))
        >>> tuple(paragraph.shape)
        (1, 2, 11)
    """

    def __init__(self, dropout: float = 0.0, flags: bool = True, spatial_dropout: bool = True, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.flags = flags
        dropout_class = keras.layers.SpatialDropout1D if spatial_dropout else keras.layers.Dropout
        self.dropout = dropout_class(dropout, **self.part("dropout"))

    def call(self, inputs: dict[str, Tensor], training: bool = False) -> tuple[Tensor, Tensor]:
        def get_features(name: str) -> Tensor:
            vectors = self.dropout(inputs[name], training=training)
            return join(vectors, inputs[f"{name}_flags"]) if self.flags else vectors

        return get_features("paragraph"), get_features("question")
