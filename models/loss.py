from typing import Any

import keras
from keras import ops

from spanzoo.layers.masking import MASKED, Tensor

_GROUP_LABEL_COUNT = 3


@keras.saving.register_keras_serializable("spanzoo")
class PointerLoss(keras.losses.Loss):
    """The cross-entropy of the start position or of the end position. Keras sums the two losses.

    Labels are word positions, or −1 for no answer. Logits have the shape (batch, words). An iterative decoder's logits
    have the shape (batch, steps, words), and its loss is the sum over the steps that each example took.

    For knowledge distillation, labels have the shape (batch, 2, 1 + words), with the no-answer outcome before the
    words. `labels[:, 0]` is the one-hot answer. `labels[:, 1]` is the teacher's probabilities, or zeros if the teacher
    has no label. With a teacher, the loss is the mean of the cross-entropy and of temperature² × KL(teacher ‖ student),
    as in Hinton, Vinyals and Dean.

    A group is a run of consecutive batch rows that belong to one question. For groups, labels have the
    shape (batch, 3, 1 + words). `labels[:, 0]` marks the correct outcomes, `labels[:, 1]` is the teacher's
    probabilities, and `labels[:, 2]` is the softmax mask. The mask includes the no-answer outcome only in a group's
    first row.

    One softmax spans all rows of a group, and the loss is −log of the total probability of the correct outcomes (Clark
    and Gardner's shared normalization). The loss is returned in the group's first row. Only a single-row group may have
    teacher probabilities.

    Args:
        supports_no_answer: whether the softmax includes a no-answer outcome, whose logit is always zero. The fixed
            no-answer logit also makes the logits of different windows comparable.
        temperature: the softmax temperature of the distillation loss, for both the teacher and the student.
    """

    def __init__(self, supports_no_answer: bool = True, temperature: float = 1.0, **kwargs: Any) -> None:
        super().__init__(**{"name": "pointer", "dtype": "float32", **kwargs})
        self.supports_no_answer = supports_no_answer
        self.temperature = temperature

    def call(self, labels: Tensor, logits: Tensor) -> Tensor:
        step_logits = logits if len(logits.shape) == 3 else logits[:, None]  # (batch, steps, words)
        no_answer_logit = 0.0 if self.supports_no_answer else MASKED
        outcome_logits = ops.pad(step_logits, ((0, 0), (0, 0), (1, 0)), constant_values=no_answer_logit)
        # After an example's decoder stops, its logits repeat. The repeated steps are excluded from the loss.
        is_active_step = ops.any(ops.not_equal(step_logits[:, 1:], step_logits[:, :-1]), axis=-1)
        if len(labels.shape) == 3 and labels.shape[1] == _GROUP_LABEL_COUNT:
            step_losses, is_active_step = self._compute_group_losses(labels, outcome_logits, is_active_step)
        elif len(labels.shape) == 3:
            answer_losses = _compute_kl_divergence(labels[:, :1], outcome_logits)
            step_losses = self._add_teacher_loss(answer_losses, labels[:, 1:], outcome_logits)
        else:
            outcome_indices = ops.reshape(ops.cast(labels, "int32"), (-1, 1, 1)) + 1
            one_hot_labels = ops.cast(ops.equal(outcome_indices, ops.arange(ops.shape(outcome_logits)[2])), "float32")
            step_losses = _compute_kl_divergence(one_hot_labels, outcome_logits)
        return step_losses[:, 0] + ops.sum(ops.where(is_active_step, step_losses[:, 1:], 0.0), axis=1)

    def _compute_group_losses(self, labels: Tensor, logits: Tensor, is_active_step: Tensor) -> tuple[Tensor, Tensor]:
        """Returns the group loss for each row and step, and a per-group version of `is_active_step`.

        A step is active for every row of a group if `is_active_step` is true for any row of the group.
        """
        answer_mask, teacher, outcome_mask = ops.split(labels, _GROUP_LABEL_COUNT, axis=1)
        is_first_row = outcome_mask[:, 0, 0]
        group_ids = ops.cumsum(is_first_row)
        same_group = ops.equal(group_ids[:, None], group_ids)[..., None]  # (batch, batch, 1)

        def compute_group_logsumexp(mask: Tensor) -> Tensor:
            row_values = ops.logsumexp(ops.where(mask > 0, logits, MASKED), axis=-1)  # (batch, steps)
            return ops.logsumexp(ops.where(same_group, row_values[None], MASKED), axis=1)

        answer_losses = compute_group_logsumexp(outcome_mask) - compute_group_logsumexp(answer_mask)
        losses = self._add_teacher_loss(answer_losses, teacher, logits)
        # A group with no correct outcome gets zero loss. Such groups occur when the excerpts omit the answer.
        has_answer = ops.any(same_group & ops.any(answer_mask > 0, axis=-1)[None], axis=1)
        is_counted = has_answer & (is_first_row[:, None] > 0)
        return ops.where(is_counted, losses, 0.0), ops.any(same_group & is_active_step[None], axis=1)

    def _add_teacher_loss(self, answer_losses: Tensor, teacher: Tensor, logits: Tensor) -> Tensor:
        teacher_weight = ops.sum(teacher, axis=-1) / 2  # 0.5, or 0 if the teacher has no label
        teacher_loss = self.temperature**2 * _compute_kl_divergence(teacher, logits / self.temperature)
        return (1 - teacher_weight) * answer_losses + teacher_weight * teacher_loss

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "supports_no_answer": self.supports_no_answer, "temperature": self.temperature}


def _compute_kl_divergence(target: Tensor, logits: Tensor) -> Tensor:
    """Returns KL(`target` ‖ softmax(`logits`)), which equals the cross-entropy if `target` is one-hot."""
    return ops.sum(target * (ops.log(ops.maximum(target, 1e-30)) - ops.log_softmax(logits)), axis=-1)
