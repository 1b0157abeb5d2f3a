"""Reads word vectors from the named GloVe sets, or from a GloVe or word2vec text file."""

import os
from collections.abc import Collection
from pathlib import Path

import numpy as np

from spanzoo.data.errors import InputError
from spanzoo.data.files.download import download_file, find_data_file
from spanzoo.data.files.home import expand_home
from spanzoo.data.vectors.cache import load_cached_vectors

VOCABULARY_SIZE = 400_000

GLOVE_URL = "https://nlp.stanford.edu/data/"
GLOVE_SETS = {"glove.6B.100d": "glove.6B.zip", "glove.840B.300d": "glove.840B.300d.zip"}
CHECKSUMS = {
    "glove.6B.zip": "617afb2fe6cbd085c235baf7a465b96f4112bd7f7ccb2b2cbd649fed9cbcf2fb",
    "glove.840B.300d.zip": "c06db255e65095393609f19a4cfca20bf3a71e20cc53e892aafa490347e3849f",
}


def read_vectors(source: str, keep: Collection[str] = ()) -> tuple[list[str], np.ndarray]:
    """Reads a file's first 400,000 words, and any later word that is in `keep`.

    Args:
        source: "glove.6B.100d", "glove.840B.300d", or the path of a text file, plain or compressed.
        keep: Words to keep even if they come after the first 400,000. Matching is case-sensitive.

    Returns:
        The distinct words in file order, and a float16 table with a row for each.

    Raises:
        InputError: The source can't be found, downloaded or parsed.
    """
    words, table = load_cached_vectors(*_resolve_source(source))
    extra_words = set(keep)
    rows = [row for row, word in enumerate(words) if row < VOCABULARY_SIZE or word in extra_words]
    return [words[row] for row in rows], np.asarray(table)[rows]


def _resolve_source(source: str) -> tuple[Path, str | None]:
    """Returns the path of the file to read and, for a GloVe zip archive, the name of the member to read."""
    if source in GLOVE_SETS:
        member = f"{source}.txt"
        if extracted_path := find_data_file(member):
            return extracted_path, None
        archive = GLOVE_SETS[source]
        archive_path = find_data_file(archive) or download_file(GLOVE_URL + archive, archive, CHECKSUMS[archive])
        return archive_path, member
    path = expand_home(source)
    if not os.path.isfile(path):
        raise InputError(
            f"{source!r} is neither a file nor a named set of word vectors. "
            f"Check the path, or choose from: minilm, {', '.join(GLOVE_SETS)}."
        )
    return path, None
