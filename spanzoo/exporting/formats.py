"""`spanzoo.export`, which dispatches to the exporter for each format."""

import os

from spanzoo.data.errors import InputError
from spanzoo.exporting.checkpoint_export import export_checkpoint
from spanzoo.exporting.onnx_export import export_onnx
from spanzoo.exporting.saved_model import export_saved_model
from spanzoo.inference.reader import Reader

_EXPORTERS = {"saved_model": export_saved_model, "onnx": export_onnx, "huggingface": export_checkpoint}


def export(
    reader: Reader, directory: str | os.PathLike[str], overwrite: bool = False, format: str = "saved_model"
) -> None:
    """Exports the model of `reader` to `directory`.

    Args:
        overwrite: Whether to replace an earlier export of the same format. Other files are never replaced.
        format: The export format. "saved_model" writes a TensorFlow SavedModel. "onnx" writes a directory that
            `Reader.load` opens without TensorFlow. "huggingface" writes a checkpoint for transformers, and requires a
            model that was loaded from a checkpoint.
    """
    if format not in _EXPORTERS:
        raise InputError(f'`format` must be "saved_model", "onnx" or "huggingface". Received: {format!r}')
    _EXPORTERS[format](reader, directory, overwrite)
