"""The parser for Parquet files with one row per question or per paragraph."""

from collections.abc import Iterator
from pathlib import Path

from spanzoo.data.errors import InputError
from spanzoo.data.files.compression import MAX_BYTES, make_size_limit_error
from spanzoo.data.formats.field_names import Record, RequiredFields
from spanzoo.data.formats.nested_records import extract_records

_BATCH_SIZE = 256


def read_parquet_records(content: bytes, path: Path, required_fields: RequiredFields) -> Iterator[Record]:
    """Yields the records of the Parquet file `content`. `path` is used only in error messages."""
    try:
        import pyarrow.parquet  # Imported lazily, because it is slow to import and optional.
    except ModuleNotFoundError as error:
        raise InputError(f"{path} is a Parquet file, which requires pyarrow. Run `pip install pyarrow`.") from error

    byte_count = 0
    row_number = 0
    try:
        for batch in pyarrow.parquet.ParquetFile(pyarrow.BufferReader(content)).iter_batches(_BATCH_SIZE):
            byte_count += batch.nbytes
            if byte_count > MAX_BYTES:
                raise make_size_limit_error(path, MAX_BYTES)
            for row in batch.to_pylist():
                row_number += 1
                yield from extract_records(row, f"row {row_number}", required_fields)
    except (pyarrow.ArrowException, OSError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is a Parquet file that is damaged or truncated. Export it again.") from error
