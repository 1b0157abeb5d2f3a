import numpy as np
import pytest

from spanzoo.models import PointerLoss
from tests.equations import as_numpy, assert_close, softmax

LOGITS = np.array([[1.0, 2.0, -1e4], [0.5, -1.0, 3.0]], "float32")


def compute_losses(labels, logits, supports_no_answer):
    return as_numpy(PointerLoss(supports_no_answer, reduction=None)(np.array(labels), logits))


def test_loss_without_no_answer_is_cross_entropy_over_words():
    assert_close(compute_losses([1, 0], LOGITS, False), -np.log(softmax(LOGITS)[[0, 1], [1, 0]]))


def test_no_answer_outcome_has_zero_logit():
    assert_close(
        compute_losses([-1, 2], LOGITS, True),
        -np.log([softmax(np.array([0, 1, 2]))[0], softmax(np.array([0, 0.5, -1, 3]))[3]]),
    )


def test_step_losses_are_summed_until_example_stops():
    first, second = LOGITS
    steps = np.array([[first, second, second], [second, first, second]])
    first_loss, second_loss = compute_losses([0, 0], LOGITS, True)
    assert_close(compute_losses([0, 0], steps, True), [first_loss + second_loss, first_loss + 2 * second_loss])


def test_soft_label_loss_averages_cross_entropy_and_kl_divergence():
    answers = np.eye(4)[[2, 3]]
    teacher = np.array([[0.1, 0.6, 0.3, 0], [0, 0, 0, 0]])
    cross_entropy = compute_losses([1, 2], LOGITS, True)
    student = softmax(np.array([0, 1, 2]) / 2)
    divergence = (teacher[0, :3] * np.log(teacher[0, :3] / student)).sum()
    distilled = PointerLoss(temperature=2, reduction=None)(np.stack([answers, teacher], axis=1), LOGITS)
    assert_close(as_numpy(distilled), [cross_entropy[0] / 2 + 4 * divergence / 2, cross_entropy[1]])


def make_group_labels(answer_mask, outcome_mask, teacher=None):
    answer_mask = np.array(answer_mask, "float32")
    teacher = np.zeros_like(answer_mask) if teacher is None else teacher
    return np.stack([answer_mask, teacher, outcome_mask], axis=1).astype("float32")


def test_group_loss_sums_all_occurrences_under_one_softmax():
    logits = np.random.default_rng(0).normal(size=(5, 3)).astype("float32")
    # Rows 0 to 2 form a group with two occurrences of the answer. Rows 3 and 4 form a group without an answer.
    answer_mask = [[0, 0, 1, 0], [0, 0, 0, 0], [0, 0, 0, 1], [1, 0, 0, 0], [0, 0, 0, 0]]
    outcome_mask = np.array([[1, 0, 1, 1], [0, 1, 1, 0], [0, 1, 1, 1], [1, 1, 1, 1], [0, 0, 0, 1]])
    exponentials = np.exp(logits) * outcome_mask[:, 1:]
    first_loss = -np.log((exponentials[0, 1] + exponentials[2, 2]) / (1 + exponentials[:3].sum()))
    second_loss = np.log(1 + exponentials[3:].sum())
    losses = compute_losses(make_group_labels(answer_mask, outcome_mask), logits, True)
    assert_close(losses, [first_loss, 0, 0, second_loss, 0])


@pytest.mark.parametrize("logits", [LOGITS, np.stack([LOGITS, LOGITS[::-1], LOGITS[::-1]], axis=1)])
def test_groups_of_one_row_have_the_ordinary_loss(logits):
    answers = np.eye(4)[[2, 0]]
    teacher = np.array([[0.1, 0.6, 0.3, 0], [0, 0, 0, 0]])
    expected = compute_losses(np.stack([answers, teacher], axis=1), logits, True)
    assert_close(compute_losses(make_group_labels(answers, np.ones((2, 4)), teacher), logits, True), expected)


def test_group_step_loss_is_included_until_all_rows_stop():
    labels = make_group_labels([[0, 1, 0, 0], [0, 0, 0, 0]], [[1, 1, 1, 0], [0, 1, 1, 1]])
    second_step = LOGITS + np.array([[0], [1]], "float32")  # only the second row changes
    expected = compute_losses(labels, LOGITS, True) + compute_losses(labels, second_step, True)
    assert_close(compute_losses(labels, np.stack([LOGITS, second_step, second_step], axis=1), True), expected)


def test_group_without_a_correct_outcome_has_no_loss():
    labels = make_group_labels(np.zeros((2, 4)), [[1, 1, 1, 0], [0, 1, 1, 1]])
    assert_close(compute_losses(labels, LOGITS, True), [0, 0])
