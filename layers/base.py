"""The base class of spanzoo's layers and models."""

import inspect
from typing import Any, Self

import keras

from spanzoo.layers.blueprint import RESERVED_ARGUMENTS, Blueprint, HasBlueprint


class Layer(keras.layers.Layer, HasBlueprint):
    """A Keras layer that records its constructor's arguments, so that subclasses need no `get_config`.

    Masks are always passed as arguments, because Keras drops implicit masks around RNNs.

    Args:
        arguments: the constructor arguments to record. By default, the arguments passed to the subclass are recorded.
    """

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        package = "spanzoo" if cls.__module__.startswith("spanzoo.") else "Custom"
        keras.saving.register_keras_serializable(package)(cls)

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        layer = super().__new__(cls, *args, **kwargs)
        _, *parameter_names = inspect.signature(cls.__init__).parameters
        arguments = dict(zip(parameter_names, args, strict=False)) | kwargs
        layer._blueprint = Blueprint(cls, **_remove_reserved_arguments(arguments))
        return layer

    def __init__(self, arguments: dict[str, Any] | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if arguments is not None:
            self._blueprint = Blueprint(type(self), **arguments)

    def part(self, name: str) -> dict[str, Any]:
        """Returns the keyword arguments for a new sublayer: its `name`, and this layer's dtype policy.

        The name becomes part of the path under which the sublayer's weights are stored.
        """
        return {"name": name, "dtype": self.dtype_policy}

    def adopt(self, **parts: keras.layers.Layer) -> None:
        """Registers the layers in `parts`, which were passed to the constructor, as sublayers.

        Each keyword becomes both the attribute that holds the sublayer and the sublayer's `name`.
        """
        for name, part in parts.items():
            part.name = name
            setattr(self, name, part)

    def get_config(self) -> dict[str, Any]:
        keras_config = {"name": self.name, "trainable": self.trainable, "dtype": self.dtype_policy.name}
        return keras_config | self.blueprint.as_json()["arguments"]

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> Self:
        description = {"class": keras.saving.get_registered_name(cls), "arguments": _remove_reserved_arguments(config)}
        layer = Blueprint.from_json(description).make(config["dtype"])
        layer.name = config["name"]
        if not config["trainable"]:
            layer.trainable = False
        return layer


def _remove_reserved_arguments(arguments: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in arguments.items() if name not in RESERVED_ARGUMENTS}
