"""Parses files in worker processes.

`multiprocessing` is unsuitable: forking is unsafe once TensorFlow is imported, spawning runs the caller's script again
unless it has a `__main__` guard, and one worker's crash fails every pending task of a pool.
"""

import contextlib
import os
import pickle
import queue
import subprocess
import sys
from collections import deque
from collections.abc import Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor

from spanzoo.retrieval.parse_worker import ParseRequest, ParseResult, parse_file
from spanzoo.runtime import get_thread_count

# Text files up to this total size are parsed in the calling process, because starting a worker would take longer than
# parsing the files.
MAX_IN_PROCESS_BYTES = 2**20
_TEXT_SUFFIXES = {".txt", ".text", ".rst", ".md", ".markdown", ".html", ".htm", ".xhtml", ""}
_MIN_BYTES_PER_WORKER = 2**17
_PENDING_FILES_PER_WORKER = 8
_WORKER_PROGRAM = "from spanzoo.retrieval.parse_worker import serve_requests; serve_requests()"


def parse_files(requests: Sequence[ParseRequest]) -> Generator[ParseResult, None, None]:
    """Yields the result of each of `requests`, in order. Closing the generator stops the workers."""
    total_bytes = sum(request.size for request in requests)
    is_all_text = all(request.path.suffix.lower() in _TEXT_SUFFIXES for request in requests)
    if is_all_text and total_bytes <= MAX_IN_PROCESS_BYTES:
        yield from map(parse_file, requests)
        return
    worker_count = min(get_thread_count(), len(requests), 1 + total_bytes // _MIN_BYTES_PER_WORKER)
    workers = [_Worker() for _ in range(worker_count)]
    idle_workers: queue.SimpleQueue[_Worker] = queue.SimpleQueue()
    for worker in workers:
        idle_workers.put(worker)

    def parse_in_worker(request: ParseRequest) -> ParseResult:
        worker = idle_workers.get()
        try:
            return worker.parse_file(request)
        finally:
            idle_workers.put(worker)

    executor = ThreadPoolExecutor(worker_count)
    pending: deque[Future[ParseResult]] = deque()
    try:
        for request in requests:
            pending.append(executor.submit(parse_in_worker, request))
            if len(pending) >= _PENDING_FILES_PER_WORKER * worker_count:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        executor.shutdown(wait=False, cancel_futures=True)
        for worker in workers:
            worker.kill()
        executor.shutdown()
        for worker in workers:
            worker.close()


class _Worker:
    """A worker process. The process is started on first use, and is restarted after a crash."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None

    def parse_file(self, request: ParseRequest) -> ParseResult:
        process = self._process = self._process or subprocess.Popen(
            [sys.executable, "-P", "-c", _WORKER_PROGRAM],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
        )
        assert process.stdin
        assert process.stdout
        try:
            pickle.dump(request, process.stdin)
            process.stdin.flush()
            return pickle.load(process.stdout)
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            self.close()
            exit_status = process.returncode
            return ParseResult(error=f"{request.path} can't be parsed: the parser crashed, with status {exit_status}.")

    def kill(self) -> None:
        if process := self._process:
            process.kill()

    def close(self) -> None:
        process, self._process = self._process, None
        if process:
            with contextlib.suppress(BrokenPipeError), process:
                process.kill()
