"""Predicts with a cascade of two separately loaded models, each of which has its own tokenizer."""

import dataclasses
import numbers
from collections.abc import Mapping, Sequence
from typing import NoReturn

import numpy as np

from spanzoo.data.errors import InputError
from spanzoo.data.text.batches import make_batch
from spanzoo.data.text.excerpts import compute_excerpt_mask
from spanzoo.data.text.ragged import gather_columns
from spanzoo.data.text.subwords import SUBWORD_KEYS, SubwordSequences, build_subword_sequences
from spanzoo.data.text.tokenizer import normalize_question
from spanzoo.data.text.word_features import WordFeatures, compute_word_features
from spanzoo.inference.cascade import CascadePolicy
from spanzoo.inference.pipeline import InferencePipeline, SecondStage
from spanzoo.inference.postprocessing import Logits
from spanzoo.inference.predictions import SpanPredictions
from spanzoo.inference.predictors.base import Predictor
from spanzoo.inference.preprocessing import QuestionTextPairs, Rows

_DEFAULT_POLICY = CascadePolicy(
    max_sequence_length=96,
    first_stage_weight=0.2,
    second_stage_weight=0.8,
    bias=0.0,
    fill_logit=-6.0,
    sure=0.95,
    max_second_stage_windows=5,
    min_probability_ratio=0.002,
)
# The minimum `max_sequence_length`. It leaves tokens for an excerpt even after the longest question.
_MIN_SEQUENCE_LENGTH = 64


class CascadePredictor(Predictor):
    """Combines two predictors into a cascade.

    Args:
        first: The first stage. It must have a no-answer outcome, and must not be a cascade.
        second: The second stage. It must be a transformer with a no-answer outcome, and must not be a cascade.
        settings: Values for fields of `CascadePolicy`.
    """

    def __init__(self, first: Predictor, second: Predictor, settings: Mapping[str, float]) -> None:
        _check_stage("first", first)
        _check_stage("second", second)
        if SUBWORD_KEYS.isdisjoint(second.pipeline.backend.input_names):
            raise InputError(f"`second` must be a transformer or a checkpoint. Received a {second.preset} model.")
        self._first, self._second, self._settings = first, second, dict(settings)
        self.backend_name = "keras" if "keras" in (first.backend_name, second.backend_name) else "onnx"
        self.preset = "cascade"
        self.vectors = first.vectors
        self.decoding_config = dataclasses.replace(
            first.decoding_config,
            paragraph_length=min(stage.decoding_config.paragraph_length for stage in (first, second)),
            max_answer_words=max(stage.decoding_config.max_answer_words for stage in (first, second)),
            reads_heading_path=all(stage.decoding_config.reads_heading_path for stage in (first, second)),
            calibration=None,  # neither stage's calibration applies to the combined logits
        )
        self._second_stage = SecondStage(second.pipeline.backend, _make_policy(settings))

    def __reduce__(self) -> tuple[type, tuple]:
        return type(self), (self._first, self._second, self._settings)

    def get_keras_model(self) -> NoReturn:
        raise InputError(
            "A reader from `Reader.cascade` has no single network, so it supports only inference. Save, export or "
            "inspect each of its stages instead."
        )

    def get_onnx_graphs(self) -> NoReturn:
        self.get_keras_model()

    def predict(
        self, questions: Sequence[str], texts: Sequence[str], pairs: QuestionTextPairs, top_k: int, verify_exits: bool
    ) -> SpanPredictions:
        strings = [*texts, *map(normalize_question, questions)]
        pipeline = _TwoTokenizerPipeline(
            self._first.pipeline.backend,
            self._second_stage,
            self.vectors.table,
            self.decoding_config,
            second_features=compute_word_features(self._second.vectors.tokenizer(strings)),
            second_table=self._second.vectors.table,
        )
        return pipeline(self.vectors.tokenizer(strings), pairs, len(questions), top_k, verify_exits)


@dataclasses.dataclass(frozen=True)
class _TwoTokenizerPipeline(InferencePipeline):
    """The pipeline for one request. All tokenizers split a text into the same words, at the same positions.

    Attributes:
        second_features: The request's words, with the second stage's subword tokens.
        second_table: The vectors of those tokens.
    """

    second_features: WordFeatures
    second_table: np.ndarray

    def predict_second_stage(
        self, stage: SecondStage, rows: Rows, row_indices: np.ndarray, first_stage_logits: Logits
    ) -> tuple[Logits, SubwordSequences]:
        backend = stage.backend
        questions, windows = rows.questions.take(row_indices), rows.windows.take(row_indices)
        width = windows.lengths.max()
        positions, mask = windows.get_padded_positions(width)
        first_stage_logits = Logits(*(logits[row_indices, :width] for logits in first_stage_logits))
        sequences = build_subword_sequences(self.second_features, questions, windows, backend.padding.value.subwords)
        sentence_ids = rows.features.sentence_ids[positions]
        prefix_word_counts = rows.get_prefix_word_counts(row_indices)
        excerpts = stage.policy.select_excerpts(sequences, sentence_ids, first_stage_logits, prefix_word_counts)

        # The second stage reads each excerpt as a separate paragraph, so its words are numbered without gaps.
        in_excerpt = _find_excerpt_words(sequences, excerpts, width) & mask
        new_indices = np.maximum(in_excerpt.cumsum(axis=1, dtype=np.int32) - 1, 0)
        token_words = gather_columns(new_indices, np.maximum(excerpts.word_indices, 0))
        renumbered = excerpts._replace(word_indices=np.where(excerpts.word_indices < 0, -1, token_words))
        word_counts = new_indices[:, -1:] + 1
        keys = backend.input_names - SUBWORD_KEYS
        inputs = make_batch(self.second_features, self.second_table, questions, windows, backend.padding, keys)
        inputs = _truncate_paragraphs(inputs, word_counts)
        logits = backend.predict(inputs | renumbered.make_inputs(self.second_table))

        logits = Logits(*(gather_columns(values, new_indices) for values in logits))
        excerpt_words = np.where(in_excerpt, np.arange(width), -1)
        return stage.policy.combine_logits(first_stage_logits, logits, excerpt_words, mask), excerpts


def _find_excerpt_words(sequences: SubwordSequences, excerpts: SubwordSequences, width: int) -> np.ndarray:
    """Returns a mask with the shape (rows, width) that is true at the words in each row's excerpt.

    A word without subword tokens gets the mask value of the previous word.
    """
    has_token = compute_excerpt_mask(sequences.word_indices, width)
    token_word_indices = np.maximum.accumulate(np.where(has_token, np.arange(width, dtype=np.int32), 0), axis=1)
    return gather_columns(compute_excerpt_mask(excerpts.word_indices, width), token_word_indices)


def _truncate_paragraphs(inputs: dict[str, np.ndarray], word_counts: np.ndarray) -> dict[str, np.ndarray]:
    """Gives each row its own copy of its paragraph, masked to the length in `word_counts`.

    `word_counts` has the shape (rows, 1).
    """
    paragraph_index = inputs["paragraph_index"]
    inputs = inputs | {"paragraph_index": np.arange(len(paragraph_index), dtype=np.int32)}
    for key in inputs.keys() - {"paragraph_index"}:
        if key.startswith("paragraph"):
            inputs[key] = inputs[key][paragraph_index]
    return inputs | {"paragraph_mask": np.arange(inputs["paragraph_mask"].shape[1]) < word_counts}


def _check_stage(name: str, stage: Predictor) -> None:
    pipeline = getattr(stage, "pipeline", None)  # a cascade of readers or an old ONNX export has no pipeline
    if pipeline is None or pipeline.second_stage is not None:
        raise InputError(f"`{name}` must be a single network, and not a cascade or an ONNX export without weights.")
    if not stage.decoding_config.supports_no_answer:
        raise InputError(f"`{name}` needs a no-answer outcome, which `paper` models lack. Use a `tuned` model.")


def _make_policy(settings: Mapping[str, float]) -> CascadePolicy:
    defaults = dataclasses.asdict(_DEFAULT_POLICY)
    for name, value in settings.items():
        if name not in defaults:
            raise InputError(f"A cascade has no setting {name!r}. It has: {', '.join(defaults)}.")
        is_integer = isinstance(defaults[name], int)
        if not isinstance(value, numbers.Integral if is_integer else numbers.Real):
            raise InputError(f"`{name}` must be {'an integer' if is_integer else 'a number'}. Received: {value!r}")
    policy = CascadePolicy.from_arguments(defaults | dict(settings))
    if policy.max_sequence_length < _MIN_SEQUENCE_LENGTH:
        raise InputError(f"`max_sequence_length` must be at least {_MIN_SEQUENCE_LENGTH}.")
    if policy.max_second_stage_windows <= 0:
        raise InputError("`max_second_stage_windows` must be positive.")
    if not 0 < policy.min_probability_ratio < 1:
        raise InputError("`min_probability_ratio` must be positive, and less than 1.")
    return policy
