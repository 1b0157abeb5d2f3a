"""Calibrates a reader's scores, so that a score estimates the probability that the answer is correct.

Each validation question is paired with different sets of texts, so that calibration covers one text and many texts.
"""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from spanzoo.data.examples import Example
from spanzoo.evaluation.metrics import MIN_CORRECT_F1, is_chinese_or_japanese, score_prediction
from spanzoo.inference.calibration import compute_calibration_features
from spanzoo.inference.reader import Reader


class _Scenario(NamedTuple):
    """The configuration of a calibration query: the texts that a question is paired with."""

    includes_context: bool  # whether the question's own context is among the texts
    distractor_count: int  # the number of other texts
    example_fraction: float  # the fraction of the examples that the scenario uses


class CalibrationQuery(NamedTuple):
    example: Example
    texts: list[str]
    references: list[str]  # empty if `texts` contain no answer


_SCENARIOS = (
    _Scenario(includes_context=True, distractor_count=0, example_fraction=1.0),
    _Scenario(includes_context=True, distractor_count=4, example_fraction=0.25),
    _Scenario(includes_context=True, distractor_count=30, example_fraction=0.15),
    _Scenario(includes_context=False, distractor_count=1, example_fraction=0.1),
    _Scenario(includes_context=False, distractor_count=30, example_fraction=0.05),
)
TEXTS_PER_QUESTION = sum(
    (scenario.includes_context + scenario.distractor_count) * scenario.example_fraction for scenario in _SCENARIOS
)

# The coefficients that reproduce the model's own probabilities.
_IDENTITY_CALIBRATION = [[0, 1, 0, 0, 0, 0, 0, 0], [0, 0, 1, 0, 0, 0, 0, 0]]
# Indices into the result of `compute_calibration_features`. `_SPAN_FEATURE` is the span's log-odds.
# `_MULTI_WINDOW_SPAN_FEATURE` is an additional log-odds term for questions with several windows.
_SPAN_FEATURE = 1
_MULTI_WINDOW_SPAN_FEATURE = 6
_MIN_SPAN_COEFFICIENT = 0.05
_PRIOR_STRENGTH = 3.0
_ITERATIONS = 300


def fit_calibration(reader: Reader, examples: Sequence[Example]) -> list[list[float]]:
    """Fits and returns a `DecodingConfig.calibration` for `reader`.

    With few `examples`, the result stays close to the reader's current calibration.
    """
    queries = list(generate_calibration_queries(examples))
    predictions = reader.predict_spans(
        [(query.example.question, query.texts) for query in queries], progress=True, verify_exits=True
    ).get_verified()
    query_features = np.stack(
        compute_calibration_features(
            predictions.log_scores[:, 0], predictions.no_answer_log_scores, predictions.window_counts
        ),
        axis=1,
    )
    features = []
    is_correct = []
    is_unanswerable = []
    for index, query in enumerate(queries):
        start = int(predictions.starts[index, 0])
        end = int(predictions.ends[index, 0])
        if end > start:
            answer = query.texts[predictions.text_indices[index, 0]][start:end]
            by_character = is_chinese_or_japanese(query.example)
            _, f1 = score_prediction(answer, query.references, version2=False, by_character=by_character)
            features.append(query_features[index])
            is_correct.append(f1 > MIN_CORRECT_F1)
            is_unanswerable.append(not query.references)

    correct_prior, no_answer_prior = np.array(reader.decoding_config.calibration or _IDENTITY_CALIBRATION, float)
    if not features:
        return [correct_prior.tolist(), no_answer_prior.tolist()]
    feature_matrix = np.array(features, float)
    correct_coefficients = fit_logistic_regression(feature_matrix, np.array(is_correct, float), correct_prior)
    no_answer_coefficients = fit_logistic_regression(feature_matrix, np.array(is_unanswerable, float), no_answer_prior)

    # Keep the span's total coefficient positive, so that calibration never reorders a question's spans.
    span_coefficient = max(correct_coefficients[_SPAN_FEATURE], _MIN_SPAN_COEFFICIENT)
    correct_coefficients[_SPAN_FEATURE] = span_coefficient
    correct_coefficients[_MULTI_WINDOW_SPAN_FEATURE] = max(
        correct_coefficients[_MULTI_WINDOW_SPAN_FEATURE], _MIN_SPAN_COEFFICIENT - span_coefficient
    )
    return [correct_coefficients.round(5).tolist(), no_answer_coefficients.round(5).tolist()]


def generate_calibration_queries(examples: Sequence[Example]) -> Iterator[CalibrationQuery]:
    """Yields the queries of each of `_SCENARIOS`.

    A distractor is a context that belongs to a different question. If a query includes the question's own context, the
    distractors come from the same article, provided that the article has enough contexts. In the other queries, the
    distractors come from other articles and do not contain the answer.
    """
    generator = random.Random(0)
    title_by_context = {example.context: example.title for example in examples}
    all_contexts = list(title_by_context)
    contexts_by_title = defaultdict(list)
    for context, title in title_by_context.items():
        contexts_by_title[title].append(context)
    # The same question can have an answer in many contexts, as in a set of invoices. Those contexts are never
    # distractors.
    contexts_by_question = defaultdict(set)
    for example in examples:
        contexts_by_question[example.question].add(example.context)

    for scenario in _SCENARIOS:
        for example in generator.sample(examples, round(scenario.example_fraction * len(examples))):
            references = [answer.text for answer in example.answers]
            if scenario.distractor_count and not references:
                continue  # a distractor might answer a question that is unanswerable from its own context
            candidates = []
            for contexts in (contexts_by_title[example.title], all_contexts):
                candidates += generator.sample(contexts, min(len(contexts), 4 * scenario.distractor_count))
            distractors = [
                text for text in dict.fromkeys(candidates) if text not in contexts_by_question[example.question]
            ]
            if scenario.includes_context:
                texts = [example.context, *distractors[: scenario.distractor_count]]
                yield CalibrationQuery(example, texts, references)
            else:
                if example.title:
                    distractors = [text for text in distractors if title_by_context[text] != example.title]
                distractors = [text for text in distractors if not any(answer in text for answer in references)]
                yield CalibrationQuery(example, distractors[: scenario.distractor_count], references=[])


def fit_logistic_regression(features: np.ndarray, labels: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """Returns the coefficients of a logistic regression with an L2 penalty on their distance from `prior`.

    Each iteration minimizes a quadratic upper bound on the loss (Jaakkola and Jordan), so it cannot diverge.
    """
    penalty = _PRIOR_STRENGTH * np.eye(len(prior))
    coefficients = prior
    for _ in range(_ITERATIONS):
        logit_magnitudes = np.maximum(np.abs(features @ coefficients), 1e-6)
        curvature = np.tanh(logit_magnitudes / 2) / (2 * logit_magnitudes)
        hessian = (features.T * curvature) @ features + penalty
        coefficients = np.linalg.solve(hessian, features.T @ (labels - 0.5) + penalty @ prior)
    return coefficients
