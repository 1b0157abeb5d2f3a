"""Rewrites a converted graph to run faster in ONNX Runtime.

The rewrites are only optimizations. If a pattern doesn't match, the graph is slower but still correct.
"""

from collections.abc import Collection
from typing import Any

import numpy as np
from onnxscript import ir
from onnxscript.rewriter import RewriteRule, rewrite

from spanzoo.inference.backends.onnx_backend import INT8_SUFFIX, SCALE_SUFFIX

RUNTIME_DOMAIN = "com.microsoft"  # the domain of ONNX Runtime's own ops

_UNBOUNDED_SLICE_END = 10**9  # the end index that tf2onnx emits for an open-ended slice
# The minimum size of each dimension of a quantized matrix. A transformer's matrices are at least this large.
_MIN_QUANTIZED_SIZE = 256


def fuse_ops(model: ir.Model) -> None:
    """Replaces the ops that Keras emits for a dense layer, a normalization and GELU with one op each."""
    rules = [
        RewriteRule(_match_tensordot, _make_matmul, _is_last_axis_product, remove_nodes=False),
        RewriteRule(_match_layer_normalization, _make_layer_normalization, _is_last_axis_normalization),
        RewriteRule(_match_rms_normalization, _make_rms_normalization, _is_last_axis_rms),
        RewriteRule(_match_gelu, _make_gelu),
        RewriteRule(_match_sum_of_squares, _make_sum_of_squares),
        RewriteRule(_match_slice, _make_identity, _is_full_slice),
    ]
    rewrite(model, rules)


def quantize_products(model: ir.Model, weight_names: Collection[str]) -> list[str]:
    """Converts each MatMul with a large weight matrix to int8, and returns the names of the quantized weights.

    A matrix is large if both dimensions are at least `_MIN_QUANTIZED_SIZE`. Each quantized weight is replaced with two
    new graph inputs: its int8 values and its scales.
    """
    quantized_names = []
    for weight in list(model.graph.inputs):
        name = weight.name
        if name is None or name not in weight_names or weight.shape is None:
            continue
        shape = weight.shape.numpy()
        is_large = len(shape) == 2 and min(shape) >= _MIN_QUANTIZED_SIZE
        is_only_multiplied = all(use.node.op_type == "MatMul" and use.idx == 1 for use in weight.uses())
        if not (is_large and is_only_multiplied and weight.uses()):
            continue
        values = ir.val(name + INT8_SUFFIX, ir.DataType.INT8, shape)
        scales = ir.val(name + SCALE_SUFFIX, ir.DataType.FLOAT, shape[1:])
        for node in weight.consumers():
            node.domain, node.op_type = RUNTIME_DOMAIN, "DynamicQuantizeMatMul"
            node.resize_inputs(3)
            node.replace_input_with(1, values)
            node.replace_input_with(2, scales)
            _fuse_bias(node, weight_names)
        model.graph.inputs.extend([values, scales])
        quantized_names.append(name)
    return quantized_names


def _fuse_bias(product: ir.Node, weight_names: Collection[str]) -> None:
    """Fuses a bias addition into the quantized `product`, if that addition is the product's only consumer."""
    [output] = product.outputs
    if len(output.uses()) != 1 or output.is_graph_output():
        return
    [addition] = output.consumers()
    bias = addition.inputs[-1]
    if addition.op_type != "Add" or bias is None or bias.name not in weight_names or len(bias.shape or ()) != 1:
        return
    product.resize_inputs(5)  # the fourth input is an optional zero point
    product.replace_input_with(4, bias)
    addition.op_type = "Identity"
    addition.resize_inputs(1)


def _match_tensordot(op: Any, x: Any, flat_shape: Any, kernel: Any, free_axes: Any, output_size: Any) -> Any:
    product = op.MatMul(op.Reshape(x, flat_shape), kernel)
    return op.Reshape(product, op.Cast(op.Concat(op.Gather(op.Cast(op.Shape(x)), free_axes), output_size)))


def _is_last_axis_product(context: Any, x: Any, free_axes: Any, output_size: Any, **_: Any) -> bool:
    if x.shape is None or output_size.const_value is None or output_size.const_value.size != 1:
        return False
    return _equals_constant(free_axes, list(range(x.shape.rank() - 1)))


def _make_matmul(op: Any, x: Any, kernel: Any, **_: Any) -> Any:
    return op.MatMul(x, kernel)


def _match_layer_normalization(op: Any, x: Any, axes: Any, epsilon: Any, gamma: Any, beta: Any) -> Any:
    centered = op.Sub(x, op.ReduceMean(x, axes))
    residual_mean = op.ReduceMean(centered, axes)
    variance = op.Sub(op.ReduceMean(op.Mul(centered, centered), axes), op.Mul(residual_mean, residual_mean))
    inverse_deviation = op.Reciprocal(op.Sqrt(op.Add(op.Max(variance, 0.0), epsilon)))
    return op.Add(op.Mul(centered, op.Mul(inverse_deviation, gamma)), beta)


def _is_last_axis_normalization(context: Any, x: Any, axes: Any, epsilon: Any, **_: Any) -> bool:
    return x.shape is not None and epsilon.const_value is not None and _equals_constant(axes, [x.shape.rank() - 1])


def _make_layer_normalization(op: Any, x: Any, epsilon: Any, gamma: Any, beta: Any, **_: Any) -> Any:
    return op.LayerNormalization(x, gamma, beta, epsilon=float(epsilon.const_value.numpy()))


def _match_rms_normalization(op: Any, x: Any, axes: Any, epsilon: Any) -> Any:
    return op.Mul(x, op.Reciprocal(op.Sqrt(op.Add(op.ReduceMean(op.Mul(x, x), axes), epsilon))))


def _is_last_axis_rms(context: Any, x: Any, axes: Any, epsilon: Any, **_: Any) -> bool:
    has_static_size = x.shape is not None and isinstance(x.shape[-1], int)
    return has_static_size and epsilon.const_value is not None and _equals_constant(axes, [-1])


def _make_rms_normalization(op: Any, x: Any, epsilon: Any, **_: Any) -> Any:
    scale = op.Constant(value=ir.tensor(np.ones(x.shape[-1], np.float32)))
    return op.SimplifiedLayerNormalization(x, scale, axis=-1, epsilon=float(epsilon.const_value.numpy()))


def _match_sum_of_squares(op: Any, x: Any, axes: Any) -> Any:
    return op.ReduceSum(op.Mul(x, x), axes, keepdims=1)


def _make_sum_of_squares(op: Any, x: Any, axes: Any) -> Any:
    return op.ReduceSumSquare(x, axes, keepdims=1)


def _match_slice(op: Any, x: Any, starts: Any, ends: Any, axes: Any, steps: Any) -> Any:
    return op.Slice(x, starts, ends, axes, steps)


def _is_full_slice(context: Any, starts: Any, ends: Any, steps: Any, **_: Any) -> bool:
    """Returns whether the slice only copies its input, like the slice that is emitted for `x[:, None]`."""
    if any(value.const_value is None for value in (starts, ends, steps)):
        return False
    starts, ends, steps = (value.const_value.numpy() for value in (starts, ends, steps))
    return bool((starts == 0).all() and (ends >= _UNBOUNDED_SLICE_END).all() and (steps == 1).all())


def _make_identity(op: Any, x: Any, **_: Any) -> Any:
    return op.Identity(x)


def _match_gelu(op: Any, x: Any) -> Any:
    return op.Mul(op.Mul(0.5, x), op.Add(op.Erf(op.Mul(x, 0.5**0.5)), 1.0))


def _make_gelu(op: Any, x: Any) -> Any:
    return op.Gelu(x, _domain=RUNTIME_DOMAIN)


def _equals_constant(value: Any, expected: list[int]) -> bool:
    return value.const_value is not None and np.array_equal(value.const_value.numpy(), expected)
