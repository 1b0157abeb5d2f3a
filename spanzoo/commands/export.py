"""The `spanzoo export` command."""

from absl import flags

import spanzoo
from spanzoo.commands.common import MODEL_HELP
from spanzoo.storage.locations import DEFAULT_MODEL

_MESSAGES_BY_FORMAT = {
    "saved_model": "Wrote a SavedModel to {}. To load it, import tensorflow_text, then call tf.saved_model.load.",
    "onnx": "Wrote an ONNX export to {}. Pass it as --model, or to Reader.load. It needs no TensorFlow and no network.",
    "huggingface": "Wrote a checkpoint to {}. Load it in transformers with AutoModelForQuestionAnswering.",
}


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string("model", DEFAULT_MODEL, MODEL_HELP, values)
    format_help = "onnx answers without TensorFlow; huggingface writes a fine-tuned checkpoint for transformers."
    flags.DEFINE_enum("format", "saved_model", list(_MESSAGES_BY_FORMAT), format_help, values)
    flags.DEFINE_string("output", "exported", "The directory to write.", values)
    flags.DEFINE_bool("overwrite", False, "Replace an existing export of the same format.", values)


def run(values: flags.FlagValues) -> None:
    reader = spanzoo.Reader.load(values.model)
    spanzoo.export(reader, values.output, values.overwrite, values.format)
    print(_MESSAGES_BY_FORMAT[values.format].format(values.output))
