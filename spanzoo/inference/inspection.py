"""Extracts a model's per-word probabilities and attention weights for one question, for the report's figures."""

import contextlib
from dataclasses import dataclass
from typing import Any

import keras
import numpy as np

from spanzoo.data.errors import InputError
from spanzoo.data.text.excerpts import compute_excerpt_mask
from spanzoo.data.text.tokenizer import normalize_question, split_words
from spanzoo.inference.answers import Answer
from spanzoo.inference.backends.keras_backend import KerasBackend
from spanzoo.inference.decoding import compute_log_probabilities
from spanzoo.inference.postprocessing import Logits
from spanzoo.inference.preprocessing import QuestionTextPairs, Rows, preprocess
from spanzoo.inference.reader import Reader
from spanzoo.layers import Coattention
from spanzoo.models import Cascade


@dataclass(frozen=True)
class Inspection:
    """A model's per-word outputs for the window in which a reader found its answer.

    Attributes:
        start, end: The probability that each word starts or ends the answer, with the shape (steps, words). An
            iterative decoder has several steps. A cascade has one step for its first stage. Unless it exits early, it
            has a second step for the two stages combined.
        attention: The coattention weights, with the shape (words, question words), or None if the model has no
            coattention layer. The sentinel's weight is omitted, so a row sums to 1 minus the sentinel's weight.
        in_excerpt: Whether a cascade's second stage read each word, or None for any other model.
    """

    answer: Answer
    words: list[str]
    question_words: list[str]
    start: np.ndarray
    end: np.ndarray
    attention: np.ndarray | None
    in_excerpt: np.ndarray | None


def inspect_prediction(reader: Reader, question: str, context: str) -> Inspection:
    model, answers = reader.model, reader.answer(question, context)
    if not answers:
        raise InputError("The text has no words, so there is nothing to draw.")
    pipeline = reader.predictor.pipeline
    texts = [context, normalize_question(question)]
    pairs = QuestionTextPairs(np.zeros(1, np.int32), np.zeros(1, np.int32), np.zeros(1, np.float32))
    rows = preprocess(reader.vectors.tokenizer(texts), pairs, 1, reader.decoding_config.paragraph_length)
    row_spans, first_stage_logits = pipeline.run_first_stage(rows, 1)

    # Find the windows with the largest overlap with the answer, and select the window with the highest span score.
    overlaps = _compute_overlaps(rows, answers[0])
    candidates = np.flatnonzero(overlaps == overlaps.max())
    row = candidates[[row_spans.spans.log_scores[candidates, 0].argmax()]].astype(np.int32)
    window_start, length = int(rows.windows.starts[row[0]]), int(rows.windows.lengths[row[0]])

    backend = KerasBackend(model.first_stage if isinstance(model, Cascade) else model, reader.vectors.size)
    logits, attention = _run_eagerly(backend.model, pipeline.make_inputs(rows, row, backend, backend.input_names))
    steps = [np.reshape(values, (-1, values.shape[-1]))[:, :length] for values in logits]

    in_excerpt = None
    if (stage := pipeline.second_stage) is not None:
        in_excerpt = np.zeros(length, bool)
        if not stage.policy.find_early_exits(rows, row_spans, first_stage_logits).any():
            combined, excerpts = pipeline.predict_second_stage(stage, rows, row, first_stage_logits)
            steps = [np.concatenate([first, both[:, :length]]) for first, both in zip(steps, combined, strict=True)]
            in_excerpt = compute_excerpt_mask(excerpts.word_indices, length)[0]

    split = split_words(texts)
    words = [split.spellings[type_id] for type_id in split.type_ids]
    question_words = words[split.text_splits[1] :]
    start, end = (
        np.exp(compute_log_probabilities(values, reader.decoding_config.supports_no_answer)[0]) for values in steps
    )
    if attention is not None:
        attention = attention[0, :length, : len(question_words)]
    window_words = words[window_start : window_start + length]
    return Inspection(answers[0], window_words, question_words, start, end, attention, in_excerpt)


def _compute_overlaps(rows: Rows, answer: Answer) -> np.ndarray:
    """Returns the number of characters of `answer` that each row's window contains."""
    words = rows.features.words
    starts = words.starts[rows.windows.starts]
    ends = words.ends[rows.windows.starts + rows.windows.lengths - 1]
    return np.minimum(ends, answer.end) - np.maximum(starts, answer.start)


def _run_eagerly(model: Any, inputs: dict[str, np.ndarray]) -> tuple[Logits, np.ndarray | None]:
    """Returns the logits of every decoder step, and the weights of the first coattention layer, if there is one."""
    layers = model._flatten_layers() if isinstance(model, keras.layers.Layer) else []
    with contextlib.ExitStack() as stack:
        recordings = [stack.enter_context(layer.recording()) for layer in layers if isinstance(layer, Coattention)]
        outputs = model(keras.tree.map_structure(keras.ops.convert_to_tensor, inputs), training=False)
    weights = [np.asarray(call, np.float32) for recording in recordings for call in recording]
    return Logits(*(np.asarray(logits, np.float32) for logits in outputs)), weights[0] if weights else None
