"""Converts a lost worker, an out-of-memory error or a file error to an `InputError` that names the cause and fix."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager

import tensorflow as tf

from spanzoo.data.errors import InputError
from spanzoo.training.run_directory import RunDirectory

# The messages for a full disk, an exceeded disk quota and too many open files. TensorFlow raises
# `ResourceExhaustedError` both for these errors and for a failed allocation, so only the message distinguishes them.
_FILE_ERROR_MESSAGES = [os.strerror(number) for number in (errno.ENOSPC, errno.EDQUOT, errno.EMFILE)]


@contextmanager
def wrap_training_errors(run: RunDirectory, batch_size: int) -> Iterator[None]:
    """Raises `InputError` if a worker is lost, memory runs out, or a file can't be written."""
    try:
        yield
    except (tf.errors.UnavailableError, tf.errors.AbortedError, tf.errors.CancelledError) as error:
        raise InputError("A worker stopped responding. Start the job again on every worker to resume it.") from error
    except tf.errors.ResourceExhaustedError as error:
        for file_error_message in _FILE_ERROR_MESSAGES:
            if file_error_message in error.message:
                raise _make_file_error(run, file_error_message) from error
        raise _make_out_of_memory_error(run, batch_size) from error
    except MemoryError as error:
        raise _make_out_of_memory_error(run, batch_size) from error
    except OSError as error:
        raise _make_file_error(run, error.strerror or str(error)) from error


def _make_file_error(run: RunDirectory, cause: str) -> InputError:
    return InputError(
        f"The run stopped: {cause}. {run.describe_saved_weights()}If the disk is full, free some space. "
        f"{run.get_resume_hint()}"
    )


def _make_out_of_memory_error(run: RunDirectory, batch_size: int) -> InputError:
    message = (
        f"The run ran out of memory with --batch_size={batch_size}. {run.describe_saved_weights()}"
        f"{run.get_resume_hint()} Free some memory first"
    )
    if batch_size > 1:
        message += f", or run that command with --batch_size={batch_size // 2}"
    return InputError(f"{message}.")
