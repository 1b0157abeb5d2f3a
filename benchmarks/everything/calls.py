"""Timings of the Python API, measured in the current process."""

import os
from pathlib import Path
from unittest import mock

import numpy as np

import spanzoo
from benchmarks.common import BACKEND_LABELS, print_row, write_examples
from benchmarks.everything.timing import CONTEXT, QUESTION, SCALES, replicate_examples, time_call

_MODEL = "cascade-squad"
_FILE_QUESTION_COUNT = 10_000
_DATASET_QUESTION_COUNT = 5000
_VECTOR_COUNT = 40_000
_VECTOR_SIZE = 100
_SHORT_TEXT_COUNT = 500
_LONG_TEXT_WORD_COUNT = 100_000


def time_loading(directory: Path) -> None:
    """Times `load_examples`, `load_vectors` and `make_dataset`."""
    examples = spanzoo.load_examples("squad")
    print_row("`load_examples`, SQuAD's training set", time_call(spanzoo.load_examples, "squad"), "")
    for suffix in (".json", ".jsonl", ".csv", ".tsv"):
        cells = []
        for scale in SCALES:
            copies = replicate_examples(examples[:_FILE_QUESTION_COUNT], scale)
            cells.append(time_call(spanzoo.load_examples, write_examples(directory / f"data{suffix}", copies)))
        print_row(f"`load_examples`, {_FILE_QUESTION_COUNT:,} questions in {suffix}", *cells)

    vectors = spanzoo.load_vectors()
    vector_paths = [_write_vectors(directory / f"{scale}.txt", scale * _VECTOR_COUNT) for scale in SCALES]
    with mock.patch.dict(os.environ, XDG_CACHE_HOME=str(directory)):  # keeps the parsed files out of the user's cache
        for cache_state in ("uncached", "cached"):
            cells = [time_call(spanzoo.load_vectors, str(path)) for path in vector_paths]
            print_row(f"`load_vectors`, a file of {_VECTOR_COUNT:,} × {_VECTOR_SIZE}, {cache_state}", *cells)

    datasets = [replicate_examples(examples[:_DATASET_QUESTION_COUNT], scale) for scale in SCALES]
    cells = [time_call(spanzoo.make_dataset, dataset, vectors) for dataset in datasets]
    print_row(f"`make_dataset`, {_DATASET_QUESTION_COUNT:,} questions", *cells)


def time_answering(_directory: Path) -> None:
    """Times `Reader.load`, `answer` and `answer_many` on each backend."""
    examples = spanzoo.load_examples("squad")
    pairs = [(example.question, f"{index} {example.context[:150]}") for index, example in enumerate(examples)]
    short_texts = [context for _, context in pairs]
    words = " ".join(dict.fromkeys(example.context for example in examples)).split()
    long_texts = [" ".join(words[: scale * _LONG_TEXT_WORD_COUNT]) for scale in SCALES]
    for backend, label in BACKEND_LABELS.items():
        print_row(f"`Reader.load`, {label}", time_call(spanzoo.Reader.load, _MODEL, backend), "")
        reader = spanzoo.Reader.load(_MODEL, backend)
        print_row(f"First `answer`, {label}", time_call(reader.answer, QUESTION, CONTEXT), "")
        print_row(f"Second `answer`, {label}", time_call(reader.answer, QUESTION, f"{CONTEXT} It stands."), "")
        cells = [time_call(reader.answer_many, pairs[: scale * _SHORT_TEXT_COUNT]) for scale in SCALES]
        print_row(f"`answer_many`, {_SHORT_TEXT_COUNT} short texts, {label}", *cells)
        cells = [time_call(reader.answer, QUESTION, short_texts[: scale * _SHORT_TEXT_COUNT]) for scale in SCALES]
        print_row(f"`answer`, a list of {_SHORT_TEXT_COUNT} texts, {label}", *cells)
        cells = [time_call(reader.answer, QUESTION, text) for text in long_texts]
        print_row(f"`answer`, a text of {_LONG_TEXT_WORD_COUNT:,} words, {label}", *cells)


def _write_vectors(path: Path, word_count: int) -> Path:
    """Writes a file in GloVe's text format, in which the words cycle through 1,000 random vectors."""
    vectors = np.random.default_rng(0).normal(size=(1000, _VECTOR_SIZE))
    rows = [" ".join(f"{value:.5f}" for value in vector) for vector in vectors]
    path.write_text("".join(f"word{index} {rows[index % len(rows)]}\n" for index in range(word_count)))
    return path
