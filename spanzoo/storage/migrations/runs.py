"""Migrates a run directory's run.json and checkpoint metadata from any format version to the current version."""

from collections.abc import Callable
from typing import Any

from spanzoo.storage.checksums import compute_network_checksum
from spanzoo.storage.migrations import renames, version_1
from spanzoo.storage.migrations.models import get_tensor_file_version
from spanzoo.storage.migrations.renames import rename_keys

# The entries of a version 1 fingerprint that are not fields of `TrainingConfig`.
_NON_CONFIG_KEYS = (
    "model",
    "recipe",
    "data",
    "validation_data",
    "soft_labels",
    "vectors",
    "hidden_size",
    "set",
    "max_steps",
    "precision",
    "seed",
)


def is_run_record(record: Any) -> bool:
    """Returns whether a JSON value is the content of a run.json, in any format version."""
    if not isinstance(record, dict):
        return False
    return rename_keys(record, renames.RUN_KEYS).keys() >= {"format_version", "finished", "fingerprint"}


def migrate_run_record(record: dict[str, Any], load_network: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """Returns the content of a run.json in the current layout.

    Args:
        record: the stored content.
        load_network: returns the migrated `network` of the run's config.json.
    """
    version = record["format_version"]
    if version >= 3:
        return record
    record = rename_keys(record, renames.RUN_KEYS)
    fingerprint = record["fingerprint"]
    if version == 1:
        fingerprint = version_1.upgrade_fingerprint(fingerprint)
    fingerprint = rename_keys(fingerprint, renames.TRAINING_CONFIG_KEYS)
    fingerprint |= renames.SCHEDULES[fingerprint["schedule"]]
    if version == 1:
        # The defaults have changed since version 1, so the run keeps its original defaults.
        record["training_defaults"] = {key: fingerprint[key] for key in fingerprint if key not in _NON_CONFIG_KEYS}
        record["group_near_duplicates"] = False
    else:
        # The checksum depends on the renamed arguments.
        fingerprint["network"] = compute_network_checksum(load_network())
        if any(map(_contains_renamed_argument, fingerprint["set"])):
            del fingerprint["set"]  # the network's checksum still detects a different `--set`
    return record | {"fingerprint": fingerprint}


def migrate_checkpoint_metadata(metadata: dict[str, Any], initial_batch_size: int) -> dict[str, Any]:
    """Returns a checkpoint's JSON metadata in the current layout. Before version 3, the batch size never changed."""
    if get_tensor_file_version(metadata) >= 3:
        return metadata
    return metadata | {"batch_size": initial_batch_size, "history": migrate_history(metadata["history"])}


def migrate_history(history: dict[str, Any]) -> dict[str, Any]:
    """Returns the content of a history.json with the current keys."""
    return history | {
        "validation": [rename_keys(entry, renames.VALIDATION_KEYS) for entry in history["validation"]],
        "best": history["best"] and rename_keys(history["best"], renames.VALIDATION_KEYS),
    }


def _contains_renamed_argument(argument_path: str) -> bool:
    old_names = {name for class_renames in renames.ARGUMENTS.values() for name in class_renames}
    return not old_names.isdisjoint(argument_path.split("."))
