"""The pipeline's inference engines.

`CheckpointEngine` runs a Hugging Face checkpoint with the checkpoint's tokenizer. `ReaderEngine` wraps a `Reader`.
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Protocol

from spanzoo.data.errors import InputError
from spanzoo.huggingface.pipeline_arguments import PipelineAnswer, PipelineInput, PipelineOptions, make_answer
from spanzoo.huggingface.pipeline_decoding import decode_answers
from spanzoo.huggingface.pipeline_windows import Window, split_into_windows
from spanzoo.inference.answers import make_answers
from spanzoo.inference.calibration import compute_probabilities, score_predictions
from spanzoo.inference.input_validation import validate_question, validate_top_k
from spanzoo.inference.postprocessing import Logits
from spanzoo.inference.reader import Reader
from spanzoo.inference.token_logits import TokenModel
from spanzoo.runtime import get_thread_count

_DEFAULT_MAX_SEQ_LEN = 384
_DEFAULT_DOC_STRIDE = 128
_INPUTS_PER_CHUNK = 64  # The number of inputs processed at a time, which limits the memory for windows and logits.
_CHECKPOINT_ONLY_OPTIONS = ("align_to_words", "doc_stride", "max_answer_len", "max_question_len", "max_seq_len")


class Engine(Protocol):
    def validate_options(self, options: PipelineOptions) -> None:
        """Raises `InputError` if the model can't apply `options`."""

    def find_answers(self, inputs: Sequence[PipelineInput], options: PipelineOptions) -> list[list[PipelineAnswer]]:
        """Returns the candidate answers for each input, in any order."""


class CheckpointEngine:
    """Answers with a Hugging Face checkpoint. Windows run in parallel threads, without batching or padding."""

    def __init__(self, model: TokenModel) -> None:
        self._model = model

    def validate_options(self, options: PipelineOptions) -> None:
        max_seq_len, doc_stride = self._get_window_lengths(options)
        if max_seq_len > self._model.max_length:
            raise InputError(f"`max_seq_len` is {max_seq_len}, but the checkpoint's limit is {self._model.max_length}.")
        if doc_stride >= max_seq_len:
            raise InputError(f"`doc_stride`={doc_stride} must be less than `max_seq_len`={max_seq_len}.")

    def find_answers(self, inputs: Sequence[PipelineInput], options: PipelineOptions) -> list[list[PipelineAnswer]]:
        max_seq_len, doc_stride = self._get_window_lengths(options)
        answers = []
        with ThreadPoolExecutor(get_thread_count()) as pool:
            for start in range(0, len(inputs), _INPUTS_PER_CHUNK):
                pairs = inputs[start : start + _INPUTS_PER_CHUNK]
                window_lists = [
                    split_into_windows(self._model.tokenizer, pair, max_seq_len, doc_stride, options.max_question_len)
                    for pair in pairs
                ]
                logits = pool.map(self._predict_window, [window for windows in window_lists for window in windows])
                for pair, windows in zip(pairs, window_lists, strict=True):
                    answers.append(decode_answers(pair.context, windows, [next(logits) for _ in windows], options))
        return answers

    def _predict_window(self, window: Window) -> Logits:
        return self._model.predict(window.ids, window.type_ids)

    def _get_window_lengths(self, options: PipelineOptions) -> tuple[int, int]:
        """Returns `max_seq_len` and `doc_stride`, or their defaults."""
        tokenizer_limit = self._model.tokenizer_config.get("model_max_length") or self._model.max_length
        max_seq_len = options.max_seq_len or int(min(_DEFAULT_MAX_SEQ_LEN, tokenizer_limit, self._model.max_length))
        if options.doc_stride is None:
            return max_seq_len, min(_DEFAULT_DOC_STRIDE, max_seq_len // 2)
        return max_seq_len, options.doc_stride


class ReaderEngine:
    """Answers with a `Reader`, which has its own windows and calibrated scores."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader

    def validate_options(self, options: PipelineOptions) -> None:
        validate_top_k(options.top_k)
        for name in _CHECKPOINT_ONLY_OPTIONS:
            if getattr(options, name) != getattr(PipelineOptions(), name):
                raise InputError(
                    f"`{name}` applies only to a Hugging Face checkpoint. Remove it, or pass a checkpoint's name as "
                    '`model`, such as "distilbert/distilbert-base-cased-distilled-squad".'
                )
        if options.handle_impossible_answer and not self._reader.decoding_config.supports_no_answer:
            raise InputError("`handle_impossible_answer` needs a `tuned` model. This one has no no-answer outcome.")

    def find_answers(self, inputs: Sequence[PipelineInput], options: PipelineOptions) -> list[list[PipelineAnswer]]:
        # Call `predict_spans`, because `Reader.answer_many` doesn't return the no-answer probability. That probability
        # is the score of the empty answer.
        pairs = [(validate_question(pair.question), [pair.context]) for pair in inputs]
        predictions = self._reader.predict_spans(pairs, options.top_k, verify_exits=options.handle_impossible_answer)
        calibration = self._reader.decoding_config.calibration
        scores, mask = score_predictions(predictions, calibration, options.handle_impossible_answer, min_score=0.0)
        no_answer_scores = compute_probabilities(predictions.get_verified(), calibration).no_answer[:, 0]
        span_lists = make_answers([texts for _, texts in pairs], predictions, scores, mask)

        answer_lists = []
        for pair, spans, no_answer_score in zip(inputs, span_lists, no_answer_scores, strict=True):
            answers = [make_answer(pair.context, span.start, span.end, span.score) for span in spans]
            if options.handle_impossible_answer:
                answers.append(make_answer(pair.context, 0, 0, no_answer_score))
            answer_lists.append(answers)
        return answer_lists
