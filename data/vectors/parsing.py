"""Parses GloVe and word2vec text files."""

import io
import itertools
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO

import numpy as np
from tqdm import tqdm

from spanzoo.data.errors import InputError
from spanzoo.data.files.compression import open_decompressed

MAX_BYTES = 16 * 2**30
MAX_LINE_LENGTH = 2**20

_BLOCK_LINES = 4096
# Matches the header line of a word2vec file: the vector count and the dimension.
_HEADER = re.compile(r"[ \t]*([0-9]{1,12})[ \t]+([0-9]{1,6})")
# Matches the spaces and tabs between fields. `str.split` would also split on a no-break space, which can be a word or
# part of a word.
_SEPARATOR = re.compile(r"[ \t]+")
_NUMBER = re.compile(r"[-+]?((\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?|nan|inf)", re.IGNORECASE)
_FORMAT_HINT = "Pass a GloVe or word2vec text file in UTF-8, with a word and its vector on each line."


def parse_vectors(path: Path, member: str | None = None) -> tuple[list[str], np.ndarray]:
    """Returns all the words of a file and their float16 vectors. A duplicate word keeps its first vector."""
    words: dict[str, None] = {}
    table = bytearray()  # Grows in place. Concatenating arrays would double the peak memory.
    with open_decompressed(path, member) as stream:
        lines = _iterate_lines(stream, path)
        first_line_number, first_line = next(lines, (1, ""))
        if header := _HEADER.fullmatch(first_line):
            dimension = int(header[2])
        else:
            dimension = _count_trailing_numbers(first_line)
            lines = itertools.chain([(first_line_number, first_line)], lines)
        if not dimension:
            raise InputError(f"{path} doesn't start with a word vector. {_FORMAT_HINT}")

        vector_count = 0
        with tqdm(desc=f"Reading {member or path.name}", unit=" words", unit_scale=True, delay=2) as progress_bar:
            while block := list(itertools.islice(lines, _BLOCK_LINES)):
                block_words, block_vectors = _parse_block(block, dimension, path)
                for word, vector in zip(block_words, block_vectors, strict=True):
                    if word and word not in words:
                        words[word] = None
                        table += vector.tobytes()
                vector_count += len(block)
                progress_bar.update(len(block))

    if header and vector_count != int(header[1]):
        raise InputError(
            f"{path} has {vector_count:,} vectors, but its first line says {int(header[1]):,}. "
            "Download it again or, if you changed it on purpose, delete that line."
        )
    if not words:
        raise InputError(f"{path} has no word vectors. {_FORMAT_HINT}")
    return list(words), np.frombuffer(table, np.float16).reshape(len(words), dimension)


def _iterate_lines(stream: IO[bytes], path: Path) -> Iterator[tuple[int, str]]:
    """Yields `(line_number, line)` for each non-blank line."""
    character_count = 0
    with io.TextIOWrapper(stream, encoding="utf-8-sig") as text:
        try:
            for line_number, line in enumerate(iter(lambda: text.readline(MAX_LINE_LENGTH + 1), ""), 1):
                character_count += len(line)
                if len(line) > MAX_LINE_LENGTH:
                    raise InputError(f"{path}, line {line_number}, is too long to be a word vector. {_FORMAT_HINT}")
                if character_count > MAX_BYTES:
                    raise InputError(
                        f"{path} is larger than {MAX_BYTES / 2**30:g} GiB uncompressed, which is the limit. "
                        "Keep its first lines, which have the most frequent words."
                    )
                if not line.isspace():
                    yield line_number, line.rstrip()
        except UnicodeDecodeError as error:
            raise InputError(f"{path} is binary, or is not encoded in UTF-8. {_FORMAT_HINT}") from error


def _split_fields(line: str) -> list[str]:
    return _SEPARATOR.split(line.lstrip(" \t"))


def _count_trailing_numbers(line: str) -> int:
    """Counts the numbers at the end of `line`. The first field is always the word, even if it looks like a number."""
    fields = _split_fields(line)[1:]
    return len(list(itertools.takewhile(_NUMBER.fullmatch, reversed(fields))))


def _parse_block(block: list[tuple[int, str]], dimension: int, path: Path) -> tuple[list[str], np.ndarray]:
    words, rows = zip(*(_split_word_from_numbers(line, dimension) for _, line in block), strict=True)
    if all(rows):
        with suppress(ValueError), np.errstate(over="ignore"):
            vectors = np.loadtxt(rows, np.float32, comments=None, ndmin=2).astype(np.float16)
            if vectors.shape == (len(block), dimension) and np.isfinite(vectors).all():
                return list(words), vectors
    if len(block) > 1:
        for line in block:  # Finds the invalid line, for the error message.
            _parse_block([line], dimension, path)
    raise InputError(
        f"{path}, line {block[0][0]}, isn't a word followed by {dimension} numbers between -65504 and 65504. "
        "Correct or delete the line or, if the file is truncated, download it again."
    )


def _split_word_from_numbers(line: str, dimension: int) -> tuple[str, str]:
    """Splits `line` into the word and the text of its vector.

    The vector's text is "" if `line` doesn't have exactly `dimension` numbers.
    """
    word, _, numbers = line.partition(" ")
    if numbers.count(" ") == dimension - 1 and "\t" not in line:
        return word, numbers
    fields = _split_fields(line)
    word_fields = fields[:-dimension]  # Some words contain spaces.
    word = " ".join(word_fields)
    has_extra_number = len(word_fields) > 1 and "." in word_fields[-1] and _NUMBER.fullmatch(word_fields[-1])
    if not word_fields or has_extra_number:
        return word, ""
    return word, " ".join(fields[-dimension:])
