"""Migrates a model directory's config and weight names from any format version to the current version."""

from collections.abc import Iterable, Mapping
from typing import Any

from spanzoo.storage.migrations import renames, version_1
from spanzoo.storage.migrations.renames import rename_keys


def is_model_config(config: Any) -> bool:
    """Returns whether a JSON value is the config of a model directory, in any format version."""
    if not isinstance(config, dict):
        return False
    return rename_keys(config, renames.CONFIG_KEYS).keys() >= {"format_version", "preset", "decoding"}


def migrate_config(config: dict[str, Any]) -> dict[str, Any]:
    """Returns the content of a config.json in the current layout."""
    version = config["format_version"]
    if version < 2:
        config = version_1.upgrade_config(config)
    if version < 3:
        config = rename_keys(config, renames.CONFIG_KEYS)
        config["network"] = migrate_network(config["network"])
        config["decoding"] = rename_keys(config["decoding"], renames.DECODING_KEYS)
        config["vectors"] = rename_keys(config["vectors"], renames.VECTORS_KEYS)
        config["parts"] = rename_keys(config.get("parts", {}), renames.CASCADE_STAGES)
    return config


def get_tensor_file_version(metadata: Mapping[str, Any] | None) -> int:
    """Returns the format version of a weights or checkpoint file, given its JSON `metadata`.

    Each file has its own version because a resumed run rewrites its files one at a time.
    """
    metadata = metadata or {}
    return int(metadata.get("format_version", metadata.get("names", 1)))


def migrate_weight_names(weights: Mapping[str, Any], version: int, expected_names: Iterable[str]) -> dict[str, Any]:
    """Returns `weights`, which were stored in format `version`, under their current names.

    Args:
        weights: arrays by their stored names.
        version: the result of `get_tensor_file_version`.
        expected_names: the weight names of the model that will load `weights`. They are required if `version` is 1 or
            the model is a user's class. A user's layer keeps its name even if a spanzoo layer of that name was renamed.
    """
    if version >= 3:
        return dict(weights)
    expected_by_key = {}
    for expected_name in expected_names:
        key = _rename_layers(expected_name)
        expected_by_key[version_1.undo_layer_moves(key) if version == 1 else key] = expected_name
    migrated = {}
    for stored_name, array in weights.items():
        key = _rename_layers(stored_name)
        migrated[expected_by_key.get(key, key)] = array
    return migrated


def _rename_layers(weight_name: str) -> str:
    return "/".join(renames.LAYERS.get(component, component) for component in weight_name.split("/"))


def migrate_network(value: Any) -> Any:
    """Renames the classes and arguments in a `Blueprint`'s JSON. Returns any other `value` unchanged."""
    if not isinstance(value, dict) or value.keys() != {"class", "arguments"}:
        return value
    class_name = value["class"]
    arguments = rename_keys(value["arguments"], renames.ARGUMENTS.get(class_name, {}))
    return {
        "class": renames.CLASSES.get(class_name, class_name),
        "arguments": {name: migrate_network(argument) for name, argument in arguments.items()},
    }
