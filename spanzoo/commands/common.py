"""Flags and validation shared by several commands."""

from absl import flags

import spanzoo

MODEL_HELP = "A model directory, a Hugging Face checkpoint, a run under runs/, or shipped weights, such as final-squad."


def define_data_flags(values: flags.FlagValues, default: str | None) -> None:
    flags.DEFINE_string("data", default, "squad, squad2, sample, or a JSON, CSV, TSV, Excel or Parquet file.", values)
    flags.DEFINE_bool("skip_invalid", False, "Skip invalid questions, and report how many there were.", values)


def define_backend_flag(values: flags.FlagValues) -> None:
    description = "keras can use a GPU. Default: onnx if the model has ONNX graphs."
    flags.DEFINE_enum("backend", None, ["onnx", "keras"], description, values)


def define_min_score_flag(values: flags.FlagValues) -> None:
    flags.DEFINE_float("min_score", 0, "Omit answers with a lower score. Range: 0 to 1.", 0, 1, flag_values=values)


def define_index_flag(values: flags.FlagValues) -> None:
    flags.DEFINE_string("index", None, "Answer from this index, created by `spanzoo index`.", values)
    define_rerank_flag(values)


def define_rerank_flag(values: flags.FlagValues) -> None:
    description = "Rerank an index's passages with a cross-encoder. --norerank is faster, and less accurate."
    flags.DEFINE_bool("rerank", True, description, values)


def open_index(values: flags.FlagValues) -> "spanzoo.Collection | None":
    """Opens `--index`, if it was passed. Raises for a missing or corrupt index, before the model is loaded."""
    if values.index is None:
        return None
    collection = spanzoo.Collection(values.index, values.rerank)
    collection.check_index()
    return collection
