"""Converts a model's log-scores to the probability that an answer is correct, and filters answers by probability."""

from collections.abc import Callable
from typing import NamedTuple

from spanzoo.data.arrays import Array, get_namespace
from spanzoo.inference.predictions import SpanPredictions


class Probabilities(NamedTuple):
    """The estimated probabilities for a list of questions.

    Attributes:
        correct: The probability that each span is correct, with the shape (questions, top_k).
        no_answer: The probability that the texts have no answer. Only the first column is used.
    """

    correct: Array
    no_answer: Array


def compute_probabilities(predictions: SpanPredictions, calibration: list[list[float]] | None) -> Probabilities:
    """Returns the probabilities of `predictions`, calibrated with a `DecodingConfig.calibration`.

    If `calibration` is None, returns the model's uncalibrated probabilities.
    """
    xp = get_namespace(predictions.log_scores)
    no_answer_log_scores = predictions.no_answer_log_scores[:, None]
    if calibration is None:
        return Probabilities(xp.exp(xp.minimum(predictions.log_scores, 0.0)), xp.exp(no_answer_log_scores))

    features = compute_calibration_features(
        predictions.log_scores, no_answer_log_scores, predictions.window_counts[:, None]
    )

    def apply_logistic_regression(weights: list[float]) -> Array:
        logits = sum(weight * feature for weight, feature in zip(weights, features, strict=True))
        return 1 / (1 + xp.exp(-logits))

    return Probabilities(*map(apply_logistic_regression, calibration))


def score_predictions(
    predictions: SpanPredictions,
    calibration: list[list[float]] | None,
    allow_no_answer: Array,
    min_score: Array,
    recalibrate: Callable[[Probabilities], Probabilities] = lambda probabilities: probabilities,
) -> tuple[Array, Array]:
    """Returns each span's score, and a mask of the spans to return as answers.

    `allow_no_answer` and `min_score` affect only the mask. `recalibrate` adjusts the calibrated probabilities for
    inputs that `calibration` was not fitted on, such as passages retrieved from an index.
    """
    scores = recalibrate(compute_probabilities(predictions, calibration)).correct
    verified = recalibrate(compute_probabilities(predictions.get_verified(), calibration))
    abstains = allow_no_answer & (verified.no_answer > verified.correct)
    return scores, (predictions.ends > predictions.starts) & (scores >= min_score) & ~abstains


def compute_calibration_features(log_scores: Array, no_answer_log_scores: Array, window_counts: Array) -> list[Array]:
    """Returns the input features of the logistic regressions for `Probabilities.correct` and `.no_answer`.

    The spans of one question differ only in `span_log_odds`, so calibration preserves their ranking.
    """
    xp = get_namespace(log_scores)

    def compute_log_odds(log_probabilities: Array, minimum: float) -> Array:
        clipped = xp.minimum(xp.maximum(log_probabilities, minimum), -1e-4)
        return clipped - xp.log(1 - xp.exp(clipped))

    log_window_counts = xp.log(xp.maximum(window_counts, 1.0))
    constant = xp.ones_like(log_window_counts)
    span_log_odds = compute_log_odds(log_scores, -40.0)
    no_answer_log_odds = compute_log_odds(no_answer_log_scores, -12.0)
    # Questions with several windows get separate regression weights. The adversarial unanswerable questions in the
    # calibration data have one window each, so they don't represent multi-window inputs.
    has_several_windows = xp.minimum(2 * log_window_counts, 1.0)
    return [
        constant,
        span_log_odds,
        no_answer_log_odds,
        log_window_counts,
        xp.maximum(no_answer_log_odds, -3.0),
        has_several_windows,
        has_several_windows * span_log_odds,
        has_several_windows * no_answer_log_odds,
    ]
