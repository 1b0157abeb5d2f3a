"""Converts a Keras model to ONNX graphs that refer to its weights by name."""

import logging
import os
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import keras
import numpy as np
import onnx
import tensorflow as tf
import tf2onnx
from onnxscript import ir

from spanzoo.data.text.tf_batches import get_batch_signature
from spanzoo.data.vectors.word_vectors import WordVectors
from spanzoo.inference.backends.keras_backend import KerasBackend, disable_cudnn
from spanzoo.inference.conversion.errors import ConversionError
from spanzoo.inference.conversion.rewrites import RUNTIME_DOMAIN, fuse_ops, quantize_products
from spanzoo.inference.conversion.verification import verify_graph
from spanzoo.inference.postprocessing import Logits
from spanzoo.models import Cascade, CheckpointRanker, SpanModel
from spanzoo.storage.locations import WEIGHTS
from spanzoo.storage.model_directory import describe_network
from spanzoo.storage.onnx_graphs import CASCADE_STAGES, WHOLE_MODEL, OnnxGraph
from spanzoo.storage.weights import get_named_variables, get_named_weights

logger = logging.getLogger(__name__)

_OPSET = 18


class _Function(NamedTuple):
    """The function to convert: `call` runs `model` on a batch with `signature`, and returns one tensor per output."""

    model: Any
    network: dict[str, Any]  # the blueprint of `model`, as JSON
    signature: dict[str, tf.TensorSpec]
    call: Callable[[dict[str, tf.Tensor]], Sequence[tf.Tensor]]
    output_names: Sequence[str]


def convert_model(model: SpanModel, vectors: WordVectors) -> dict[str, OnnxGraph]:
    """Returns the ONNX graph of `model`, or one graph per stage if `model` is a cascade.

    Each graph is verified against its Keras network by `verify_graph`.
    """
    networks = {WHOLE_MODEL: model}
    if isinstance(model, Cascade):
        networks = dict(zip(CASCADE_STAGES, (model.first_stage, model.second_stage), strict=True))
    graphs = {}
    for name, network in networks.items():
        backend = KerasBackend(network, vectors.size)
        function = _make_span_function(backend)
        graphs[name] = _serialize_graph(_convert_function(function), function, quantize=backend.uses_subwords)
        verify_graph(graphs[name], get_named_weights(network), backend, vectors)
    return graphs


def convert_to_both_precisions(network: SpanModel, vectors: WordVectors) -> tuple[OnnxGraph, OnnxGraph]:
    """Returns a transformer's float32 and int8 graphs. If the int8 graph fails verification, both are float32."""
    backend, weights = KerasBackend(network, vectors.size), get_named_weights(network)
    function = _make_span_function(backend)
    model = _convert_function(function)
    float_graph = _serialize_graph(model.clone(), function, quantize=False)
    verify_graph(float_graph, weights, backend, vectors)
    quantized_graph = _serialize_graph(model, function, quantize=True)
    try:
        verify_graph(quantized_graph, weights, backend, vectors)
    except ConversionError as error:
        logger.info("The model will run in float32, because it fails in int8. %s", error)
        return float_graph, float_graph
    return float_graph, quantized_graph


def convert_ranker(ranker: CheckpointRanker, vector_size: int) -> OnnxGraph:
    """Returns the int8 graph of a cross-encoder. The graph's only output is each row's relevance logit."""
    signature = get_batch_signature(frozenset({"pieces", "piece_roles"}), vector_size)
    function = _Function(
        ranker, ranker.blueprint.as_json(), signature, lambda inputs: [ranker(inputs, training=False)], ["relevance"]
    )
    return _serialize_graph(_convert_function(function), function, quantize=True)


def _make_span_function(backend: KerasBackend) -> _Function:
    return _Function(
        backend.model, describe_network(backend.model), backend.signature, backend.call_model, Logits._fields
    )


def _convert_function(function: _Function) -> ir.Model:
    """Returns a float32 graph that has the network's weights as inputs."""
    variables = get_named_variables(function.model)
    with _suppress_logging(), disable_cudnn(function.model):
        proto = _trace_to_onnx(function, list(variables.values()))
    model = ir.from_proto(onnx.shape_inference.infer_shapes(proto))  # the rewrites need each tensor's rank
    model.opset_imports[RUNTIME_DOMAIN] = 1
    nodes = ir.traversal.RecursiveGraphIterator(model.graph)
    if unsupported_ops := {node.op_type for node in nodes if not onnx.defs.has(node.op_type)}:
        raise ConversionError(
            f"The model can't be converted to ONNX, which lacks {', '.join(sorted(unsupported_ops))}."
        )

    weight_names = {f"weight_{index}": name for index, name in enumerate(variables)}
    for value in model.graph.inputs:
        value.name = weight_names.get(value.name or "", value.name)
    for value, name in zip(model.graph.outputs, function.output_names, strict=True):
        value.name = name
    fuse_ops(model)
    return model


def _serialize_graph(model: ir.Model, function: _Function, quantize: bool) -> OnnxGraph:
    """Serializes `model`, a result of `_convert_function`. Modifies `model` in place.

    If `quantize` is true, `quantize_products` is applied first.
    """
    variables = get_named_variables(function.model)
    quantized_weights = quantize_products(model, variables) if quantize else []
    external_names = _declare_external_weights(model, function.signature)
    _remove_debug_information(model)
    return OnnxGraph(
        content=ir.to_proto(model).SerializeToString(),
        network=function.network,
        float_weights=[name for name in external_names if name in variables],
        quantized_weights=quantized_weights,
    )


def _trace_to_onnx(function: _Function, variables: list[keras.Variable]) -> onnx.ModelProto:
    """Traces the network with its weights as inputs, named `weight_<index>`, so that their values aren't embedded."""
    input_names = list(function.signature)

    def call_network(*tensors: tf.Tensor) -> list[tf.Tensor]:
        inputs, weights = tensors[: len(input_names)], tensors[len(input_names) :]
        with keras.StatelessScope(list(zip(variables, weights, strict=True))):
            logits = function.call(dict(zip(input_names, inputs, strict=True)))
        return [tf.identity(values) for values in logits]

    weight_specs = [tf.TensorSpec(value.shape, value.dtype, f"weight_{index}") for index, value in enumerate(variables)]
    # Without this setting, tf2onnx copies the whole graph before each of its passes.
    os.environ.setdefault("TF2ONNX_CATCH_ERRORS", "FALSE")
    try:
        model, _ = tf2onnx.convert.from_function(
            tf.function(call_network, autograph=False),
            [*function.signature.values(), *weight_specs],
            opset=_OPSET,
            custom_op_handlers={"Log1p": (_convert_log1p, [])},
        )
    except Exception as error:  # tf2onnx has no exception class of its own
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise ConversionError(f"The model can't be converted to ONNX: {cause.rstrip('.')}.") from error
    return model


def _convert_log1p(graph: Any, node: Any, *_: Any) -> None:
    """A tf2onnx op handler that emits Log(1 + x)."""
    one = graph.make_const(tf2onnx.utils.make_name("one"), np.array(1, np.float32))
    total = graph.make_node("Add", [node.input[0], one.output[0]])
    output = {"outputs": node.output, "shapes": node.output_shapes, "dtypes": node.output_dtypes}
    graph.remove_node(node.name)
    graph.make_node("Log", total.output, name=node.name, **output)


def _declare_external_weights(model: ir.Model, batch_keys: Collection[str]) -> list[str]:
    """Converts the weight inputs to external-data initializers, and returns their names. Drops unused inputs."""
    names = []
    for value in list(model.graph.inputs):
        if value.uses() and value.name in batch_keys:
            continue
        model.graph.inputs.remove(value)
        if value.uses():
            assert value.name
            assert value.dtype
            assert value.shape is not None
            value.const_value = ir.ExternalTensor(WEIGHTS, None, None, value.dtype, shape=value.shape, name=value.name)
            model.graph.register_initializer(value)
            names.append(value.name)
    return names


def _remove_debug_information(model: ir.Model) -> None:
    """Drops the types and shortens the names of intermediate values, which make up most of a graph's size."""
    for index, node in enumerate(ir.traversal.RecursiveGraphIterator(model.graph)):
        node.name = f"{node.op_type}_{index}"
        node.metadata_props.clear()
        for output_index, value in enumerate(node.outputs):
            if not value.is_graph_output():
                value.name = f"{index}:{output_index}"
                value.type = value.shape = None


@contextmanager
def _suppress_logging() -> Iterator[None]:
    """Suppresses tf2onnx's logs of recoverable errors, and removes any handler that it adds to the root logger."""
    root_logger = logging.getLogger()
    handlers, disabled_level = list(root_logger.handlers), root_logger.manager.disable
    logging.disable(logging.ERROR)
    try:
        yield
    finally:
        logging.disable(disabled_level)
        root_logger.handlers = handlers
