"""Defines and loads a model directory's config.json. This module imports neither TensorFlow nor Keras."""

import dataclasses
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from spanzoo.storage.json_files import load_json
from spanzoo.storage.locations import CONFIG
from spanzoo.storage.migrations.models import migrate_config
from spanzoo.storage.versions import FORMAT_VERSION, read_format_version, wrap_storage_errors


@dataclass(frozen=True)
class DecodingConfig:
    """The settings that turn a model's logits into scored answers.

    Attributes:
        paragraph_length: the number of words in a window.
        max_answer_words: the maximum length of an answer span, in words.
        supports_no_answer: whether the model was trained with a no-answer outcome.
        constrain_boundaries: whether spans must follow the boundary rules in docs/answering.md. False for the models of
            the `paper` recipe.
        calibration: the coefficients of two logistic regressions, which estimate the probability that a span is
            correct and the probability that the texts contain no answer. If None, the model's raw probabilities are
            used.
        reads_heading_path: whether each passage from an index is prefixed with its heading path before the model reads
            it. True for a model that was trained with `--index`.
    """

    paragraph_length: int = 250
    max_answer_words: int = 15
    supports_no_answer: bool = True
    constrain_boundaries: bool = True
    calibration: list[list[float]] | None = None
    reads_heading_path: bool = False


@dataclass(frozen=True)
class ModelConfig:
    """The content of config.json.

    Attributes:
        preset: the name of the preset, or of the user's class.
        recipe: "tuned" or "paper".
        network: the model's `Blueprint`, as JSON.
        decoding_config: the settings that turn the model's logits into scored answers.
        vectors: the source of the word vectors, in one of three forms. `{"hub": arguments}` refers to vectors on the
            hub, by the arguments of `load_hub_vectors`. `{"subwords": bool}` means that the directory contains the
            vectors. `{"checkpoint": true, "max_length": int}` means that the directory contains a checkpoint's
            tokenizer and token embeddings.
        parts: maps each stage of a cascade to the name of the sibling directory that contains the stage's weights. Used
            only by a cascade without a weights file.
    """

    preset: str
    recipe: str
    network: dict[str, Any]
    decoding_config: DecodingConfig
    vectors: dict[str, Any]
    parts: dict[str, str] = field(default_factory=dict)

    def to_json(self) -> dict[str, Any]:
        """Returns the content of config.json in the current format."""
        content = {
            "format_version": FORMAT_VERSION,
            "preset": self.preset,
            "recipe": self.recipe,
            "network": self.network,
            "decoding": dataclasses.asdict(self.decoding_config),
            "vectors": self.vectors,
        }
        if self.parts:
            content["parts"] = self.parts
        return content


def load_config(directory: Path) -> ModelConfig:
    """Loads a model directory's config.json, and migrates it from an older format version.

    Raises `StorageError` if the file is damaged, or if its format is newer than this release supports.
    """
    with wrap_storage_errors(directory):
        content = load_json(directory / CONFIG)
        read_format_version(directory, content)
        content = migrate_config(content)
        return ModelConfig(
            preset=content["preset"],
            recipe=content["recipe"],
            network=content["network"],
            decoding_config=DecodingConfig(**content["decoding"]),
            vectors=content["vectors"],
            parts=content.get("parts", {}),
        )
