"""Lets one thread cancel a `Reader` call that is running in another thread."""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_cancellation_event: ContextVar[threading.Event | None] = ContextVar("cancellation_event", default=None)


class CancelledError(Exception):
    """Raised by a `Reader` call after the event that was passed to `cancel_when` is set."""


@contextmanager
def cancel_when(event: threading.Event) -> Iterator[None]:
    """Once `event` is set, a `Reader` call inside the block raises `CancelledError` at its next batch."""
    token = _cancellation_event.set(event)
    try:
        yield
    finally:
        _cancellation_event.reset(token)


def raise_if_cancelled() -> None:
    event = _cancellation_event.get()
    if event is not None and event.is_set():
        raise CancelledError


def map_in_threads(function: Callable[[Item], Result], items: Iterable[Item], thread_count: int) -> list[Result]:
    """Returns `function`'s result for each of `items`, in order. The threads see the caller's cancellation event."""
    context = copy_context()
    with ThreadPoolExecutor(thread_count) as pool:
        return list(pool.map(lambda item: context.copy().run(function, item), items))
