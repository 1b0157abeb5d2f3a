"""Decodes a checkpoint's logits into answers, with the same scores as transformers 5.2."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from spanzoo.huggingface.pipeline_arguments import PipelineAnswer, PipelineOptions, make_answer
from spanzoo.huggingface.pipeline_windows import Window
from spanzoo.inference.postprocessing import Logits

_DEFAULT_MAX_ANSWER_TOKENS = 15


class _Span(NamedTuple):
    start: int
    end: int
    probability: float


def decode_answers(
    context: str, windows: Sequence[Window], logits: Sequence[Logits], options: PipelineOptions
) -> list[PipelineAnswer]:
    """Returns the candidate answers from all `windows`, unsorted.

    Spans with the same text, ignoring case, are merged into one answer. The answer's score is the sum of the spans'
    probabilities. The answer's offsets come from the earliest window with such a span, and from the most probable such
    span in that window.
    """
    answer_by_text: dict[str, PipelineAnswer] = {}
    no_answer_probabilities = []
    for window, window_logits in zip(windows, logits, strict=True):
        # The first token represents "no answer", and is normalized together with the tokens of the context.
        tokens = np.concatenate([[0], window.context_indices])
        start_probabilities = _compute_softmax(window_logits.start[tokens])
        end_probabilities = _compute_softmax(window_logits.end[tokens])
        no_answer_probabilities.append(start_probabilities[0] * end_probabilities[0])
        for span in _find_best_spans(window, start_probabilities[1:], end_probabilities[1:], options):
            answer = make_answer(context, span.start, span.end, 0.0)
            answer_by_text.setdefault(answer["answer"].lower(), answer)["score"] += span.probability

    answers = list(answer_by_text.values())
    if options.handle_impossible_answer:
        answers.append(make_answer(context, 0, 0, min(no_answer_probabilities)))
    return answers


def _find_best_spans(
    window: Window, start_probabilities: np.ndarray, end_probabilities: np.ndarray, options: PipelineOptions
) -> list[_Span]:
    """Returns the most probable spans of `window`, best first, with their offsets in the context."""
    token_count = len(start_probabilities)
    max_length = min(options.max_answer_len or _DEFAULT_MAX_ANSWER_TOKENS, token_count)
    first_tokens, extra_lengths = np.indices((token_count, max_length)).reshape(2, -1)
    is_inside = first_tokens + extra_lengths < token_count
    first_tokens = first_tokens[is_inside]
    last_tokens = first_tokens + extra_lengths[is_inside]
    probabilities = start_probabilities[first_tokens] * end_probabilities[last_tokens]

    start_offsets, end_offsets = window.offsets.T
    span_count = options.top_k
    if options.align_to_words:
        start_offsets = start_offsets[np.searchsorted(window.word_ids, window.word_ids, "left")]
        end_offsets = end_offsets[np.searchsorted(window.word_ids, window.word_ids, "right") - 1]
        # Keep extra spans, because several may align to the same words. `decode_answers` sums the probabilities of such
        # spans, so the scores depend on `span_count`.
        span_count = 2 * options.top_k + 10
    return [
        _Span(start_offsets[first_tokens[index]], end_offsets[last_tokens[index]], float(probabilities[index]))
        for index in np.argsort(-probabilities, kind="stable")[:span_count]
    ]


def _compute_softmax(logits: np.ndarray) -> np.ndarray:
    weights = np.exp(logits - logits.max())
    return weights / weights.sum()
