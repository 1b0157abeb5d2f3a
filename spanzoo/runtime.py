"""Process-wide settings: importing TensorFlow, telemetry, threads and memory."""

import atexit
import contextlib
import ctypes
import functools
import gc
import importlib.util
import logging
import os
import re
import sys
import tempfile
import threading
from collections.abc import Iterator
from typing import IO

from spanzoo.cpu_count import get_cpu_count
from spanzoo.data.errors import InputError

logger = logging.getLogger(__name__)

_BACKEND_HINT = "Set the environment variable KERAS_BACKEND=tensorflow before Keras is imported."
_NVIDIA_DEVICE_FILES = ("/dev/nvidiactl", "/dev/dxg")  # WSL exposes GPUs through /dev/dxg.
_import_lock = threading.RLock()
_tensorflow_process_id: int | None = None  # The id of the process that first ran TensorFlow.


def disable_telemetry() -> None:
    """Disables ONNX Runtime's telemetry, unless $ORT_DISABLE_TELEMETRY is set.

    Call this function before importing onnxruntime. The telemetry stores a device id and uploads usage data. The
    telemetry thread also makes a forked child process hang at exit.
    """
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


def start_tensorflow() -> None:
    """Imports TensorFlow and configures its GPUs.

    TensorFlow's start-up log is suppressed unless TF_CPP_MIN_LOG_LEVEL=0.
    """
    with _import_lock:  # Without the lock, two threads could restore stderr in the wrong order.
        if "tensorflow" not in sys.modules:
            _import_tensorflow()
        _enable_gpu_memory_growth()


def check_runtime() -> None:
    """Raises `InputError` if the Keras backend isn't TensorFlow, or the process was forked after using TensorFlow."""
    global _tensorflow_process_id
    import keras

    if (backend := keras.config.backend()) != "tensorflow":
        raise InputError(f"The Keras backend must be tensorflow, but it is {backend}. {_BACKEND_HINT}")
    _tensorflow_process_id = _tensorflow_process_id or os.getpid()
    if _tensorflow_process_id != os.getpid():
        raise InputError(
            "This process was forked from one that had used TensorFlow, whose threads don't survive a fork. Start "
            'workers with multiprocessing.get_context("spawn"), or load the reader only after forking.'
        )
    _enable_gpu_memory_growth()


def get_thread_count(default_limit: int | None = None) -> int:
    """Returns $SPANZOO_THREADS if it is set, or else the smaller of the usable core count and `default_limit`."""
    if value := os.environ.get("SPANZOO_THREADS"):
        if not value.isdecimal() or int(value) < 1:
            raise InputError(f"$SPANZOO_THREADS must be a positive integer. Received: {value!r}")
        return int(value)
    cpu_count = get_cpu_count()
    return min(cpu_count, default_limit or cpu_count)


def limit_tensorflow_threads() -> None:
    """Limits TensorFlow's thread pools to the container's CPU quota.

    By default, TensorFlow ignores the quota. Only the CLI calls this function.
    """
    cpu_count = get_cpu_count()
    if cpu_count < (os.cpu_count() or 1):
        os.environ.setdefault("TF_NUM_INTRAOP_THREADS", str(cpu_count))
        os.environ.setdefault("TF_NUM_INTEROP_THREADS", str(max(cpu_count, 2)))


def tune_threads_for_answering() -> None:
    """Disables TensorFlow's intra-op threading if the process has at most two cores.

    The cores then run separate batches in parallel. This setting is only for inference, because it slows training.
    """
    if get_cpu_count() <= 2:
        os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")


def ignore_keras_settings() -> None:
    """Overrides the KERAS_ variables and keras.json, so that the commands work with any Keras configuration."""
    for name in [name for name in os.environ if name.startswith("KERAS_")]:
        del os.environ[name]
    os.environ |= {"KERAS_BACKEND": "tensorflow", "KERAS_HOME": os.devnull}


def tune_memory() -> None:
    """Reduces garbage collection and allocation time. The settings are process-wide, so only the CLI calls this."""
    # By default, the garbage collector scans TensorFlow's million objects repeatedly, and once more at exit.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    # By default, glibc unmaps each large array that is freed, so the next allocation causes page faults.
    trim_threshold, top_pad, mmap_threshold = -1, -2, -3
    with contextlib.suppress(AttributeError, TypeError):  # Only glibc has mallopt, and `CDLL(None)` fails on Windows.
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(mmap_threshold, 32 * 2**20)
        mallopt(trim_threshold, 512 * 2**20)
        mallopt(top_pad, 64 * 2**20)


def _import_tensorflow() -> None:
    if not importlib.util.find_spec("tensorflow"):
        raise InputError(
            "This needs TensorFlow, which the inference-only install doesn't include. That install answers with the "
            "shipped models and with any model that has ONNX graphs. For the full install, run `pip install .` in "
            "spanzoo's source directory."
        )
    expects_gpu = _is_gpu_expected()
    log_level = os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "1" if expects_gpu else "3")  # "1" shows warnings
    # TensorFlow writes some log lines directly to file descriptor 2 before it reads TF_CPP_MIN_LOG_LEVEL.
    with tempfile.TemporaryFile() as log_file:
        with contextlib.nullcontext() if log_level == "0" else _redirect_stderr(log_file):
            try:
                import keras  # noqa: F401
            except ImportError as error:
                raise InputError(f"Keras can't start with its configured backend ({error}). {_BACKEND_HINT}") from error
            import tensorflow as tf

            has_gpu = bool(tf.config.list_physical_devices("GPU"))
        if log_level != "0":  # In a notebook, TensorFlow sets its Python logger to INFO, and logs every export.
            tf.get_logger().setLevel(logging.WARNING)
        if expects_gpu and not has_gpu:
            log_file.seek(0)
            _warn_about_unused_gpu(log_file.read().decode(errors="replace"))


def _is_gpu_expected() -> bool:
    is_hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    return not is_hidden and any(map(os.path.exists, _NVIDIA_DEVICE_FILES))


def _warn_about_unused_gpu(startup_log: str) -> None:
    reasons = [line.rpartition("] ")[2] for line in startup_log.splitlines() if re.search("(?i)cuda|gpu", line)]
    logger.warning(
        "This machine has a GPU driver, but TensorFlow found no usable GPU, so it runs on the CPU. "
        '`pip install ".[gpu]"` installs the CUDA libraries.%s',
        "".join(f"\n  TensorFlow: {reason}" for reason in dict.fromkeys(reasons)),
    )


@functools.cache
def _enable_gpu_memory_growth() -> None:
    """Stops TensorFlow from reserving all of a GPU's memory.

    Has no effect on a GPU that the user's code has already used or configured.
    """
    import tensorflow as tf

    for gpu in tf.config.list_physical_devices("GPU"):
        with contextlib.suppress(RuntimeError, ValueError):
            tf.config.experimental.set_memory_growth(gpu, True)


@contextlib.contextmanager
def _redirect_stderr(file: IO[bytes]) -> Iterator[None]:
    """Redirects stderr to `file` at the file descriptor level, which also captures the output of native code."""
    original = os.dup(2)
    os.dup2(file.fileno(), 2)
    try:
        yield
    finally:
        os.dup2(original, 2)
        os.close(original)
