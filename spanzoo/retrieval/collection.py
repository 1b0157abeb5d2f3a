"""Defines `spanzoo.Collection`, the public API for indexing and searching documents."""

import os
from collections.abc import Sequence
from pathlib import Path

from spanzoo.data.errors import InputError
from spanzoo.data.files.home import expand_home
from spanzoo.documents.passage import Passage
from spanzoo.inference.answer_source import AnswerOptions, AnswerSource
from spanzoo.inference.answers import Answer
from spanzoo.inference.input_validation import validate_question, validate_top_k
from spanzoo.inference.reader import Reader
from spanzoo.retrieval.catalog import IndexedFile
from spanzoo.retrieval.document_store import DocumentStore
from spanzoo.retrieval.hit import Hit
from spanzoo.retrieval.near_duplicates import remove_near_duplicates
from spanzoo.retrieval.paths import PathSet, make_root
from spanzoo.retrieval.pipeline import answer_with_retrieval
from spanzoo.retrieval.ranking import load_ranking_config
from spanzoo.retrieval.reranker import get_reranker
from spanzoo.retrieval.update import Changes, apply_plan
from spanzoo.retrieval.update_plan import Scope, plan_update
from spanzoo.retrieval.urls import normalize_base_url

DEFAULT_HIT_COUNT = 10
MAX_HIT_COUNT = 1000
_MIN_CANDIDATE_COUNT = 100
# The number of candidates to retrieve per requested hit. The extra candidates replace near duplicates.
_CANDIDATES_PER_HIT = 10
_FILE_TYPES_HINT = "Pass files such as text, Markdown, HTML, PDF or Word, or directories that contain them."


class Collection(AnswerSource):
    """An on-disk index of documents. Pass a `Collection` to a `Reader` in place of a context.

    Several threads and processes may search the index concurrently, even during an update. Each update is atomic.

    Args:
        directory: The index's directory. The first call of `add` creates it.
        rerank: Whether a search reorders BM25's best passages with a cross-encoder, which is downloaded on first use.

    Example:
        >>> collection = Collection("my.index")
        >>> collection.add("docs/", exclude=["_sources/**"])
        >>> Reader.load().answer("Who built the mill?", collection)[0].source
    """

    def __init__(self, directory: str | os.PathLike[str], rerank: bool = True) -> None:
        self.directory = expand_home(directory).resolve()
        self.rerank = rerank
        self._store = DocumentStore(self.directory)

    def add(
        self,
        *paths: str | os.PathLike[str],
        exclude: str | Sequence[str] | None = None,
        base_url: str | None = None,
        progress: bool = False,
    ) -> Changes:
        """Indexes the new and changed files under `paths`, and deletes missing or excluded files from the index.

        If a file found in a directory can't be parsed, the file is logged and skipped.

        Args:
            paths: The files and directories to index.
            exclude: Patterns in .gitignore syntax, relative to each directory. The index stores the patterns for
                each directory, and reuses them in later calls if `exclude` is `None`.
            base_url: The URL at which each directory is published. For a file, pass the URL of its parent directory.
                The index stores and reuses the URL like `exclude`. An empty string clears the stored URL.
            progress: Whether to show a progress bar on a terminal.

        Raises:
            InputError: If a path is missing, is a file that can't be parsed, or is an empty directory that had
                indexed files. The index is then unchanged.
        """
        if not paths:
            raise InputError("There are no documents to index. Pass at least one file or directory.")
        existing_paths = [_expand_existing_path(path) for path in paths]
        if isinstance(exclude, str | os.PathLike):
            exclude = [exclude]
        patterns = None if exclude is None else [os.fspath(pattern) for pattern in exclude]
        if base_url is not None:
            base_url = normalize_base_url(base_url)
        plan = None
        if not self._store.has_index():
            plan = plan_update(existing_paths, patterns, base_url, roots=[], records={})
            if not plan.files:
                raise InputError(" ".join(["There are no documents to index.", *plan.skipped[:3], _FILE_TYPES_HINT]))
        with self._store.run_transaction() as transaction:
            if plan is None or transaction.records:  # another process may have created the index meanwhile
                plan = plan_update(existing_paths, patterns, base_url, transaction.roots, transaction.records)
            return apply_plan(plan, transaction, progress)

    def remove(self, *paths: str | os.PathLike[str]) -> int:
        """Deletes the files under `paths` from the index, and returns their count. The files need not exist on disk.

        The `exclude` patterns and the `base_url` that are stored for those paths are deleted too.

        Raises:
            InputError: If no indexed file is under one of the paths. The index is then unchanged.
        """
        self.check_index()
        roots = [make_root(path) for path in paths]
        with self._store.run_transaction() as transaction:
            sources: set[str] = set()
            for path, root in zip(paths, roots, strict=True):
                scope = Scope([root], transaction.roots)
                matching_sources = [source for source in transaction.records if source in scope]
                if not matching_sources:
                    raise InputError(
                        f"The index has no file under {os.fspath(path)}. See --list (Collection.list_files)."
                    )
                sources.update(matching_sources)
            for source in sources:
                transaction.delete_file(source)
            removed_paths = PathSet(root.real_path for root in roots)
            transaction.roots = [root for root in transaction.roots if root.real_path not in removed_paths]
        return len(sources)

    def list_files(self, directory: str | None = None) -> list[IndexedFile]:
        """Returns the indexed files, sorted by path. `directory` filters the files as in `search`."""
        with self._store.read_snapshot() as snapshot:
            return snapshot.catalog.list_files(directory)

    def load_passages(self, name: str) -> list[Passage]:
        """Returns the passages of the indexed file `name`. `Hit.position` is an index into the returned list."""
        with self._store.read_snapshot() as snapshot:
            return snapshot.load_passages(snapshot.catalog.get_file(name).source)

    def check_index(self) -> None:
        """Raises `StorageError` if the index is missing or damaged.

        Checksums are verified again only if the index's files have changed since the last check.
        """
        with self._store.read_snapshot():
            pass

    def search(self, question: str, top_k: int = DEFAULT_HIT_COUNT, directory: str | None = None) -> list[Hit]:
        """Returns the passages that match `question`, by descending score, except that near duplicates come last.

        Args:
            question: A question, or keywords.
            top_k: The maximum number of passages.
            directory: If given, only the files under this directory are searched. `directory` is a prefix of a file's
                `name`. For example, "docs/api" matches "docs/api/errors.md".
        """
        validate_question(question)
        top_k = validate_top_k(top_k, MAX_HIT_COUNT)
        ranking = load_ranking_config()
        hit_count = max(top_k, ranking.reranked_count) if self.rerank else top_k
        with self._store.read_snapshot() as snapshot:
            sources = None if directory is None else [file.source for file in snapshot.catalog.list_files(directory)]
            query = snapshot.correct_query(question)
            candidates = snapshot.search(query, max(_MIN_CANDIDATE_COUNT, _CANDIDATES_PER_HIT * hit_count), sources)
            hits = remove_near_duplicates(query, candidates, hit_count)
            if not hits:
                return []
            # Scores are scaled by the top score of the whole index, so that `directory` doesn't change them.
            top_hit = hits[0] if sources is None else next(snapshot.search(query, 1))
        hits = ranking.score_hits(hits, top_hit.score)
        reranker = get_reranker() if self.rerank else None
        if reranker is None:
            return hits[:top_k]
        logits = reranker.predict_logits(query, [hit.passage for hit in hits[: ranking.reranked_count]])
        # Sorting by the new scores would promote near duplicates again, so they are removed a second time.
        return remove_near_duplicates(query, ranking.rerank_hits(hits, logits), top_k)

    def answer_questions(self, reader: Reader, questions: Sequence[str], options: AnswerOptions) -> list[list[Answer]]:
        """Implements `Reader.answer_many` for questions whose context is this collection."""
        return answer_with_retrieval(reader, self.search, questions, options)


class SearchResults(AnswerSource):
    """Wraps the `hits` of one search so that they can be passed to a `Reader` as a context.

    A caller that needs both the hits and the answers then has to search only once.
    """

    def __init__(self, hits: list[Hit]) -> None:
        self._hits = hits

    def answer_questions(self, reader: Reader, questions: Sequence[str], options: AnswerOptions) -> list[list[Answer]]:
        return answer_with_retrieval(reader, lambda _: self._hits, questions, options)


def _expand_existing_path(path: str | os.PathLike[str]) -> Path:
    real_path = make_root(path).real_path
    if not (os.path.isfile(real_path) or os.path.isdir(real_path)):
        raise InputError(
            f"There is no file or directory {os.fspath(path)}, or it can't be accessed. Check the path. "
            f"To delete its files from an index, use --remove={os.fspath(path)} (Collection.remove)."
        )
    return expand_home(path)
