"""Formats `SpanModel.summary`. Keras's own summary lacks the output shapes and call order of a subclassed model."""

import copy
import math
import random
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import keras
import numpy as np

from spanzoo.layers.base import Layer
from spanzoo.models.shapes import Shape, compute_output_shapes

if TYPE_CHECKING:
    from spanzoo.models.base import SpanModel

_DEFAULT_VECTOR_SIZE = 384  # the size of the `minilm` vectors
_HEADER = ("Layer (type)", "Output shapes", "Parameters", "Trainable")
_COLUMN_SEPARATOR = "  "


def format_summary(
    model: "SpanModel", vector_size: int | None, expand_nested: bool, show_trainable: bool, line_length: int
) -> str:
    """Returns the text that `SpanModel.summary` prints. See that method for the arguments."""
    if vector_size is None:
        # An unbuilt model may contain built models, such as the trained stages of a new cascade.
        built_models = [layer for layer in model._flatten_layers() if isinstance(layer, keras.Model) and layer.built]
        built_sizes = [built_model.vector_size for built_model in built_models if hasattr(built_model, "vector_size")]
        vector_size = built_sizes[0] if built_sizes else _DEFAULT_VECTOR_SIZE
    elif vector_size < 1:
        raise ValueError(f"`vector_size` must be a positive integer. Received: {vector_size!r}")
    title = f"{type(model).__name__}, for word vectors of size {vector_size}"

    # Creating layers draws their initializers' seeds, which would change the seeded weights of later builds.
    with _preserve_random_state():
        if not model.built or vector_size != getattr(model, "vector_size", vector_size):
            model = _build_copy(model, vector_size)
        shapes = compute_output_shapes(model, model._flatten_layers(include_self=False), vector_size)

    rows = [_HEADER, *_iterate_rows(model, shapes, expand_nested)]
    sublayer_weight_ids = {id(weight) for layer in model.layers for weight in layer.weights}
    if direct_weights := [weight for weight in model.weights if id(weight) not in sublayer_weight_ids]:
        rows.append(("(weights outside layers)", "", *_format_counts(direct_weights)))
    rows.append(("Total", "", *_format_counts(model.weights)))
    table = _format_table([row if show_trainable else row[:-1] for row in rows], line_length)
    return f"{title}\n{table}"


@contextmanager
def _preserve_random_state() -> Iterator[None]:
    python_state = random.getstate()
    numpy_state = np.random.get_state()
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)


def _build_copy(model: "SpanModel", vector_size: int) -> "SpanModel":
    """Returns a new model with the constructor arguments of `model`, built for `vector_size`."""
    # A blueprint holds a plain Keras layer by reference. Without `deepcopy`, `build_for` would build that layer.
    model_copy = copy.deepcopy(model.blueprint).make(model.dtype_policy)
    _copy_trainable_flags(model, model_copy)
    model_copy.build_for(vector_size)
    return model_copy


def _copy_trainable_flags(source: keras.Layer, target: keras.Layer) -> None:
    """Copies `trainable` recursively. Raises `ValueError` if a sublayer of `source` was replaced by another type."""
    target.trainable = source.trainable
    target_sublayers = _get_named_sublayers(target)
    for name, sublayer in _get_named_sublayers(source).items():
        if name not in target_sublayers:  # `build` creates this sublayer
            continue
        if type(sublayer) is not type(target_sublayers[name]):
            raise ValueError(
                f"`{name}` was replaced after the model was constructed, so `summary` can't copy the model. "
                "Call `build_for(vector_size)` first."
            )
        _copy_trainable_flags(sublayer, target_sublayers[name])


def _get_named_sublayers(layer: keras.Layer) -> dict[str, keras.Layer]:
    """Returns the direct sublayers, keyed by attribute, such as "encoder" or "blocks[0]", or else by layer name."""
    names: dict[int, str] = {}
    for attribute, value in vars(layer).items():
        if attribute.startswith("_"):
            continue
        names.setdefault(id(value), attribute)
        if isinstance(value, list | tuple):
            for index, element in enumerate(value):
                names.setdefault(id(element), f"{attribute}[{index}]")
    sublayers = layer._flatten_layers(include_self=False, recursive=False)
    return {names.get(id(sublayer), sublayer.name): sublayer for sublayer in sublayers}


def _iterate_rows(
    parent: keras.Layer, shapes: dict[keras.Layer, list[Shape]], expand_nested: bool, indent: str = ""
) -> Iterator[tuple[str, str, str, str]]:
    """Yields the table rows of the sublayers of `parent`. A layer has one row for each distinct output shape."""
    call_indices = {layer: index for index, layer in enumerate(shapes)}
    sublayers = _get_named_sublayers(parent)
    for name in sorted(sublayers, key=lambda name: call_indices.get(sublayers[name], math.inf)):
        layer = sublayers[name]
        first_shape, *other_shapes = _format_shapes(shapes.get(layer, [])) or ["not called"]
        yield f"{indent}{name} ({type(layer).__name__})", first_shape, *_format_counts(layer.weights)
        for shape in other_shapes:
            yield "", shape, "", ""
        if isinstance(layer, keras.Model) or (expand_nested and isinstance(layer, Layer)):
            yield from _iterate_rows(layer, shapes, expand_nested, indent + "  ")


def _format_shapes(shapes: Iterable[Shape]) -> list[str]:
    """Returns each distinct shape once, followed by its count if it repeats: "(batch, words) × 2"."""
    counts = Counter(f"({', '.join(map(str, shape))})" for shape in shapes)
    return [shape if count == 1 else f"{shape} × {count}" for shape, count in counts.items()]


def _format_counts(weights: Sequence[keras.Variable]) -> tuple[str, str]:
    """Returns the total and the trainable parameter count of `weights`."""
    total_count = sum(math.prod(weight.shape) for weight in weights)
    trainable_count = sum(math.prod(weight.shape) for weight in weights if weight.trainable)
    return f"{total_count:,}", f"{trainable_count:,}"


def _format_table(rows: Sequence[Sequence[str]], min_width: int) -> str:
    """Aligns `rows` in columns, with a rule after the first row and before the last. Counts are right-aligned."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    content_width = sum(widths) + len(_COLUMN_SEPARATOR) * (len(widths) - 1)
    widths[1] += max(min_width - content_width, 0)
    lines = []
    for name, shape, *counts in rows:
        cells = [name.ljust(widths[0]), shape.ljust(widths[1]), *map(str.rjust, counts, widths[2:])]
        lines.append(_COLUMN_SEPARATOR.join(cells).rstrip())
    header, *body, total = lines
    rule = "-" * len(header)
    return "\n".join([header, rule, *body, rule, total])
