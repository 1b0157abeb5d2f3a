"""Loads a checkpoint as a Keras model. Only the checkpoint's JSON, vocabulary and safetensors files are read."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import keras
import numpy as np
import safetensors.numpy

from spanzoo.data.errors import InputError
from spanzoo.data.text.subwords import get_max_paragraph_subwords
from spanzoo.data.vectors.checkpoint_vectors import CheckpointVectors
from spanzoo.huggingface.architectures import ARCHITECTURES, SPAN_HEAD, TOKEN_EMBEDDINGS, Architecture
from spanzoo.huggingface.tokenizer_files import load_tokenizer
from spanzoo.layers import CheckpointEncoder, RankingHead
from spanzoo.models import Blueprint, CheckpointRanker, CheckpointReader, make_dummy_batch
from spanzoo.storage.checkpoint_files import CHECKPOINT_WEIGHTS, load_checkpoint_config
from spanzoo.storage.model_config import DecodingConfig
from spanzoo.storage.model_directory import StoredModel
from spanzoo.storage.versions import wrap_storage_errors
from spanzoo.storage.weights import assign_weights, get_named_variables

_MAX_ANSWER_WORDS = 30
_MIN_SEQUENCE_LENGTH = 128
_TOKENS_PER_WORD = 1.8  # The token budget per word of a window, about 1.5 times the average for English prose.
_SPAN_HEAD_STANDARD_DEVIATION = 0.02


def load_checkpoint(directory: Path, require_span_head: bool = True) -> StoredModel:
    """Loads a checkpoint as a float32 `CheckpointReader`.

    Args:
        require_span_head: Whether a checkpoint without a span head is an error. If false, a missing span head is
            randomly initialized.
    """
    checkpoint = _Checkpoint(directory)
    if f"{SPAN_HEAD}.weight" not in checkpoint.tensors:
        if require_span_head:
            raise InputError(
                f"{directory} has no trained span head ({SPAN_HEAD}), so it can't answer questions. Use a "
                "question-answering checkpoint, or fine-tune this one with `spanzoo train --init_from`."
            )
        shape = 2, checkpoint.encoder.arguments["hidden_size"]
        kernel = np.random.default_rng(0).normal(0, _SPAN_HEAD_STANDARD_DEVIATION, shape)
        checkpoint.tensors |= {f"{SPAN_HEAD}.weight": kernel, f"{SPAN_HEAD}.bias": np.zeros(2)}

    model = checkpoint.build_model(
        Blueprint(CheckpointReader, encoder=checkpoint.encoder, model_type=checkpoint.model_type)
    )
    max_words = int(get_max_paragraph_subwords(checkpoint.vectors.tokenizer.layout) / _TOKENS_PER_WORD)
    decoding_config = DecodingConfig(min(max_words, DecodingConfig.paragraph_length), _MAX_ANSWER_WORDS)
    return StoredModel(checkpoint.model_type, "tuned", model, checkpoint.vectors, decoding_config)


def load_ranker(directory: Path) -> tuple[CheckpointRanker, CheckpointVectors]:
    """Returns a cross-encoder and its token embeddings. A cross-encoder is a sequence classifier with one label."""
    checkpoint = _Checkpoint(directory)
    score_bias = checkpoint.tensors.get(f"{checkpoint.architecture.ranking_modules[1]}.bias")
    if score_bias is None or score_bias.size != 1:
        raise InputError(f"{directory} has no ranking head. Use a sequence classifier with one label.")
    head = Blueprint(RankingHead, activation=checkpoint.architecture.ranking_activation)
    blueprint = Blueprint(CheckpointRanker, encoder=checkpoint.encoder, ranking_head=head)
    return checkpoint.build_model(blueprint), checkpoint.vectors


class _Checkpoint:
    """The content of a checkpoint's files."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        config = load_checkpoint_config(directory)
        self.model_type = config["model_type"]
        self.architecture = ARCHITECTURES[self.model_type]
        _check_config(directory, config, self.architecture)
        tokenizer, tokenizer_config = load_tokenizer(directory)
        with wrap_storage_errors(directory):
            self.tensors = _load_tensors(directory / CHECKPOINT_WEIGHTS, self.architecture)
            table = self.tensors[TOKEN_EMBEDDINGS]
            if tokenizer.get_vocab_size() > len(table):
                raise ValueError(f"its tokenizer has {tokenizer.get_vocab_size()} tokens for {len(table)} embeddings")
            paragraph_segment = tokenizer.encode("a", "a").type_ids[-1]
            self.encoder = _make_encoder_blueprint(config, self.architecture, paragraph_segment)
        max_length = self.encoder.arguments["position_count"] - self.encoder.arguments["position_offset"]
        if max_length < _MIN_SEQUENCE_LENGTH:
            raise InputError(f"{directory} reads {max_length} tokens at most. The minimum is {_MIN_SEQUENCE_LENGTH}.")
        self.vectors = CheckpointVectors(tokenizer.to_str(), tokenizer_config, table, max_length)

    def build_model(self, blueprint: Blueprint) -> Any:
        """Returns the network of `blueprint`, with this checkpoint's weights."""
        with wrap_storage_errors(self.directory):
            model = blueprint.make("float32")
            model(keras.tree.map_structure(keras.ops.convert_to_tensor, make_dummy_batch(self.vectors.size)))
            names = get_named_variables(model)
            assign_weights(model, {name: self.architecture.join_tensors(name, self.tensors) for name in names})
        return model


def _check_config(directory: Path, config: Mapping[str, Any], architecture: Architecture) -> None:
    """Raises `InputError` for a variant of the architecture that `CheckpointEncoder` doesn't implement."""
    supported_values = {architecture.activation_key: "gelu", "position_embedding_type": "absolute", "is_decoder": False}
    for key, supported_value in supported_values.items():
        if config.get(key, supported_value) != supported_value:
            raise InputError(f"{directory} has {key}={config[key]!r}. Only {supported_value!r} is supported.")


def _make_encoder_blueprint(config: Mapping[str, Any], architecture: Architecture, paragraph_segment: int) -> Blueprint:
    """Returns the encoder's blueprint. A key that is missing from `config` defaults to BERT's value."""
    arguments = {name: config[key] for name, key in architecture.config_keys.items() if key in config}
    if "segment_count" not in architecture.config_keys:
        arguments["segment_count"] = 0
    if architecture.offsets_positions:
        arguments["position_offset"] = config.get("pad_token_id", 1) + 1
    uses_segments = arguments.get("segment_count", 2) > 1 and not architecture.offsets_positions
    return Blueprint(CheckpointEncoder, **arguments, paragraph_segment=paragraph_segment if uses_segments else 0)


def _load_tensors(path: Path, architecture: Architecture) -> dict[str, np.ndarray]:
    """Returns the tensors by their current names in transformers, without the architecture's `weight_prefix`."""
    try:
        tensors = safetensors.numpy.load_file(path)
    except safetensors.SafetensorError as error:
        raise ValueError(f"{path.name} is truncated or corrupt") from error

    def normalize_name(name: str) -> str:
        name = name.removeprefix(architecture.weight_prefix)
        return name.replace("LayerNorm.gamma", "LayerNorm.weight").replace("LayerNorm.beta", "LayerNorm.bias")

    return {normalize_name(name): array for name, array in tensors.items()}
