"""The networks of Hugging Face checkpoints: a `CheckpointEncoder` with a span head or a ranking head."""

from typing import Any

import keras
from keras import ops

from spanzoo.layers import CheckpointEncoder, RankingHead
from spanzoo.layers.base import Layer
from spanzoo.layers.masking import Tensor, gather_paragraphs, masked_logits
from spanzoo.models.base import SpanModel

# The logit for a word that has no token in the window. This occurs if the word is inside a token that starts before the
# window.
_MISSING_TOKEN_LOGIT = -30.0
_SPLIT_TOKEN_PENALTY = 3.0  # The amount subtracted from a start or end logit if the word boundary is inside a token.


class CheckpointReader(SpanModel):
    """An encoder with a linear span head. A word's logit is the maximum of its tokens' logits.

    The checkpoint's no-answer logits are the logits of the sequence's first token. They are subtracted from every
    token's logits, so that the no-answer logits become zero.

    One token may cover several words, such as ")." or two Chinese characters. `piece_words` assigns the token to
    the first of these words. The first word gets the token's start logit, and the last word gets its end logit. The
    other start and end logits of these words are the token's logits minus `_SPLIT_TOKEN_PENALTY`.

    Args:
        encoder: a layer that returns the encoding of each token.
        model_type: the architecture's name in the checkpoint's config.json.
    """

    regime = "checkpoint"

    def __init__(self, encoder: CheckpointEncoder, model_type: str = "bert", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.adopt(encoder=encoder)
        self.model_type = model_type
        self.span_head = keras.layers.Dense(2, **self.part("span_head"))

    def compute_token_logits(self, inputs: dict[str, Tensor], training: bool = False) -> Tensor:
        """Returns the checkpoint's own start and end logits, with the shape (batch, tokens, 2)."""
        return ops.cast(self.span_head(self.encoder(inputs, training=training)), "float32")

    def call(self, inputs: dict[str, Tensor], training: bool = False) -> tuple[Tensor, Tensor]:
        logits = self.compute_token_logits(inputs, training)
        logits -= logits[:, :1]
        mask = gather_paragraphs(inputs["paragraph_mask"], inputs)
        token_words = ops.cast(inputs["piece_words"], "int32")[:, None]  # (batch, 1, tokens)
        words = ops.arange(ops.shape(mask)[1], dtype="int32")

        # `head_words[b, i]` is the highest word index up to i that has a token, or -1 if there is no such word.
        head_words = ops.max(ops.where(token_words <= words[:, None], token_words, -1), axis=-1)
        covers_word = ops.equal(token_words, ops.maximum(head_words, 0)[..., None])  # (batch, words, tokens)
        is_first = ops.equal(head_words, words)
        is_last = ops.pad(ops.cast(is_first | ~mask, "int32"), ((0, 0), (0, 1)), constant_values=1)[:, 1:] > 0

        def pool_logits(token_logits: Tensor, is_token_boundary: Tensor) -> Tensor:
            word_logits = ops.max(ops.where(covers_word, token_logits[:, None], _MISSING_TOKEN_LOGIT), axis=-1)
            return masked_logits(ops.where(is_token_boundary, word_logits, word_logits - _SPLIT_TOKEN_PENALTY), mask)

        return pool_logits(logits[..., 0], is_first), pool_logits(logits[..., 1], is_last)


class CheckpointRanker(Layer, keras.Model):
    """A cross-encoder: it takes a batch's `pieces` and `piece_roles`, and returns each row's relevance logit."""

    def __init__(self, encoder: CheckpointEncoder, ranking_head: RankingHead, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.adopt(encoder=encoder, ranking_head=ranking_head)

    def call(self, inputs: dict[str, Tensor], training: bool = False) -> Tensor:
        return self.ranking_head(self.encoder(inputs, training=training))
