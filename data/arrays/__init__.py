"""A small array namespace with two implementations, so that numeric logic is written once.

`Reader` uses `numpy_ops`. The tf.data pipeline and the SavedModel use `tf_ops`. By convention, the variable for the
namespace is called `xp`, as in the Python array API standard.
"""

from typing import Any

import numpy as np

from spanzoo.data.arrays import numpy_ops

Array = Any  # a NumPy array or a TensorFlow tensor
_NUMPY_TYPES = (np.ndarray, np.generic, int, float)


def get_namespace(*arrays: Array) -> Any:
    """Returns `numpy_ops` if all of `arrays` are NumPy values, and otherwise `tf_ops`, which imports TensorFlow."""
    for array in arrays:
        if not isinstance(array, _NUMPY_TYPES):
            from spanzoo.data.arrays import tf_ops

            return tf_ops
    return numpy_ops
