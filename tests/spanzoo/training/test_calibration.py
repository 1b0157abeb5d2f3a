import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spanzoo import DecodingConfig, Example, Span
from spanzoo.inference.calibration import compute_probabilities
from spanzoo.inference.predictions import SpanPredictions
from spanzoo.training.validation.calibration import (
    fit_calibration,
    fit_logistic_regression,
    generate_calibration_queries,
)


def test_logistic_regression_recovers_coefficients_from_distant_prior():
    generator = np.random.default_rng(0)
    expected = [0.5, 0.7, -0.3]
    features = np.column_stack([np.ones(20_000), generator.normal(0, 3, (20_000, 2))])
    labels = generator.random(20_000) < 1 / (1 + np.exp(-features @ expected))
    assert fit_logistic_regression(features, labels, prior=np.array([0, 5.0, 5])) == pytest.approx(expected, abs=0.05)


def test_calibrated_scores_track_accuracy(reader, sample):
    predictions = reader.predict_spans([(example.question, [example.context]) for example in sample])

    def compute_mean_score(calibration):
        return compute_probabilities(predictions, calibration).correct.mean()

    mislabeled_examples = [dataclasses.replace(example, answers=(Span("nowhere", 0),)) for example in sample]
    assert compute_mean_score(fit_calibration(reader, mislabeled_examples)) < 0.1
    assert compute_mean_score(fit_calibration(reader, sample)) > 0.6


def test_context_with_same_question_is_never_a_distractor():
    invoices = [Example(str(n), "What is the total?", f"The total is {n}.", (Span(str(n), 13),)) for n in range(40)]
    for query in generate_calibration_queries(invoices):
        assert query.texts in ([], [query.example.context])


@given(st.lists(st.floats(-1e30, 1), min_size=2, max_size=2), st.floats(-1e30, 0), st.integers(0, 10**6))
def test_calibrated_probabilities_are_valid_and_preserve_span_order(log_scores, no_answer_log_score, window_count):
    config = DecodingConfig(
        calibration=[[0.5, 0.8, -0.1, -0.2, -0.3, 0.4, -0.1, 0.1], [-1, 0, 0.5, 0.1, 0.2, -1, 0.1, 0.2]]
    )
    predictions = SpanPredictions(
        np.sort([log_scores]), *[None] * 5, np.array([no_answer_log_score]), np.array([window_count]), None, None
    )
    [span_probabilities], no_answer_probabilities = compute_probabilities(predictions, config.calibration)
    assert 0 <= span_probabilities[0] <= span_probabilities[1] <= 1
    assert (no_answer_probabilities >= 0).all()
    assert (no_answer_probabilities <= 1).all()
