from typing import Any

from keras import ops

from spanzoo.layers.excerpts import compute_excerpt_mask
from spanzoo.layers.masking import Tensor, masked_logits
from spanzoo.models.base import SpanModel


class Cascade(SpanModel):
    """A two-stage model. A fast first stage selects the relevant sentences, and a transformer reads only that excerpt.

        logit = first_stage_weight × first stage's logit + second_stage_weight × second stage's logit + bias

    `call` runs both stages on the whole input batch. A `Reader` instead runs the second stage only on excerpts of a few
    windows. `spanzoo/inference/cascade.py` selects the windows and excerpts according to `max_sequence_length`, `sure`,
    `max_second_stage_windows` and `min_probability_ratio`.

    Args:
        first_stage, second_stage: The models of the two stages. Both must use the same word vectors and support the
            no-answer outcome. Neither may have an iterative decoder.
        fill_logit: The value that replaces the second stage's logit for a word outside the excerpt.
        max_sequence_length: The number of subword tokens in an excerpt, including the question's.
        sure: The early exit's threshold. A question with a single window skips the second stage if the expected F1 of
            the first stage's answer is at least this value.
        max_second_stage_windows: The maximum number of windows per question that the second stage reads.
        min_probability_ratio: The threshold for the ratio of a window's best span probability to the question's best
            span probability. The second stage skips a window whose ratio is lower. Must be positive.
    """

    def __init__(
        self,
        first_stage: SpanModel,
        second_stage: SpanModel,
        max_sequence_length: int = 80,
        first_stage_weight: float = 0.35,
        second_stage_weight: float = 0.65,
        bias: float = 0.0,
        fill_logit: float = -6.0,
        sure: float = 0.9,
        max_second_stage_windows: int = 5,
        min_probability_ratio: float = 0.002,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.adopt(first_stage=first_stage, second_stage=second_stage)
        self.max_sequence_length = max_sequence_length
        self.first_stage_weight = first_stage_weight
        self.second_stage_weight = second_stage_weight
        self.bias = bias
        self.fill_logit = fill_logit
        self.sure = sure
        self.max_second_stage_windows = max_second_stage_windows
        self.min_probability_ratio = min_probability_ratio

    def call(self, inputs: dict[str, Tensor], training: bool = False) -> tuple[Tensor, ...]:
        first_stage_logits = self.first_stage(inputs, training=training)  # start and end, (batch, words) each
        second_stage_logits = self.second_stage(inputs, training=training)
        logit_pairs = zip(first_stage_logits, second_stage_logits, strict=True)
        if training:  # The loss is summed over axis 1, so each stage has its own loss term.
            return tuple(ops.stack(pair, axis=1) for pair in logit_pairs)
        return tuple(self._combine_logits(first, second, inputs) for first, second in logit_pairs)

    def _combine_logits(self, first: Tensor, second: Tensor, inputs: dict[str, Tensor]) -> Tensor:
        paragraph_mask, _ = self.masks(inputs)
        second = ops.where(compute_excerpt_mask(inputs), second, self.fill_logit)
        combined = self.first_stage_weight * first + self.second_stage_weight * second + self.bias
        return masked_logits(combined, paragraph_mask)
