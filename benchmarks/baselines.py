"""Converts and runs the baseline models, such as tinyroberta.

The baselines are optimized for CPUs: they run in ONNX Runtime, with fused attention and int8 weights.
"""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from spanzoo.data.files.download import get_cache_directory
from spanzoo.onnx_runtime import DISABLED_OPTIMIZERS
from spanzoo.runtime import get_thread_count

# These lengths are in subword tokens, and match the evaluation settings of the models' authors.
_MAX_SEQUENCE_LENGTH = 384
_WINDOW_OVERLAP = 128
_MAX_QUESTION_LENGTH = 64
_MAX_ANSWER_LENGTH = 30
_MAX_RANKER_SEQUENCE_LENGTH = 512
_GRAPH_FILE = "int8.onnx"

TextPairs = Sequence[tuple[str, str]]  # (question, context)


class Checkpoint(NamedTuple):
    repository: str
    pad_token_id: int
    separator_count: int  # the number of separator tokens between the question and the context
    is_ranker: bool = False  # true for a cross-encoder, which scores a passage; false for a reader


BASELINES = {
    "DistilBERT": Checkpoint("distilbert/distilbert-base-cased-distilled-squad", pad_token_id=0, separator_count=1),
    "tinyroberta": Checkpoint("deepset/tinyroberta-squad2", pad_token_id=1, separator_count=2),
}
_CHECKPOINTS = BASELINES | {
    "roberta-base-squad2": Checkpoint("deepset/roberta-base-squad2", pad_token_id=1, separator_count=2),
    "ms-marco-MiniLM-L6-v2": Checkpoint(
        "cross-encoder/ms-marco-MiniLM-L6-v2", pad_token_id=0, separator_count=1, is_ranker=True
    ),
}


class Window(NamedTuple):
    """One model input: a question followed by a slice of its context."""

    question_index: int
    token_ids: list[int]
    context_start: int  # the index in `token_ids` of the first context token
    offsets: list[tuple[int, int]]  # the start and end character offsets of each context token


class WindowLogits(NamedTuple):
    """The start and end logits of a window's context tokens, and its no-answer logits.

    The no-answer logits are the logits of the window's first token.
    """

    window: Window
    start: np.ndarray
    end: np.ndarray
    no_answer_start: float
    no_answer_end: float


class ScoredSpan(NamedTuple):
    score: float  # the sum of the start and end logits
    text: str
    no_answer_score: float = 0.0  # the sum of the no-answer start and end logits in the span's window


NO_SPAN = ScoredSpan(-np.inf, "")


def _get_model_directory(name: str) -> Path:
    return get_cache_directory() / "baselines" / name


def convert_baseline(name: str) -> None:
    """Writes the graph and tokenizer of the baseline `name` to the cache, if missing. Requires PyTorch."""
    directory = _get_model_directory(name)
    if (directory / _GRAPH_FILE).exists():
        return
    import onnx
    import torch
    from onnxruntime.quantization import quantize_dynamic
    from onnxruntime.transformers.fusion_options import FusionOptions
    from onnxruntime.transformers.optimizer import optimize_model
    from transformers import AutoModelForQuestionAnswering, AutoModelForSequenceClassification, AutoTokenizer

    checkpoint = _CHECKPOINTS[name]
    AutoTokenizer.from_pretrained(checkpoint.repository).save_pretrained(directory)
    model_class = AutoModelForSequenceClassification if checkpoint.is_ranker else AutoModelForQuestionAnswering
    network = model_class.from_pretrained(checkpoint.repository, attn_implementation="eager").eval()
    float_path = directory / "float32.onnx"
    input_names = ["input_ids", "attention_mask"]
    output_names = ["start_logits", "end_logits"]
    dummy_inputs = [torch.full((2, 16), 5), torch.tril(torch.ones(2, 16, dtype=torch.long), 12)]
    if checkpoint.is_ranker:
        input_names.append("token_type_ids")
        output_names = ["logits"]
        dummy_inputs.append(torch.ones(2, 16, dtype=torch.long))
    torch.onnx.export(
        network,
        tuple(dummy_inputs),
        str(float_path),
        input_names=input_names,
        output_names=output_names,
        dynamic_axes={tensor_name: {0: "batch", 1: "tokens"} for tensor_name in input_names + output_names},
        dynamo=False,
    )
    fusion_options = FusionOptions("bert")
    fusion_options.enable_skip_layer_norm = False  # The fused op is slower. See `DISABLED_OPTIMIZERS`.
    optimized = optimize_model(
        str(float_path),
        "bert",
        num_heads=network.config.num_attention_heads,
        hidden_size=network.config.hidden_size,
        optimization_options=fusion_options,
    )
    optimized.save_model_to_file(str(float_path))
    has_vnni = "vnni" in Path("/proc/cpuinfo").read_text()
    quantize_dynamic(
        float_path,
        directory / _GRAPH_FILE,
        per_channel=True,
        reduce_range=not has_vnni,  # without VNNI instructions, 8-bit weights overflow and reduce accuracy
        extra_options={"DefaultTensorType": onnx.TensorProto.FLOAT},
    )
    float_path.unlink()


def _create_session(name: str, thread_count: int) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = thread_count
    graph_path = _get_model_directory(name) / _GRAPH_FILE
    return onnxruntime.InferenceSession(
        graph_path, options, ["CPUExecutionProvider"], disabled_optimizers=DISABLED_OPTIMIZERS
    )


class BaselineRanker:
    """Scores passages with the cross-encoder `name`. Call `convert_baseline(name)` first.

    Passages are scored in parallel, with one passage per core.
    """

    def __init__(self, name: str) -> None:
        from tokenizers import Tokenizer

        self._executor = ThreadPoolExecutor(get_thread_count())
        self._session = _create_session(name, thread_count=1)
        self._tokenizer = Tokenizer.from_file(str(_get_model_directory(name) / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_MAX_RANKER_SEQUENCE_LENGTH)

    def predict_scores(self, question: str, texts: Sequence[str]) -> np.ndarray:
        encodings = self._tokenizer.encode_batch([(question, text) for text in texts])
        return np.array(list(self._executor.map(self._predict_score, encodings)))

    def _predict_score(self, encoding: Any) -> float:
        rows = {
            "input_ids": encoding.ids,
            "attention_mask": encoding.attention_mask,
            "token_type_ids": encoding.type_ids,
        }
        [logits] = self._session.run(None, {name: np.array([row], np.int64) for name, row in rows.items()})
        return logits.item()


class BaselineReader:
    """Answers questions with a baseline model, from raw text to answer text.

    Args:
        name: A key of `_CHECKPOINTS`. Call `convert_baseline(name)` first.
        batch_size: The number of windows per batch. Windows are sorted by length to minimize padding.
        parallel_batches: Whether each core runs a separate batch. Otherwise all cores share one batch.
    """

    def __init__(self, name: str, batch_size: int = 1, parallel_batches: bool = False) -> None:
        from tokenizers import Tokenizer

        self._executor = ThreadPoolExecutor(get_thread_count() if parallel_batches else 1)
        self._session = _create_session(name, thread_count=1 if parallel_batches else get_thread_count())
        self._tokenizer = Tokenizer.from_file(str(_get_model_directory(name) / "tokenizer.json"))
        self._checkpoint = _CHECKPOINTS[name]
        self._batch_size = batch_size

    def __call__(self, pairs: TextPairs) -> list[str]:
        return [span.text for span in self.predict_spans(pairs)]

    def predict_spans(self, pairs: TextPairs) -> list[ScoredSpan]:
        """Returns the best span for each pair."""
        best_spans = [NO_SPAN] * len(pairs)
        for logits in self.predict_logits(pairs):
            window = logits.window
            padded_end = np.pad(logits.end, (0, _MAX_ANSWER_LENGTH - 1), constant_values=-np.inf)
            # scores[i, j] is the score of the span from token i to token i + j.
            scores = logits.start[:, None] + np.lib.stride_tricks.sliding_window_view(padded_end, _MAX_ANSWER_LENGTH)
            first_token, extra_token_count = divmod(int(scores.argmax()), _MAX_ANSWER_LENGTH)
            start, _ = window.offsets[first_token]
            _, end = window.offsets[first_token + extra_token_count]
            _, context = pairs[window.question_index]
            span = ScoredSpan(scores.max(), context[start:end], logits.no_answer_start + logits.no_answer_end)
            best_spans[window.question_index] = max(best_spans[window.question_index], span)
        return best_spans

    def predict_logits(self, pairs: TextPairs) -> Iterator[WindowLogits]:
        """Yields the logits of every window of `pairs`, from the shortest window to the longest."""
        windows = sorted(self._make_windows(pairs), key=lambda window: len(window.token_ids))
        batches = [windows[start : start + self._batch_size] for start in range(0, len(windows), self._batch_size)]
        outputs = self._executor.map(self._run_batch, batches)
        for batch, (start_logits, end_logits) in zip(batches, outputs, strict=True):
            for window, start, end in zip(batch, start_logits, end_logits, strict=True):
                context = slice(window.context_start, window.context_start + len(window.offsets))
                yield WindowLogits(window, start[context], end[context], start[0], end[0])

    def _make_windows(self, pairs: TextPairs) -> Iterator[Window]:
        unique_contexts = list(dict.fromkeys(context for _, context in pairs))
        context_encodings = dict(zip(unique_contexts, self._tokenizer.encode_batch(unique_contexts), strict=True))
        question_encodings = self._tokenizer.encode_batch([" ".join(question.split()) for question, _ in pairs])
        for question_index, (_, context) in enumerate(pairs):
            *question_ids, separator_id = question_encodings[question_index].ids
            prefix = question_ids[:_MAX_QUESTION_LENGTH] + [separator_id] * self._checkpoint.separator_count
            # The slices remove the special tokens that the tokenizer adds at both ends.
            context_ids = context_encodings[context].ids[1:-1]
            offsets = context_encodings[context].offsets[1:-1]
            window_length = _MAX_SEQUENCE_LENGTH - len(prefix) - 1
            for start in range(0, max(len(context_ids) - _WINDOW_OVERLAP, 1), window_length - _WINDOW_OVERLAP):
                tokens = slice(start, start + window_length)
                token_ids = [*prefix, *context_ids[tokens], separator_id]
                yield Window(question_index, token_ids, len(prefix), offsets[tokens])

    def _run_batch(self, windows: list[Window]) -> list[np.ndarray]:
        pad_token_id = self._checkpoint.pad_token_id
        max_length = max(len(window.token_ids) for window in windows)
        input_ids = np.full((len(windows), max_length), pad_token_id, np.int64)
        for row, window in enumerate(windows):
            input_ids[row, : len(window.token_ids)] = window.token_ids
        attention_mask = (input_ids != pad_token_id).astype(np.int64)
        return self._session.run(None, {"input_ids": input_ids, "attention_mask": attention_mask})
