"""The inference pipeline: preprocess, run each stage's backend, and postprocess.

`Reader` runs this code on NumPy arrays. A SavedModel export traces the same code on TensorFlow tensors.
"""

from dataclasses import dataclass

from spanzoo.data.arrays import Array, get_namespace
from spanzoo.data.text.batches import make_batch
from spanzoo.data.text.patterns import TokenizedTexts
from spanzoo.data.text.subwords import SUBWORD_KEYS, SubwordSequences, build_subword_sequences
from spanzoo.inference.backends.base import Backend
from spanzoo.inference.cascade import CascadePolicy
from spanzoo.inference.decoding import IMPOSSIBLE
from spanzoo.inference.postprocessing import (
    PADDING_LOGIT,
    Logits,
    RowSpans,
    decode_rows,
    make_empty_row_spans,
    postprocess,
    select_row_spans,
)
from spanzoo.inference.predictions import SpanPredictions
from spanzoo.inference.preprocessing import QuestionTextPairs, Rows, preprocess
from spanzoo.storage.model_config import DecodingConfig

_EXCERPT_KEYS = frozenset({"paragraph_mask", "paragraph_sentences", "paragraph_index"})


@dataclass(frozen=True)
class SecondStage:
    """A cascade's second stage. Runs `backend` on excerpts of the windows selected by the first stage."""

    backend: Backend
    policy: CascadePolicy


@dataclass(frozen=True)
class InferencePipeline:
    """Predicts answer spans from tokenized questions and texts.

    Attributes:
        backend: Runs the network on every window. In a cascade, this network is the first stage.
        second_stage: The cascade's second stage, or None if the model is not a cascade.
        table: The embedding matrix of the word vectors.
        config: The settings for decoding logits into spans.
    """

    backend: Backend
    second_stage: SecondStage | None
    table: Array
    config: DecodingConfig

    def __call__(
        self, words: TokenizedTexts, pairs: QuestionTextPairs, question_count: Array, top_k: Array, verify_exits: Array
    ) -> SpanPredictions:
        """Predicts `top_k` spans for each question. The last `question_count` texts of `words` are the questions.

        If `verify_exits` is true, a cascade's second stage also runs on the questions that exit early. For those
        questions, the second stage changes only the `verified_` fields of `SpanPredictions`, and not the spans or
        `log_scores`.
        """
        xp = get_namespace(words.type_ids)
        rows = preprocess(words, pairs, question_count, self.config.paragraph_length)
        first_stage_spans, logits = self.run_first_stage(rows, top_k)
        stage = self.second_stage
        if stage is None:
            return postprocess(rows, first_stage_spans, first_stage_spans, self.config, top_k)

        exits_early = stage.policy.find_early_exits(rows, first_stage_spans, logits)
        is_candidate = stage.policy.find_second_stage_candidates(rows, first_stage_spans)
        selected_rows = xp.nonzero(is_candidate & (~exits_early | verify_exits))
        second_stage_spans = self._run_second_stage(stage, rows, selected_rows, logits, top_k)
        verified_spans = stage.policy.merge_stages(rows, first_stage_spans, selected_rows, second_stage_spans)
        row_spans = select_row_spans(exits_early, first_stage_spans, verified_spans)
        return postprocess(rows, row_spans, verified_spans, self.config, top_k)

    def run_first_stage(self, rows: Rows, top_k: Array) -> tuple[RowSpans, Logits]:
        """Returns the spans and the logits of every row. Without a second stage, the logits have zero columns."""
        xp = get_namespace(rows.priors)
        width = 0 if self.second_stage is None else self.config.paragraph_length

        def process_batch(row_indices: Array) -> tuple[RowSpans, Logits]:
            logits = self.backend.predict(self.make_inputs(rows, row_indices, self.backend, self.backend.input_names))
            logits = _mask_prefixes(logits, rows.get_prefix_word_counts(row_indices))
            return decode_rows(logits, rows, row_indices, self.config, top_k), _resize_logits(logits, width)

        empty_logits = xp.zeros([0, width], "float32")
        empty_result = make_empty_row_spans(rows, top_k), Logits(empty_logits, empty_logits)
        return self.backend.map_batches(process_batch, xp.arange(xp.size(rows.priors)), empty_result)

    def predict_second_stage(
        self, stage: SecondStage, rows: Rows, row_indices: Array, first_stage_logits: Logits
    ) -> tuple[Logits, SubwordSequences]:
        """Returns the cascade's logits for the rows at `row_indices`, and the excerpts that the second stage read."""
        xp = get_namespace(row_indices)
        backend = stage.backend
        inputs = self.make_inputs(rows, row_indices, backend, (backend.input_names - SUBWORD_KEYS) | _EXCERPT_KEYS)
        mask = xp.take(inputs["paragraph_mask"], inputs["paragraph_index"])
        sentence_ids = xp.take(inputs["paragraph_sentences"], inputs["paragraph_index"])
        first_stage_logits = Logits(*(xp.take(logits, row_indices) for logits in first_stage_logits))
        first_stage_logits = _resize_logits(first_stage_logits, xp.shape(mask)[1])

        questions, windows = rows.questions.take(row_indices), rows.windows.take(row_indices)
        sequences = build_subword_sequences(rows.features, questions, windows, backend.padding.value.subwords)
        prefix_word_counts = rows.get_prefix_word_counts(row_indices)
        excerpts = stage.policy.select_excerpts(sequences, sentence_ids, first_stage_logits, prefix_word_counts)
        inputs |= excerpts.make_inputs(self.table)
        logits = backend.predict({name: inputs[name] for name in backend.input_names})
        return stage.policy.combine_logits(first_stage_logits, logits, excerpts.word_indices, mask), excerpts

    def make_inputs(self, rows: Rows, row_indices: Array, backend: Backend, keys: frozenset[str]) -> dict[str, Array]:
        questions, windows = rows.questions.take(row_indices), rows.windows.take(row_indices)
        return make_batch(rows.features, self.table, questions, windows, backend.padding, keys)

    def _run_second_stage(
        self, stage: SecondStage, rows: Rows, selected_rows: Array, first_stage_logits: Logits, top_k: Array
    ) -> RowSpans:
        def process_batch(row_indices: Array) -> RowSpans:
            logits, _ = self.predict_second_stage(stage, rows, row_indices, first_stage_logits)
            logits = _mask_prefixes(logits, rows.get_prefix_word_counts(row_indices))
            # Resize the logits to a fixed width. Otherwise the softmax's rounding error would depend on the lengths of
            # the other rows in the batch.
            logits = _resize_logits(logits, self.config.paragraph_length)
            return decode_rows(logits, rows, row_indices, self.config, top_k)

        return stage.backend.map_batches(process_batch, selected_rows, make_empty_row_spans(rows, top_k))


def _mask_prefixes(logits: Logits, prefix_word_counts: Array | None) -> Logits:
    """Masks the logits of each row's heading prefix, so that no span can include the prefix."""
    if prefix_word_counts is None:
        return logits
    xp = get_namespace(logits.start)
    in_prefix = xp.arange(xp.shape(logits.start)[1]) < prefix_word_counts[:, None]
    return Logits(*(xp.where(in_prefix, IMPOSSIBLE, values) for values in logits))


def _resize_logits(logits: Logits, width: Array) -> Logits:
    """Pads or truncates each row to `width` words."""
    xp = get_namespace(logits.start)
    return Logits(*(xp.pad(values, 0, width, PADDING_LOGIT)[:, :width] for values in logits))
