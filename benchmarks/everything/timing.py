"""Times processes and function calls, and defines the inputs that the benchmarks share."""

import dataclasses
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence

from spanzoo.data.examples import Example

QUESTION = "Who built the mill?"
CONTEXT = "The mill was built by Ada Renn."
SCALES = (1, 10)  # the input sizes, as multiples of the base size
# The Python interpreter of an inference-only install.
INFERENCE_PYTHON = os.environ.get("SPANZOO_INFERENCE_PYTHON", sys.executable)

# A small script that runs a command, and prints the command's duration and peak memory. A child process inherits its
# parent's peak memory, so starting the command from the benchmark process would inflate the measurement.
_LAUNCHER_SCRIPT = """
import os, subprocess, sys, time
start_time = time.perf_counter()
process = subprocess.Popen(sys.argv[1:], stdout=sys.stderr)
_, status, usage = os.wait4(process.pid, 0)
print(time.perf_counter() - start_time, usage.ru_maxrss)
sys.exit(bool(status))
"""


def time_python(*arguments: str, repetitions: int = 1, python: str = sys.executable) -> str:
    """Runs the interpreter `python` with `arguments`, and returns the median duration and peak memory as a table cell.

    Exits if the subprocess fails.
    """
    durations = []
    peak_kilobytes = 0
    for _ in range(repetitions):
        command = [sys.executable, "-c", _LAUNCHER_SCRIPT, python, *arguments]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        if result.returncode:
            sys.exit(f"Python failed with the arguments {arguments}:\n{result.stderr}")
        seconds, kilobytes = result.stdout.split()
        durations.append(float(seconds))
        peak_kilobytes = max(peak_kilobytes, int(kilobytes))
    return f"{statistics.median(durations):.1f} s, {peak_kilobytes / 1024:,.0f} MB"


def time_command(*arguments: str, repetitions: int = 1, python: str = sys.executable) -> str:
    """Runs the `spanzoo` command with `arguments`, and returns the table cell from `time_python`."""
    return time_python("-m", "spanzoo", *arguments, repetitions=repetitions, python=python)


def time_call(function: Callable[..., object], *arguments: object) -> str:
    """Returns the duration of `function(*arguments)` as a table cell."""
    start_time = time.perf_counter()
    function(*arguments)
    return f"{time.perf_counter() - start_time:.3g} s"


def replicate_examples(examples: Sequence[Example], copy_count: int) -> list[Example]:
    """Returns `copy_count` copies of `examples`.

    Each copy has distinct ids, titles and contexts, so that the copies are not deduplicated.
    """
    return [
        dataclasses.replace(
            example,
            id=f"{example.id}-{copy_index}",
            title=f"{example.title} {copy_index}",
            context=f"{example.context} {copy_index}",
        )
        for copy_index in range(copy_count)
        for example in examples
    ]
