"""Helpers that build small indexes and inspect their files."""

import contextlib
import os
import pickle
import traceback
from pathlib import Path

from spanzoo import Collection

_NOBODY_ID = 65534


def write_files(directory, texts):
    """Writes the files of `texts` under `directory`, and returns `directory`.

    `texts` maps each relative path to the file's content.
    """
    for name, text in texts.items():
        path = Path(directory, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return directory


def build_collection(tmp_path, texts, rerank=True):
    """Writes the files of `texts` to the directory `docs`, and returns a collection that indexes them in `my.index`."""
    collection = Collection(tmp_path / "my.index", rerank)
    collection.add(write_files(tmp_path / "docs", texts))
    return collection


def retrieve_texts(collection, question, count=10):
    return [hit.passage.text for hit in collection.search(question, count)]


def list_names(collection):
    return [file.name for file in collection.list_files()]


def list_index_files(index_directory):
    return sorted(path for path in index_directory.rglob("*") if path.is_file() and path.name != ".lock")


def call_unprivileged(function):
    """Calls `function` in a forked, unprivileged process, and returns the result.

    Tests of file permissions need such a process, because file modes don't restrict the root user.
    """
    read_descriptor, write_descriptor = os.pipe()
    if (process_id := os.fork()) == 0:
        with contextlib.suppress(BaseException), os.fdopen(write_descriptor, "wb") as pipe:
            try:
                if os.geteuid() == 0:
                    os.setgroups([])
                    os.setgid(_NOBODY_ID)
                    os.setuid(_NOBODY_ID)
                result = function()
            except Exception:
                result = traceback.format_exc()
            pickle.dump(result, pipe)
        os._exit(0)
    os.close(write_descriptor)
    with os.fdopen(read_descriptor, "rb") as pipe:
        result = pickle.load(pipe)
    os.waitpid(process_id, 0)
    return result
