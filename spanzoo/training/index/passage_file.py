"""Opens the value of `--index`: an index, or a JSON Lines file of passages, which is indexed temporarily."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from spanzoo.data.errors import InputError, format_value
from spanzoo.data.files.compression import open_text, read_bytes
from spanzoo.data.files.home import expand_home
from spanzoo.data.formats.field_names import InvalidQuestionError, match_fields
from spanzoo.data.formats.field_values import parse_heading_path, parse_text
from spanzoo.data.formats.json_text import parse_json
from spanzoo.data.text.tokenizer import has_words
from spanzoo.documents.passage import Passage
from spanzoo.retrieval.collection import Collection
from spanzoo.retrieval.document_store import DocumentStore
from spanzoo.retrieval.manifest import FileRecord


@contextmanager
def open_collection(index: str | Collection) -> Iterator[Collection]:
    """Yields the `Collection` for `index`, without reranking, which would take longer than a small model's training.

    Raises `InputError` if `index` is neither a valid index nor a file of passages.
    """
    if not isinstance(index, str | Collection):
        raise InputError(f"`index` must be a path or a Collection. Received: {format_value(index)}")
    if isinstance(index, str) and expand_home(index).is_file():
        with tempfile.TemporaryDirectory(prefix="spanzoo-", ignore_cleanup_errors=True) as directory:
            _index_passage_file(expand_home(index), Path(directory))
            yield Collection(directory, rerank=False)
    else:
        collection = Collection(index if isinstance(index, str) else index.directory, rerank=False)
        collection.check_index()
        yield collection


def load_passage_file(path: Path) -> list[tuple[str, Passage]]:
    """Returns the title and the passage of each line of a JSON Lines file."""
    with open_text(read_bytes(path), path) as lines:
        return [_parse_passage(line, path, number) for number, line in enumerate(lines, 1) if not line.isspace()]


def _index_passage_file(path: Path, directory: Path) -> None:
    """Indexes each line of `path` as a separate single-passage file, which is named after the passage's title."""
    passages = load_passage_file(path)
    if not passages:
        raise InputError(f"--index={path} has no passages.")
    with DocumentStore(directory).run_transaction() as transaction:
        for index, (title, passage) in enumerate(passages):
            transaction.write_file(FileRecord(f"/{index}/{title or '-'}", fingerprint=None, device=None), [passage])


def _parse_passage(line: str, path: Path, line_number: int) -> tuple[str, Passage]:
    """Returns the title and the passage of one line."""
    row = parse_json(line, path, line_number)
    fields = {field: row[key] for field, key in match_fields(tuple(row)).items()} if isinstance(row, dict) else {}
    try:
        text = parse_text(fields.get("context"), "context")
        if not has_words(text):
            raise InvalidQuestionError("its context is missing or blank")
        return parse_text(fields.get("title"), "title"), Passage(text, parse_heading_path(fields.get("heading_path")))
    except InvalidQuestionError as error:
        raise InputError(
            f"{path}, line {line_number}, is not a passage: {error}. --index takes an index, or a JSON Lines file "
            'with a "context" on each line.'
        ) from error
