"""Runs each compared reader in a separate worker process.

Only one worker is active at a time, so the active worker can use all cores.
"""

import multiprocessing
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any, NamedTuple

import spanzoo
from benchmarks.baselines import convert_baseline
from benchmarks.common import get_peak_memory_megabytes

Pairs = Sequence[tuple[str, Any]]  # (question, context), where a context is a text or a `Collection`
AnswerFunction = Callable[[Pairs], list[str]]

_answer_function: AnswerFunction  # set only in a worker process


class TimedAnswers(NamedTuple):
    answers: list[str]
    questions_per_second: float


class Worker:
    """A process that answers questions with the function returned by `factory(*arguments)`.

    `factory` is called once, when the process starts.
    """

    def __init__(self, factory: Callable[..., AnswerFunction], *arguments: Any) -> None:
        initializer = partial(_initialize_worker, factory, *arguments)
        self._executor = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), initializer)

    def time_answers(self, pairs: Pairs, batched: bool = True) -> TimedAnswers:
        """Answers `pairs` in one call if `batched` is true, and otherwise in one call per pair."""
        return self._executor.submit(_time_answers, pairs, batched).result()

    def close(self) -> int:
        """Stops the process, and returns its peak memory in megabytes."""
        with self._executor:
            return self._executor.submit(get_peak_memory_megabytes).result()


def load_answer_function(model: str, backend: str | None = None) -> AnswerFunction:
    """Returns a function that answers with `Reader.load(model, backend)`."""
    spanzoo.runtime.tune_threads_for_answering()
    reader = spanzoo.Reader.load(model, backend)

    def answer_pairs(pairs: Pairs) -> list[str]:
        return [answers[0].text if answers else "" for answers in reader.answer_many(pairs)]

    return answer_pairs


def convert_in_subprocess(baseline_name: str) -> None:
    """Runs `convert_baseline` in a temporary process, so that PyTorch's memory is released afterwards."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
        executor.submit(convert_baseline, baseline_name).result()


def _initialize_worker(factory: Callable[..., AnswerFunction], *arguments: Any) -> None:
    global _answer_function
    _answer_function = factory(*arguments)


def _time_answers(pairs: Pairs, batched: bool) -> TimedAnswers:
    start_time = time.perf_counter()
    answers = _answer_function(pairs) if batched else [_answer_function([pair])[0] for pair in pairs]
    return TimedAnswers(answers, len(pairs) / (time.perf_counter() - start_time))
