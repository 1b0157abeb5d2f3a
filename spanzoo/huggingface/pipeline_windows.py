"""Splits a question and its context into the overlapping token sequences that a checkpoint reads."""

import re
from dataclasses import dataclass

import numpy as np
from tokenizers import Tokenizer

from spanzoo.data.errors import InputError, format_value
from spanzoo.huggingface.pipeline_arguments import PipelineInput

_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True)
class Window:
    """One model input: the question, a slice of the context, and the special tokens.

    Attributes:
        ids, type_ids: The checkpoint's inputs, with the shape (tokens,).
        context_indices: The index in `ids` of each token of the context, with the shape (context tokens,).
        offsets: The start and end offsets in code points of each context token, with the shape (context tokens, 2).
        word_ids: The index of the word that each context token belongs to, with the shape (context tokens,).
    """

    ids: np.ndarray
    type_ids: np.ndarray
    context_indices: np.ndarray
    offsets: np.ndarray
    word_ids: np.ndarray


def split_into_windows(
    tokenizer: Tokenizer, pair: PipelineInput, max_seq_len: int, doc_stride: int, max_question_len: int | None
) -> list[Window]:
    """Returns windows of up to `max_seq_len` tokens. Consecutive windows share `doc_stride` context tokens.

    The tokenizer's own truncation isn't used, because enabling it would affect other threads that share `tokenizer`.
    """
    # The tokenizer rejects lone surrogates. U+FFFD keeps the offsets, and BERT's tokenizer ignores it, unlike "?".
    question, context = (_SURROGATE.sub("\ufffd", text) for text in pair)
    encoding = tokenizer.encode(question, context)
    sequence_ids = np.array(encoding.sequence_ids, object)
    is_context = sequence_ids == 1
    is_in_every_window = ~is_context
    if max_question_len is not None:
        is_in_every_window[np.flatnonzero(sequence_ids == 0)[max_question_len:]] = False
    common_tokens = np.flatnonzero(is_in_every_window)
    context_tokens = np.flatnonzero(is_context)

    capacity = max_seq_len - len(common_tokens)
    if len(context_tokens) <= capacity:
        window_starts = range(1)
    elif capacity > doc_stride:
        window_starts = range(0, len(context_tokens) - doc_stride, capacity - doc_stride)
    else:
        raise InputError(
            f"The question {format_value(pair.question)} leaves {max(capacity, 0)} of `max_seq_len`={max_seq_len} "
            f"tokens for the context, which must be more than `doc_stride`={doc_stride}. Shorten the question, pass "
            "`max_question_len`, or change those two options."
        )

    ids = np.array(encoding.ids)
    type_ids = np.array(encoding.type_ids)
    offsets = np.array(encoding.offsets)
    word_ids = np.array(encoding.word_ids, object)
    windows = []
    for start in window_starts:
        window_tokens = context_tokens[start : start + capacity]
        tokens = np.union1d(common_tokens, window_tokens)
        context_indices = np.flatnonzero(is_context[tokens])
        windows.append(
            Window(
                ids[tokens],
                type_ids[tokens],
                context_indices,
                offsets[window_tokens],
                word_ids[window_tokens].astype(int),
            )
        )
    return windows
