"""Parses hub ids, and downloads checkpoints from the Hugging Face hub."""

import contextlib
import difflib
import os
import re
from collections.abc import Sequence
from pathlib import Path

from spanzoo.data.errors import InputError
from spanzoo.data.files.hub import HubFileNotFoundError, fetch_hub_file
from spanzoo.storage.checkpoint_files import (
    CHECKPOINT_CONFIG,
    CHECKPOINT_WEIGHTS,
    TOKENIZER_CONFIG,
    TOKENIZER_FILE_SETS,
    find_tokenizer_files,
    list_checkpoint_files,
    load_checkpoint_config,
)

HUB_PREFIX = "hf://"

_HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)
# Matches the id of an original BERT, DistilBERT, RoBERTa or XLM-RoBERTa checkpoint without the "OWNER/" prefix, such
# as "bert-base-cased". Users often omit the owner of these checkpoints.
_OWNERLESS_ID = re.compile(r"(bert|distilbert|roberta|xlm-roberta)-(base|large)(-[a-z]+)*")
_OWNERS = {"bert": "google-bert", "distilbert": "distilbert", "roberta": "FacebookAI", "xlm-roberta": "FacebookAI"}
_MIN_TYPO_SIMILARITY = 0.75


def parse_hub_id(name: str, local_names: Sequence[str] = ()) -> str | None:
    """Returns the repository that `name` refers to, or None if `name` is not a hub id or may be a mistyped path.

    OWNER/NAME counts as a path if OWNER is similar (see `_MIN_TYPO_SIMILARITY`) to one of `local_names` or to a
    subdirectory of the working directory. A name that starts with `HUB_PREFIX` never counts as a path.
    """
    if match := _OWNERLESS_ID.fullmatch(name):
        return f"{_OWNERS[match[1]]}/{name}"
    repository = name.removeprefix(HUB_PREFIX)
    if not _HUB_ID.fullmatch(repository):
        return None
    if name.startswith(HUB_PREFIX):
        return repository
    directory_names = [*local_names, *next(os.walk("."), ("", [], []))[1]]
    owner = repository.partition("/")[0]
    return None if difflib.get_close_matches(owner, directory_names, cutoff=_MIN_TYPO_SIMILARITY) else repository


def fetch_checkpoint(repository: str) -> Path:
    """Returns the checkpoint's directory in the hub's cache. A complete cached copy is used without network access."""
    try:
        directory = Path(fetch_hub_file(repository, "main", CHECKPOINT_CONFIG, None)).parent
    except HubFileNotFoundError as error:
        raise InputError(
            f"There is no model {repository!r}: no such directory exists, and the Hugging Face hub has no such "
            "checkpoint or denies access to it. For a private checkpoint, run `hf auth login` first."
        ) from error
    # Raises for an unsupported architecture, before the weights are downloaded.
    load_checkpoint_config(directory, repository)
    if find_tokenizer_files(directory) and (directory / CHECKPOINT_WEIGHTS).is_file():
        return directory

    def fetch_files(*names: str) -> None:
        with contextlib.suppress(HubFileNotFoundError):  # `list_checkpoint_files` reports what is missing
            for name in names:
                fetch_hub_file(repository, directory.name, name, None)  # the directory is named after its commit

    fetch_files(TOKENIZER_CONFIG)
    for names in TOKENIZER_FILE_SETS:
        fetch_files(*names)
        if find_tokenizer_files(directory):
            fetch_files(CHECKPOINT_WEIGHTS)
            break
    list_checkpoint_files(directory, repository)
    return directory
