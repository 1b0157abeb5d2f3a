"""Runs blocking inference calls from asyncio, and cancels the calls whose results are no longer needed."""

import asyncio
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from spanzoo.inference.cancellation import cancel_when

Result = TypeVar("Result")


class AbortedError(Exception):
    """Raised by `run_until_aborted` if `abort_signal` completes before `operation`."""


async def run_until_aborted(operation: Awaitable[Result], abort_signal: Awaitable[object]) -> Result:
    """Returns the result of `operation`.

    If `abort_signal` completes first, cancels `operation` and raises `AbortedError`.
    """
    operation_task = asyncio.ensure_future(operation)
    signal_task = asyncio.ensure_future(abort_signal)
    try:
        await asyncio.wait([operation_task, signal_task], return_when=asyncio.FIRST_COMPLETED)
        if operation_task.done():
            return operation_task.result()
        raise AbortedError
    finally:
        operation_task.cancel()
        signal_task.cancel()


class WorkerPool:
    """A pool of `thread_count` threads for calls to a `Reader`."""

    def __init__(self, thread_count: int) -> None:
        self._executor = ThreadPoolExecutor(thread_count)
        # Calls wait on this semaphore instead of in the executor's queue, because the queue would keep a cancelled
        # call's texts in memory.
        self._semaphore = asyncio.Semaphore(thread_count)

    async def run_function(self, function: Callable[[], Result]) -> Result:
        """Calls `function` in a worker thread. Cancelling this coroutine stops the reader at its next batch."""
        cancellation_event = threading.Event()

        def call_function() -> Result:
            with cancel_when(cancellation_event):
                return function()

        async with self._semaphore:
            try:
                return await asyncio.get_running_loop().run_in_executor(self._executor, call_function)
            finally:
                cancellation_event.set()
