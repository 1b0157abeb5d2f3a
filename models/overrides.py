"""Overrides a network's arguments and parts by name, for `--set` and `from_preset`."""

from collections.abc import Mapping
from typing import Any

import keras

from spanzoo.layers.base import Layer
from spanzoo.layers.blueprint import Blueprint, convert_to_blueprint, get_constructor_parameters

_PART_ALIASES = {"highway_maxout": "dynamic"}  # `DynamicDecoder` consists of `HighwayMaxout` layers
_INHERITED_ARGUMENTS = ("hidden_size", "dropout")


def apply_overrides(network: Blueprint, overrides: Mapping[str, Any]) -> Blueprint:
    """Returns `network` with `overrides` applied. Raises `ValueError` for an unknown name or a value of the wrong type.

    Args:
        network: the blueprint to start from.
        overrides: the new values, keyed by argument name or path, such as "dropout" or "encoder.dropout". A part is an
            argument whose value is a layer. The new value of a part can be a class name, such as "LinearDecoder",
            "linear_decoder" or "linear".
    """
    part_names = [name for name in overrides if any(isinstance(value, Blueprint) for value in network.get_values(name))]
    # Parts are replaced first, so that the other overrides apply to the new parts.
    for name in part_names:
        part = convert_to_blueprint(overrides[name])
        if not isinstance(part, Blueprint):
            part = _make_part_blueprint(str(part), name.split(".")[-1], network)
        network = network.changed(name, part)
    for name, value in overrides.items():
        if name not in part_names:
            network = _override_argument(network, name, convert_to_blueprint(value))
    return network


def find_class(name: str, base_class: type = Layer) -> type | None:
    """Returns the most recently defined subclass of `base_class` with this `name`, ignoring case and underscores."""
    normalized_name = name.replace("_", "").lower()
    for registered in reversed(keras.saving.get_custom_objects().values()):
        is_subclass = isinstance(registered, type) and issubclass(registered, base_class)
        if is_subclass and registered.__name__.lower() == normalized_name:
            return registered
    return None


def _override_argument(network: Blueprint, name: str, value: Any) -> Blueprint:
    current_values = network.get_values(name)
    if not current_values and name in get_constructor_parameters(network.layer_class):
        # The parameter has no default value, so the blueprint doesn't contain it yet.
        return Blueprint(network.layer_class, **network.arguments, **{name: value})
    if current_values and not _has_compatible_type(value, current_values[0]):
        raise ValueError(f"{name} is {current_values[0]!r}, so it can't be set to {value!r}, which has another type.")
    return network.changed(name, value)


def _make_part_blueprint(class_name: str, part_name: str, network: Blueprint) -> Blueprint:
    """Returns a blueprint of the class `class_name`, with the `hidden_size` and `dropout` of `network`."""
    layer_class = find_class(_PART_ALIASES.get(class_name, class_name) + part_name) or find_class(class_name)
    if layer_class is None:
        raise ValueError(
            f"There is no {part_name} {class_name!r}. Name a class of spanzoo.layers, or import one of your own."
        )
    arguments = {}
    for name in _INHERITED_ARGUMENTS:
        values = network.get_values(name)
        if values and name in get_constructor_parameters(layer_class):
            arguments[name] = values[0]
    return Blueprint(layer_class, **arguments)


def _has_compatible_type(value: Any, current_value: Any) -> bool:
    """Returns whether `value` has the type of `current_value`. Rejects the truthy string "no" for a bool."""
    if value is None or current_value is None:
        return True
    return type(value) is type(current_value) or (type(value) is int and type(current_value) is float)
