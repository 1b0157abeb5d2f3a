"""The parser for questions that are Python objects: a list of dicts, a pandas DataFrame or a `datasets.Dataset`."""

import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from spanzoo.data.errors import InputError, format_value
from spanzoo.data.formats.field_names import Record, RequiredFields
from spanzoo.data.formats.field_values import parse_answer_cells
from spanzoo.data.formats.nested_records import extract_records

Rows = list[Any] | Mapping[str, Any]


def collect_rows(data: Any) -> Rows:
    """Returns the rows of a table, or the items of another iterable, as a list. A mapping is returned unchanged."""
    if is_data_frame(data):
        return _convert_data_frame(data)
    if _is_instance(data, "datasets", "DatasetDict", "IterableDatasetDict"):
        raise InputError(f"The data is a {type(data).__name__}. Pass one of its splits: {', '.join(map(str, data))}.")
    if _is_instance(data, "datasets", "Dataset", "IterableDataset"):
        return list(data.with_format(None))  # Other formats yield tensors or tables instead of dicts.
    if isinstance(data, Mapping):
        return data
    if not isinstance(data, Iterable) or isinstance(data, bytes):
        raise InputError(
            "The data must be a name, a path, a list of dicts or of spanzoo.Example, a pandas DataFrame or a "
            f"datasets.Dataset. Received: {format_value(data)}"
        )
    return list(data)


def is_data_frame(value: Any) -> bool:
    return _is_instance(value, "pandas", "DataFrame")


def read_memory_records(rows: Rows, required_fields: RequiredFields) -> Iterator[Record]:
    """Yields the records of `rows`. A record's location is its index in the list, such as "[3]"."""
    for record in extract_records(_convert_to_json_types(rows), "", required_fields):
        # In a table that was read from a CSV file, lists and dicts are still strings and must be parsed.
        parse_answer_cells(record.fields)
        yield record


def _is_instance(value: Any, module_name: str, *class_names: str) -> bool:
    """Returns whether `value` is an instance of any of `class_names` in the optional library `module_name`.

    The library is never imported here, because an instance can exist only if the library is already imported.
    """
    module = sys.modules.get(module_name)
    # `getattr` has a default, because a user's module may have the library's name without defining these classes.
    return any(isinstance(value, getattr(module, class_name, ())) for class_name in class_names)


def _convert_data_frame(frame: Any) -> list[dict[str, Any]]:
    """Returns a dict for each row of `frame`. A named index, such as "id", counts as a column."""
    if frame.columns.has_duplicates:
        name = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f"The DataFrame has several columns named {format_value(name)}. Rename all but one.")
    if index_names := [name for name in frame.index.names if name is not None and name not in frame.columns]:
        frame = frame.reset_index(level=index_names)
    return frame.to_dict("records")


def _convert_to_json_types(value: Any) -> Any:
    """Converts NumPy values, tuples and mappings to the types that a parsed JSON file has."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _convert_to_json_types(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_convert_to_json_types(item) for item in value]
    return value
