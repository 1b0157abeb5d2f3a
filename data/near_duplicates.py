"""Finds near-duplicate texts, which differ only in punctuation, a page footer or a few words.

Texts are compared by their shingles: overlapping substrings of a fixed length.
"""

import re
from collections.abc import Iterator, Sequence

import numpy as np

_ASCII_NON_ALPHANUMERIC = bytes(code for code in range(128) if not chr(code).isalnum())
_UNICODE_NON_ALPHANUMERIC = re.compile(r"[^\x00-\x7f\w]")
_SHINGLE_BYTES = 32  # About seven words.
# The upper bound on the hash of a sampled shingle. Sampling by hash keeps one shingle in eight, and selects the same
# shingles in every text.
_MAX_SAMPLED_HASH = np.uint64(2**64 // 8)
_HASH_MULTIPLIERS = np.array(
    [0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0xD6E8FEB86659FD93, 0xFF51AFD7ED558CCD], np.uint64
)


def find_near_duplicates(texts: Sequence[str]) -> Iterator[tuple[int, int]]:
    """Yields the index pairs of texts that share at least half of the shorter text's shingles.

    Each shingle is counted only between a text and the first text that contains the shingle. The pairs therefore
    connect each cluster of near duplicates, but don't include every pair in the cluster. The run time is linear in the
    total length of `texts`.
    """
    normalized_texts = [_normalize_text(text) for text in texts]
    # Exact duplicates are found separately, because a short text may have no sampled shingle.
    first_indices: dict[bytes, int] = {}
    for index, text in enumerate(normalized_texts):
        first_index = first_indices.setdefault(text, index)
        if first_index != index:
            yield first_index, index

    shingle_hashes = [_hash_shingles(text) for text in normalized_texts]
    shingle_counts = np.array([len(hashes) for hashes in shingle_hashes])
    text_indices = np.repeat(np.arange(len(texts)), shingle_counts)
    _, first_occurrences, shingle_ids = np.unique(
        np.concatenate(shingle_hashes), return_index=True, return_inverse=True
    )
    first_text_indices = text_indices[first_occurrences][shingle_ids]
    pair_ids = first_text_indices * len(texts) + text_indices
    pair_ids, shared_counts = np.unique(pair_ids[first_text_indices != text_indices], return_counts=True)
    earlier_indices, later_indices = np.divmod(pair_ids, len(texts))
    is_duplicate = 2 * shared_counts >= np.minimum(shingle_counts[earlier_indices], shingle_counts[later_indices])
    yield from zip(earlier_indices[is_duplicate].tolist(), later_indices[is_duplicate].tolist(), strict=True)


def _normalize_text(text: str) -> bytes:
    """Returns the case-folded letters and digits of `text`, in UTF-8."""
    return _UNICODE_NON_ALPHANUMERIC.sub("", text.casefold()).encode().translate(None, _ASCII_NON_ALPHANUMERIC)


def _hash_shingles(text: bytes) -> np.ndarray:
    """Returns a sample of the shingle hashes of `text`: the distinct hashes below `_MAX_SAMPLED_HASH`."""
    shingle_count = len(text) - _SHINGLE_BYTES + 1
    if shingle_count <= 0:
        return np.empty(0, np.uint64)
    # Row i is a view of the shingle at byte offset i, as four 64-bit integers.
    shingles = np.ndarray((shingle_count, len(_HASH_MULTIPLIERS)), "<u8", text, strides=(1, 8))
    hashes = shingles @ _HASH_MULTIPLIERS
    return np.fromiter(set(hashes[hashes < _MAX_SAMPLED_HASH].tolist()), np.uint64)
