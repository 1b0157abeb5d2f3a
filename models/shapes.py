"""Finds the output shapes of a model's layers, and the order of their calls, by running the model."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import keras
import numpy as np

from spanzoo.layers.masking import Tensor
from spanzoo.models.dummy_batch import make_dummy_batch

# Each axis is a constant size, the name of an input axis, or None for any other size that depends on the batch.
Shape = tuple[int | str | None, ...]


def compute_output_shapes(
    model: keras.Model, layers: Sequence[keras.Layer], vector_size: int
) -> dict[keras.Layer, list[Shape]]:
    """Returns the shape of each output tensor of each call of `layers`. The keys are in the order of the first calls.

    A layer that `model` doesn't call is omitted. If a layer's call count depends on the batch, each of its shapes is
    listed once.

    `model` must be built. It runs on two batches that differ in the size of every variable axis, so an axis's pair of
    sizes identifies the axis.
    """
    first_batch = make_dummy_batch(vector_size)
    second_batch = make_dummy_batch(
        vector_size, question_count=3, paragraph_count=2, paragraph_length=11, question_length=8
    )
    first_sizes = _get_axis_sizes(first_batch)
    second_sizes = _get_axis_sizes(second_batch)
    axis_names = {(first_sizes[name], second_sizes[name]): name for name in first_sizes}
    for name in ("words", "question_words"):  # a `Sentinel` adds one position
        axis_names[first_sizes[name] + 1, second_sizes[name] + 1] = f"{name} + 1"

    def merge_shapes(first_shape: tuple[int, ...], second_shape: tuple[int, ...]) -> Shape:
        size_pairs = zip(first_shape, second_shape, strict=False)
        return tuple(first if first == second else axis_names.get((first, second)) for first, second in size_pairs)

    first_shapes = _record_output_shapes(model, layers, first_batch)
    second_shapes = _record_output_shapes(model, layers, second_batch)
    output_shapes = {}
    for layer, shapes in first_shapes.items():
        output_shapes[layer] = list(map(merge_shapes, shapes, second_shapes[layer]))
        if len(shapes) != len(second_shapes[layer]):  # a loop over the words calls the layer
            output_shapes[layer] = list(dict.fromkeys(output_shapes[layer]))
    return output_shapes


def _get_axis_sizes(batch: dict[str, np.ndarray]) -> dict[str, int]:
    return {
        "batch": batch["question"].shape[0],
        "paragraphs": batch["paragraph"].shape[0],
        "words": batch["paragraph"].shape[1],
        "question_words": batch["question"].shape[1],
        "tokens": batch["pieces"].shape[1],
    }


def _record_output_shapes(
    model: keras.Model, layers: Sequence[keras.Layer], batch: dict[str, np.ndarray]
) -> dict[keras.Layer, list[tuple[int, ...]]]:
    """Runs `model` on `batch`, and returns the shapes of the tensors that each of `layers` returned.

    Keras has no forward hooks, but it passes each output tensor of a layer to the layer's `activity_regularizer`.
    """
    shapes = defaultdict(list)

    def make_recorder(layer: keras.Layer) -> Callable[[Tensor], Tensor]:
        def record_shape(output: Tensor) -> Tensor:
            shapes[layer].append(tuple(output.shape))
            return keras.ops.zeros(())

        return record_shape

    regularizers = {layer: layer.activity_regularizer for layer in layers}
    try:
        for layer in layers:
            layer.activity_regularizer = make_recorder(layer)
        with keras.StatelessScope():  # discards the regularization losses and any variable updates
            model(keras.tree.map_structure(keras.ops.convert_to_tensor, batch))
    finally:
        for layer, regularizer in regularizers.items():
            layer.activity_regularizer = regularizer
    return shapes
