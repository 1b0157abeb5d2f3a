"""Finds and validates the files of a Hugging Face checkpoint. This module doesn't import TensorFlow."""

from pathlib import Path
from typing import Any

from spanzoo.data.errors import InputError
from spanzoo.storage.json_files import load_json
from spanzoo.storage.versions import wrap_storage_errors

CHECKPOINT_CONFIG = "config.json"
CHECKPOINT_WEIGHTS = "model.safetensors"
TOKENIZER_CONFIG = "tokenizer_config.json"
TOKENIZER_JSON = ("tokenizer.json",)
BYTE_PAIR_FILES = ("vocab.json", "merges.txt")
WORD_PIECE_FILES = ("vocab.txt",)
TOKENIZER_FILE_SETS = (TOKENIZER_JSON, BYTE_PAIR_FILES, WORD_PIECE_FILES)  # in order of preference
MODEL_TYPES = ("bert", "distilbert", "electra", "roberta", "xlm-roberta")


def is_checkpoint(directory: Path) -> bool:
    """Returns whether the config.json in `directory` is a transformers config rather than a spanzoo config."""
    try:
        config = load_json(directory / CHECKPOINT_CONFIG)
    except (OSError, ValueError):
        return False
    return isinstance(config, dict) and "model_type" in config


def load_checkpoint_config(directory: Path, name: str | None = None) -> dict[str, Any]:
    """Returns the content of config.json. Raises `InputError` for an unsupported architecture.

    If `name` is given, the error message uses it in place of `directory`.
    """
    with wrap_storage_errors(directory):
        config = dict(load_json(directory / CHECKPOINT_CONFIG))
    if config.get("model_type") not in MODEL_TYPES:
        raise InputError(
            f"{name or directory} has the architecture {config.get('model_type')!r}, which is not supported. "
            f"Use a checkpoint whose model_type is one of: {', '.join(MODEL_TYPES)}."
        )
    return config


def list_checkpoint_files(directory: Path, name: str | None = None) -> list[str]:
    """Returns the names of the files used to load the checkpoint. Raises `InputError` if a required one is missing.

    If `name` is given, the error message uses it in place of `directory`.
    """
    tokenizer_files = find_tokenizer_files(directory)
    if not tokenizer_files:
        raise InputError(
            f"{name or directory} has no tokenizer.json. Add one with transformers: "
            "`AutoTokenizer.from_pretrained(name).save_pretrained(directory)`."
        )
    if not (directory / CHECKPOINT_WEIGHTS).is_file():
        raise InputError(
            f"{name or directory} has no {CHECKPOINT_WEIGHTS}. Other weight files are not read, because loading a "
            "pickle can run code. Load the checkpoint in transformers, and write it with `save_pretrained`."
        )
    optional_files = [TOKENIZER_CONFIG] if (directory / TOKENIZER_CONFIG).is_file() else []
    return [CHECKPOINT_CONFIG, CHECKPOINT_WEIGHTS, *tokenizer_files, *optional_files]


def find_tokenizer_files(directory: Path) -> tuple[str, ...]:
    """Returns the first of `TOKENIZER_FILE_SETS` that is complete in `directory`, or an empty tuple."""
    return next((names for names in TOKENIZER_FILE_SETS if all((directory / name).is_file() for name in names)), ())
