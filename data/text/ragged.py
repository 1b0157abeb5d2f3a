"""Operations on ragged arrays, which store rows of unequal lengths concatenated in one array.

Row i consists of the values from `row_splits[i]` up to `row_splits[i + 1]`. Every operation uses memory that is linear
in the number of values.
"""

from spanzoo.data.arrays import Array, get_namespace


def get_row_indices(row_splits: Array) -> Array:
    """Returns the row index of each value.

    TensorFlow's `value_rowids` is not used, because it needs memory proportional to row count × longest row length.
    """
    return get_namespace(row_splits).cumsum(count_row_starts(row_splits)) - 1


def count_row_starts(row_splits: Array) -> Array:
    """Returns, for each value, the number of rows that start at the value's position.

    The count exceeds 1 if empty rows directly precede the value's row.
    """
    xp = get_namespace(row_splits)
    row_splits = xp.cast(row_splits, "int32")
    return xp.segment_sum(xp.ones_like(row_splits), row_splits, row_splits[-1] + 1)[:-1]


def compute_row_splits(row_lengths: Array) -> Array:
    xp = get_namespace(row_lengths)
    return xp.pad(xp.cumsum(xp.cast(row_lengths, "int32")), 1, 0)


def expand_ranges(starts: Array, lengths: Array) -> tuple[Array, Array]:
    """Concatenates `range(starts[i], starts[i] + lengths[i])` over all i.

    Returns the concatenated values, and the range index i of each value.
    """
    xp = get_namespace(starts, lengths)
    row_splits = compute_row_splits(lengths)
    rows = get_row_indices(row_splits)
    return xp.arange(row_splits[-1]) + xp.take(starts - row_splits[:-1], rows), rows


def shift_right(values: Array, fill_value: int | bool) -> Array:
    """Shifts the vector `values` right by one position. The first entry becomes `fill_value`."""
    return get_namespace(values).pad(values, 1, 0, fill_value)[:-1]


def shift_left(values: Array, fill_value: int | bool) -> Array:
    """Shifts the vector `values` left by one position. The last entry becomes `fill_value`."""
    return get_namespace(values).pad(values, 0, 1, fill_value)[1:]


def gather_columns(matrix: Array, columns: Array) -> Array:
    """Returns `matrix[i, columns[i, j]]` for each i and j. A `matrix` with one row is broadcast to all rows."""
    xp = get_namespace(matrix, columns)
    row_count, width = xp.shape(matrix)[0], xp.shape(matrix)[1]
    flat = xp.reshape(matrix, [-1, *matrix.shape[2:]])
    return xp.take(flat, columns + width * xp.arange(row_count)[:, None])


def get_group_max(values: Array, group_ids: Array) -> Array:
    """Returns, for each value, the maximum of its group. `group_ids` must be consecutive and start at 0 or 1."""
    xp = get_namespace(values)
    return xp.take(xp.segment_max(values, group_ids, xp.size(group_ids) + 1), group_ids)


def get_group_bounds(group_ids: Array) -> tuple[Array, Array]:
    """Returns, for each position, the first and the last position that have the same group id."""
    xp = get_namespace(group_ids)
    positions = xp.arange(xp.size(group_ids))
    return -get_group_max(-positions, group_ids), get_group_max(positions, group_ids)
