"""The progress bar for answering."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def open_progress_bar(total: int, is_enabled: bool) -> Iterator[Callable[[int], object]]:
    """Yields a function that advances a progress bar by its argument, up to `total`.

    If `is_enabled` is false, there is no bar and the function does nothing.
    """
    # Don't create a disabled tqdm bar: it still creates a lock, which a process pool's worker would leak.
    if not is_enabled:
        yield lambda _: None
        return
    from tqdm import tqdm

    with tqdm(desc="Answering", total=total, bar_format="{l_bar}{bar}| [{elapsed}<{remaining}]", disable=None) as bar:
        yield lambda amount: bar.update(min(amount, total - bar.n))
