"""Fits the settings and the calibration of `cascade-squad` on validation articles, which neither stage trained on.

python -m benchmarks.cascade --data=squad2 --data=queries.json    # the data that the stages were trained on
"""

import dataclasses
import random
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

import spanzoo
from benchmarks.common import make_parser, print_row
from benchmarks.release import record_scores, set_calibration
from spanzoo.data.corpus import NO_ANSWER, Corpus
from spanzoo.data.negatives import find_negatives
from spanzoo.data.text.excerpts import compute_excerpt_mask
from spanzoo.inference.boundaries import find_boundaries
from spanzoo.inference.cascade import compute_first_stage_f1
from spanzoo.inference.decoding import Spans, enumerate_spans, select_best_spans
from spanzoo.inference.input_validation import MAX_QUESTION_WORDS
from spanzoo.inference.pipeline import SecondStage
from spanzoo.inference.postprocessing import PADDING_LOGIT, Logits
from spanzoo.inference.preprocessing import Rows
from spanzoo.runtime import start_tensorflow
from spanzoo.storage.json_files import save_json
from spanzoo.storage.locations import CONFIG, SHIPPED
from spanzoo.storage.model_config import load_config

DIRECTORY = SHIPPED / "cascade-squad"
_MAX_F1_LOSS = 0.3  # The maximum drop in F1 that the early exit may cause.
_NEGATIVES_PER_QUESTION = 0.1
_OPTIMIZER_STEPS = 200


class StageLogits(NamedTuple):
    """The logits of both stages, the excerpt mask and the labels.

    `first_stage` and `second_stage` have the shape (2, rows, words). Axis 0 has the start logits and the end logits.
    """

    first_stage: np.ndarray
    second_stage: np.ndarray
    in_excerpt: np.ndarray  # (rows, words), as 0 or 1
    labels: np.ndarray  # (2, rows): the answer's first word and last word

    def combine_logits(self, first_stage_weight: Any, second_stage_weight: Any, bias: Any, fill_logit: Any) -> Any:
        """Returns the cascade's logits. Padding stays masked, because it is masked in `first_stage`."""
        second_stage = self.in_excerpt * self.second_stage + fill_logit * (1 - self.in_excerpt)
        return first_stage_weight * self.first_stage + second_stage_weight * second_stage + bias


def collect_logits(reader: spanzoo.Reader, examples: Sequence[spanzoo.Example]) -> StageLogits:
    """Runs both stages on each example's window, and on a sample of the windows from `find_negatives`.

    The sample size is at most `_NEGATIVES_PER_QUESTION` times the number of answerable questions.
    """
    pipeline, width = reader.predictor.pipeline, reader.decoding_config.paragraph_length
    assert pipeline.second_stage is not None
    corpus = Corpus(examples, reader.vectors, width, MAX_QUESTION_WORDS)
    negative_count = round(_NEGATIVES_PER_QUESTION * len(corpus.answered))
    negatives = np.random.default_rng(0).permutation(find_negatives(corpus))[:negative_count]
    pairs = np.concatenate([corpus.answered, corpus.unanswerable, negatives])
    pairs = pairs[np.argsort(corpus.windows.lengths[pairs["window"]], kind="stable")]
    row_indices = np.arange(len(pairs), dtype=np.int32)
    rows = Rows(
        corpus.features,
        find_boundaries(corpus.features),
        corpus.questions.take(pairs["question"]),
        corpus.windows.take(pairs["window"]),
        question_indices=row_indices,
        priors=np.zeros(len(pairs), np.float32),
        window_counts=np.ones_like(row_indices),
    )
    _, first_stage_logits = pipeline.run_first_stage(rows, 1)
    policy = dataclasses.replace(pipeline.second_stage.policy, first_stage_weight=0, second_stage_weight=1, bias=0)
    stage = SecondStage(pipeline.second_stage.backend, policy)

    def run_second_stage(batch: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        logits, excerpts = pipeline.predict_second_stage(stage, rows, batch, first_stage_logits)
        padding = [(0, 0), (0, 0), (0, width - logits.start.shape[1])]
        padded_logits = np.pad(np.stack(logits, axis=1), padding, constant_values=PADDING_LOGIT)
        return padded_logits, compute_excerpt_mask(excerpts.word_indices, width)

    empty_result = np.zeros((0, 2, width), np.float32), np.zeros((0, width), bool)
    second_stage_logits, in_excerpt = stage.backend.map_batches(run_second_stage, row_indices, empty_result)
    return StageLogits(
        np.stack(first_stage_logits),
        second_stage_logits.swapaxes(0, 1),
        in_excerpt.astype(np.float32),
        np.stack([pairs["start"], pairs["end"]]),
    )


def fit_weights(logits: StageLogits) -> dict[str, float]:
    """Returns the arguments of `StageLogits.combine_logits` that minimize the loss."""
    import keras
    import tensorflow as tf

    loss = spanzoo.models.PointerLoss()
    optimizer = keras.optimizers.Adam(keras.optimizers.schedules.CosineDecay(0.05, _OPTIMIZER_STEPS))
    initial_values = {"first_stage_weight": 0.35, "second_stage_weight": 0.65, "bias": 0.0, "fill_logit": -3.0}
    variables = {name: tf.Variable(value) for name, value in initial_values.items()}
    for _ in range(_OPTIMIZER_STEPS):
        with tf.GradientTape() as tape:
            total_loss = sum(map(loss, logits.labels, tf.unstack(logits.combine_logits(**variables))))
        optimizer.apply(tape.gradient(total_loss, list(variables.values())), list(variables.values()))
    return {name: round(float(variable), 3) for name, variable in variables.items()}


def select_exit_threshold(logits: StageLogits, weights: dict[str, float], max_answer_words: int) -> float:
    """Returns the lowest early exit threshold that reduces F1 by at most `_MAX_F1_LOSS`.

    F1 is measured on the answerable questions. The result is the value for the `sure` argument of `Cascade`.
    """
    true_first, true_last = logits.labels
    is_answerable = true_first != NO_ANSWER

    def decode_best_spans(values: np.ndarray) -> Spans:
        lengths = np.full(values.shape[1], values.shape[2], np.int32)
        return select_best_spans(enumerate_spans(values[0], values[1], lengths, max_answer_words), 1)

    def compute_f1(spans: Spans) -> np.ndarray:
        first, last = spans.first[:, 0], spans.last[:, 0]
        overlap = np.maximum(np.minimum(last, true_last) - np.maximum(first, true_first) + 1, 0)
        return 200 * overlap / (last - first + true_last - true_first + 2)

    spans = decode_best_spans(logits.first_stage)
    expected_f1 = compute_first_stage_f1(Logits(*logits.first_stage), spans.first, spans.last)
    first_stage_f1, cascade_f1 = compute_f1(spans), compute_f1(decode_best_spans(logits.combine_logits(**weights)))
    print_row("`sure`", "Early exits", "Validation F1, by position", header=True)
    f1_by_threshold = {}
    for threshold in (np.arange(25, 51) / 50).tolist():
        exits = expected_f1 >= threshold
        f1_by_threshold[threshold] = np.where(exits, first_stage_f1, cascade_f1)[is_answerable].mean()
        print_row(threshold, f"{exits[is_answerable].mean():.0%}", f"{f1_by_threshold[threshold]:.2f}")
    min_f1 = cascade_f1[is_answerable].mean() - _MAX_F1_LOSS
    return min(threshold for threshold, f1 in f1_by_threshold.items() if f1 >= min_f1)


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--data", action="append", required=True)
    parser.add_argument("--questions", type=int, default=5000)
    options = parser.parse_args()
    start_tensorflow()
    from spanzoo.training.datasets import load_training_data
    from spanzoo.training.settings import Settings
    from spanzoo.training.validation.calibration import fit_calibration

    _, validation = load_training_data(Settings(data=options.data))
    validation = random.Random(0).sample(validation, options.questions)
    reader = spanzoo.Reader.load(DIRECTORY)
    logits = collect_logits(reader, validation)
    weights = fit_weights(logits)
    print(weights)
    sure = select_exit_threshold(logits, weights, reader.decoding_config.max_answer_words)
    config = load_config(DIRECTORY)
    config.network["arguments"].update(weights, sure=sure)
    save_json(DIRECTORY / CONFIG, config.to_json())
    set_calibration(DIRECTORY, None)
    set_calibration(DIRECTORY, fit_calibration(spanzoo.Reader.load(DIRECTORY), validation))
    record_scores(DIRECTORY, "squad", "squad2")


if __name__ == "__main__":
    main()
