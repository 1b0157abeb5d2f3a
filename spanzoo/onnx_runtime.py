"""Creates ONNX Runtime sessions. Importing `spanzoo` has already disabled ONNX Runtime's telemetry."""

from collections.abc import Mapping

import numpy as np
import onnxruntime

# Graph optimizers to disable. The fused SkipLayerNorm op takes five times as long as the two ops that it replaces.
DISABLED_OPTIMIZERS = ["SkipLayerNormFusion"]


def create_session(graph: bytes, initializers: Mapping[str, np.ndarray]) -> onnxruntime.InferenceSession:
    """Returns a single-threaded CPU session for the serialized ONNX `graph`.

    `initializers` maps the name of each tensor that `graph` declares as external data to the tensor's value.
    """
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    options.enable_mem_pattern = False  # Otherwise memory would be replanned for every new input shape.
    values = [onnxruntime.OrtValue.ortvalue_from_numpy(array) for array in initializers.values()]
    options.add_external_initializers(list(initializers), values)
    return onnxruntime.InferenceSession(
        graph, options, ["CPUExecutionProvider"], disabled_optimizers=DISABLED_OPTIMIZERS
    )
