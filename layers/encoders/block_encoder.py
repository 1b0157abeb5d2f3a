from typing import Any

import keras
from keras import ops

from spanzoo.layers.base import Layer
from spanzoo.layers.encoders.block_stack import BlockStack
from spanzoo.layers.masking import Tensor, gather_paragraphs
from spanzoo.layers.matching.attention_pool import AttentionPool
from spanzoo.layers.matching.match_prior import MatchPrior
from spanzoo.layers.matching.word_match import WordMatch

# The factor for the projected word vectors. Without this factor, their norm would dominate the shape features.
_VECTOR_SCALE = 0.3


class BlockEncoder(Layer):
    """Encodes the paragraph and the question separately with one shared `BlockStack`.

    Both encodings have the shape (batch, words, 2h). Each paragraph is encoded once for all of its questions. Position
    features and paragraph match features are then added to each question word, and the question passes through a second
    `BlockStack`. The third output is a dict with the `matches`, `prior` and `query` fields of `Encoded`.

    Args:
        hidden_size: h. The output has 2h features.
        blocks: the blocks of the shared stack. See `BlockStack`.
        question_blocks: the blocks of the second stack, which encodes only the question.
        dropout: the dropout rate of the word vectors and of the blocks.

    Example:
        >>> from spanzoo.models import make_dummy_batch
        >>> paragraph, question, extra_fields = BlockEncoder(3)(make_dummy_batch(8))
        >>> tuple(paragraph.shape)
        (1, 2, 6)
    """

    def __init__(
        self,
        hidden_size: int,
        blocks: str = "convolution convolution",
        question_blocks: str = "attention",
        dropout: float = 0.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        size = 2 * hidden_size
        self.matcher = WordMatch(**self.part("matcher"))
        self.dropout = keras.layers.SpatialDropout1D(dropout, **self.part("dropout"))
        self.from_vector = keras.layers.Dense(size, **self.part("from_vector"))
        self.from_flags = keras.layers.Dense(size, use_bias=False, **self.part("from_flags"))
        self.stack = BlockStack(blocks, dropout, **self.part("stack"))
        self.from_question_features = keras.layers.Dense(size, **self.part("from_question_features"))
        self.question_stack = BlockStack(question_blocks, dropout, **self.part("question_stack"))
        self.prior = MatchPrior(**self.part("prior"))
        self.pool = AttentionPool(**self.part("pool"))

    def call(self, inputs: dict[str, Tensor], training: bool = False) -> tuple[Tensor, Tensor, dict[str, Any]]:
        def encode_text(name: str, sentences: Tensor) -> Tensor:
            vectors = self.dropout(inputs[name], training=training)
            words = _VECTOR_SCALE * self.from_vector(vectors) + self.from_flags(inputs[f"{name}_flags"])
            return self.stack(words, inputs[f"{name}_mask"], sentences, training=training)

        question_mask = inputs["question_mask"]
        matches = self.matcher(inputs)
        paragraph = encode_text("paragraph", inputs["paragraph_sentences"])
        question = encode_text("question", None)
        question += self.from_question_features(self._compute_question_features(question_mask, matches))
        question = self.question_stack(question, question_mask, training=training)
        extra_fields = {"matches": matches, "query": self.pool(question, question_mask), "prior": self.prior(matches)}
        return gather_paragraphs(paragraph, inputs), question, extra_fields

    def _compute_question_features(self, question_mask: Tensor, matches: dict[str, Tensor]) -> Tensor:
        """Returns three position and four match features per word, with the shape (batch, question words, 7)."""
        is_word = ops.cast(question_mask, "float32")
        words_before = ops.cumsum(is_word, axis=1) - 1
        words_after = ops.sum(is_word, axis=1, keepdims=True) - 1 - words_before
        position_features = [
            ops.cast(2 * ops.exp(-distance), self.compute_dtype)
            for distance in (words_before, words_before / 4, words_after / 3)
        ]
        best_matches = [ops.max(matches[name], axis=1) for name in ("exact", "prefix", "cosine")]
        rarity = 1 / (1 + ops.sum(matches["exact"], axis=1))
        return ops.stack([*position_features, *best_matches, rarity], axis=-1)
