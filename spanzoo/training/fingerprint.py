"""Computes a run's fingerprint: the settings and data checksums that determine the run's result.

An interrupted run resumes only if the new command has the same fingerprint.
"""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any

from spanzoo.data.examples import Example
from spanzoo.data.soft_labels import SoftLabels
from spanzoo.storage.checksums import compute_checksum, compute_network_checksum
from spanzoo.storage.locations import SHIPPED, find_model
from spanzoo.storage.model_directory import StoredModel, describe_network
from spanzoo.training.hyperparameters import TrainingConfig
from spanzoo.training.index.examples import IndexExample
from spanzoo.training.initialization import Initialization
from spanzoo.training.settings import DEFAULT_GROUP_SIZE, Settings


def compute_fingerprint(
    settings: Settings,
    initialization: Initialization,
    stored: StoredModel,
    config: TrainingConfig,
    training_examples: Sequence[Example],
    validation_examples: Sequence[Example],
    soft_labels: SoftLabels | None,
) -> dict[str, Any]:
    """Returns a JSON object with the value of each setting, and checksums of the data, vectors and network."""
    hidden_sizes = initialization.network.get_values("hidden_size")
    fingerprint = {
        "model": initialization.name,
        "recipe": initialization.recipe,
        "data": _describe_examples(training_examples),
        "validation_data": _describe_examples(validation_examples),
        "soft_labels": compute_checksum(array.tobytes() for array in soft_labels) if soft_labels else None,
        "init_from": _describe_initial_weights(settings, initialization),
        "vectors": compute_checksum([stored.vectors.table.data]),
        "hidden_size": hidden_sizes[0] if hidden_sizes else None,
        # A layer's repr changes between processes, so a layer is recorded by its name.
        "set": {name: getattr(value, "name", repr(value)) for name, value in (settings.set or {}).items()},
        "network": compute_network_checksum(describe_network(stored.model)),
        **dataclasses.asdict(config),
        "max_steps": settings.max_steps,
        "precision": settings.precision,
        "seed": settings.seed,
    }
    if settings.index is not None:
        fingerprint["group_size"] = settings.group_size or DEFAULT_GROUP_SIZE
        fingerprint["index"] = compute_checksum(_serialize_passages([*training_examples, *validation_examples]))
    return fingerprint


def _describe_initial_weights(settings: Settings, initialization: Initialization) -> str | None:
    """Returns a checksum of the initial weights, or the model's name if `--init_from` is a shipped model.

    Using the name lets a run resume after a new release has updated the shipped weights.
    """
    if settings.init_from:
        source_directory = find_model(settings.init_from)
        if source_directory.parent == SHIPPED:
            return source_directory.name
    if initialization.weights:
        return compute_checksum(array.tobytes() for array in initialization.weights.values())
    return None


def _describe_examples(examples: Sequence[Example]) -> str:
    serialized_examples = (
        f"{example.question}\0{example.context}\0{example.answers}\0{example.title}\0".encode(errors="replace")
        for example in examples
    )
    description = f"{len(examples)} questions with {compute_checksum(serialized_examples)}"
    index_example_count = sum(isinstance(example, IndexExample) for example in examples)
    return f"{description} ({index_example_count} on an index)" if index_example_count else description


def _serialize_passages(examples: Sequence[Example]) -> Iterator[bytes]:
    """Yields the passages that the run uses. File paths are omitted, so a run resumes after its documents move."""
    for example in examples:
        if isinstance(example, IndexExample):
            group = [(passage.heading_path, passage.context, passage.answers) for passage in example.group]
            hits = [(hit.passage.heading_path, hit.passage.text) for hit in example.hits]
            yield f"{group}\0{hits}\0".encode(errors="replace")
