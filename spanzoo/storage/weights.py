"""Gets and sets a Keras model's weights by layer path, such as "decoder/score/kernel"."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import keras
import numpy as np

from spanzoo.storage.weight_files import Weights


def get_named_weights(model: keras.Model) -> Weights:
    return {name: variable.numpy() for name, variable in get_named_variables(model).items()}


def assign_weights(model: keras.Model, weights: Mapping[str, np.ndarray]) -> None:
    """Assigns `weights` to the variables of `model`.

    Raises `ValueError` unless `weights` has exactly the names and shapes of the variables.
    """
    variables = get_named_variables(model)
    expected_shapes = {name: tuple(variable.shape) for name, variable in variables.items()}
    actual_shapes = {name: array.shape for name, array in weights.items()}
    if actual_shapes != expected_shapes:
        name, _ = min(expected_shapes.items() ^ actual_shapes.items())
        raise ValueError(
            f"its weights don't fit the layers of the class {type(model).__name__}: the stored shape of {name} is "
            f"{actual_shapes.get(name)}, and the expected shape is {expected_shapes.get(name)}"
        )
    for name, variable in variables.items():
        variable.assign(weights[name].astype(variable.dtype))


def get_named_variables(model: keras.Model) -> dict[str, Any]:
    """Returns `model.weights` in order, keyed by layer path. The paths are the same in every process.

    A variable that several layers share appears once, under its first path.
    """
    names_by_id: dict[int, str] = {}
    for name, variable in _iterate_variables(model):
        names_by_id.setdefault(id(variable), name)
    return {names_by_id[id(variable)]: variable for variable in model.weights}


def _iterate_variables(layer: keras.layers.Layer) -> Iterator[tuple[str, Any]]:
    """Yields the path and the variable of each weight in `layer` and its sublayers."""
    name_counts: Counter[str] = Counter()
    for child in (*layer._trainable_variables, *layer._non_trainable_variables, *layer._layers):
        name = _remove_automatic_suffix(child)
        name_counts[name] += 1
        if name_counts[name] > 1:
            name = f"{name}#{name_counts[name]}"
        if isinstance(child, keras.layers.Layer):
            for path, variable in _iterate_variables(child):
                yield f"{name}/{path}", variable
        else:
            yield name, child


def _remove_automatic_suffix(child: Any) -> str:
    """Returns the name of `child` without a suffix that Keras generated: "dense_7" becomes "dense".

    The suffix comes from a process-wide counter, so it can differ between processes.
    """
    stem = re.sub(r"_\d+$", "", child.name)
    class_name = type(child).__name__.lower().replace("_", "")
    is_automatic = stem.replace("_", "").endswith(class_name)
    return stem if is_automatic else child.name
