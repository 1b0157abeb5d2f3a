"""Describes a layer or a model as plain data. Presets, `--set` and model directories all use this description."""

import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import keras

# The constructor arguments of `Layer` and `keras.layers.Layer`. Blueprints omit these arguments, because they don't
# describe the architecture.
RESERVED_ARGUMENTS = ("arguments", "name", "dtype", "trainable", "autocast")


class UnknownClassError(LookupError):
    """A blueprint names a class that no imported module has defined."""


class HasBlueprint:
    """The mixin of classes that a `Blueprint` can describe. `spanzoo.layers.base.Layer` sets `_blueprint`."""

    _blueprint: "Blueprint"

    @property
    def blueprint(self) -> "Blueprint":
        """This layer's class and constructor arguments."""
        return self._blueprint


class Blueprint:
    """A layer class and all of its constructor's arguments. An argument that is a layer is a nested blueprint.

    Each argument has a dotted path, such as "encoder.dropout". The `name` parameter of `changed` and `get_values`
    matches every path that ends with `name`. For example, "dropout" matches both "encoder.dropout" and
    "fusion.dropout".

    Example:
        >>> from spanzoo.layers import AnswerPointer
        >>> Blueprint(AnswerPointer, hidden_size=4).changed("hidden_size", 8).make().hidden_size
        8
    """

    def __init__(self, layer_class: type, /, **arguments: Any) -> None:
        defaults = {
            name: parameter.default
            for name, parameter in get_constructor_parameters(layer_class).items()
            if parameter.default is not parameter.empty
        }
        self.layer_class = layer_class
        self.arguments = {name: convert_to_blueprint(value) for name, value in (defaults | arguments).items()}

    def make(self, dtype: Any = None) -> Any:
        """Creates the layer and its sublayers with the dtype policy `dtype`.

        The policy also applies to layers whose constructor has no `dtype` parameter.
        """
        with use_dtype_policy(dtype):
            arguments = {
                name: value.make() if isinstance(value, Blueprint) else value for name, value in self.arguments.items()
            }
            return self.layer_class(**arguments)

    def iterate_arguments(self) -> Iterator[tuple[str, Any]]:
        """Yields the path and the value of every argument at any depth, such as ("encoder.hidden_size", 100)."""
        for name, value in self.arguments.items():
            yield name, value
            if isinstance(value, Blueprint):
                for nested_path, nested_value in value.iterate_arguments():
                    yield f"{name}.{nested_path}", nested_value

    def get_values(self, name: str) -> list[Any]:
        """Returns the value of every argument whose path ends with `name`."""
        return [value for path, value in self.iterate_arguments() if _path_ends_with(path, name)]

    def changed(self, name: str, value: Any) -> "Blueprint":
        """Returns a copy with `value` assigned to every argument whose path ends with `name`.

        Raises `ValueError` if no argument matches `name`.
        """
        if not self.get_values(name):
            known_names = dict.fromkeys(path.split(".")[-1] for path, _ in self.iterate_arguments())
            raise ValueError(
                f"{self.layer_class.__name__} has no setting {name!r}. It has: {', '.join(known_names) or 'none'}."
            )
        return self._replace_arguments(name, value, path_prefix="")

    def as_json(self) -> dict[str, Any]:
        arguments = {
            name: value.as_json() if isinstance(value, Blueprint) else value for name, value in self.arguments.items()
        }
        return {"class": keras.saving.get_registered_name(self.layer_class), "arguments": arguments}

    @classmethod
    def from_json(cls, description: dict[str, Any]) -> "Blueprint":
        """Creates a blueprint from the result of `as_json`.

        Raises `UnknownClassError` for a class that is not registered, because this method never imports modules.
        """
        layer_class = keras.saving.get_registered_object(description["class"])
        if not (isinstance(layer_class, type) and issubclass(layer_class, HasBlueprint)):
            raise UnknownClassError(description["class"].rpartition(">")[2])
        arguments = {}
        for name, value in description["arguments"].items():
            is_blueprint = isinstance(value, dict) and value.keys() == {"class", "arguments"}
            arguments[name] = cls.from_json(value) if is_blueprint else value
        return cls(layer_class, **arguments)

    def _replace_arguments(self, name: str, value: Any, path_prefix: str) -> "Blueprint":
        arguments = {}
        for argument_name, argument in self.arguments.items():
            path = path_prefix + argument_name
            if _path_ends_with(path, name):
                arguments[argument_name] = value
            elif isinstance(argument, Blueprint):
                arguments[argument_name] = argument._replace_arguments(name, value, f"{path}.")
            else:
                arguments[argument_name] = argument
        return Blueprint(self.layer_class, **arguments)


def convert_to_blueprint(value: Any) -> Any:
    """Returns the blueprint of a spanzoo layer, and any other `value` unchanged."""
    return value.blueprint if isinstance(value, HasBlueprint) else value


def get_constructor_parameters(layer_class: type) -> dict[str, inspect.Parameter]:
    """Returns the named parameters of the class's constructor, except `self` and `RESERVED_ARGUMENTS`."""
    _, *parameters = inspect.signature(layer_class.__init__).parameters.values()  # type: ignore[misc]
    return {
        parameter.name: parameter
        for parameter in parameters
        if parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
        and parameter.name not in RESERVED_ARGUMENTS
    }


@contextmanager
def use_dtype_policy(policy: Any) -> Iterator[None]:
    """Makes `policy` the default for the layers that this thread creates. None keeps the current default."""
    previous_policy = keras.config.dtype_policy()
    keras.config.set_dtype_policy(policy or previous_policy)
    try:
        yield
    finally:
        keras.config.set_dtype_policy(previous_policy)


def _path_ends_with(path: str, name: str) -> bool:
    return f".{path}".endswith(f".{name}")
