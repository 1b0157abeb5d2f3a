"""Cuts long texts into overlapping windows, so that a model can find answers beyond its `paragraph_length`."""

from typing import NamedTuple

from spanzoo.data.arrays import Array, get_namespace
from spanzoo.data.text.ragged import compute_row_splits, expand_ranges


class Ranges(NamedTuple):
    """Ranges of consecutive positions, such as the words of each text or window."""

    starts: Array
    lengths: Array

    def take(self, indices: Array) -> "Ranges":
        xp = get_namespace(self.starts, indices)
        return Ranges(xp.take(self.starts, indices), xp.take(self.lengths, indices))

    def get_padded_positions(self, length: Array) -> tuple[Array, Array]:
        """Returns the positions in each range and their mask, both with the shape (ranges, length).

        A range that is shorter than `length` is padded by repeating its last position.
        """
        xp = get_namespace(self.starts)
        offsets = xp.arange(length)
        positions = self.starts[:, None] + xp.minimum(offsets, self.lengths[:, None] - 1)
        return positions, offsets < self.lengths[:, None]


def get_text_ranges(row_splits: Array) -> Ranges:
    """Returns the range of each row of a ragged array."""
    return Ranges(row_splits[:-1], row_splits[1:] - row_splits[:-1])


def cut_windows(texts: Ranges, length: int) -> tuple[Ranges, Array]:
    """Splits each text into the minimum number of `length`-word windows, with an overlap of at least `length // 4`.

    Returns:
        The windows, and their row splits by text. A blank text has no window.
    """
    xp = get_namespace(texts.starts)
    stride = length - length // 4
    excess = xp.maximum(texts.lengths - length, 0)
    window_counts = xp.where(texts.lengths > 0, 1 + (excess + stride - 1) // stride, 0)
    window_numbers, text_indices = expand_ranges(xp.zeros_like(window_counts), window_counts)
    offsets = xp.minimum(window_numbers * stride, xp.take(excess, text_indices))
    window_texts = texts.take(text_indices)
    windows = Ranges(window_texts.starts + offsets, xp.minimum(window_texts.lengths, length))
    return windows, compute_row_splits(window_counts)
