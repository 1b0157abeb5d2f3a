"""Compares the paths of an update with an index, and decides which files to check, delete and keep."""

import dataclasses
import functools
import os
import stat
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from spanzoo.data.errors import InputError
from spanzoo.documents.discovery import compile_patterns, find_documents
from spanzoo.retrieval.manifest import FileRecord
from spanzoo.retrieval.paths import PathSet, Root, list_ancestors, make_root


@dataclass(frozen=True)
class SourceFile:
    """A file to parse, unless it is indexed and unchanged.

    Attributes:
        path: The path at which the scan found the file.
        is_argument: Whether the caller passed this file's path explicitly. If true, a parse error aborts the update.
        is_in_scope: Whether the file is under the update's paths. If false, the file keeps its indexed passages
            when parsing fails.
    """

    path: Path
    is_argument: bool = False
    is_in_scope: bool = True


@dataclass
class UpdatePlan:
    """The changes that an update makes. Each file is identified by its path, with symbolic links resolved.

    Attributes:
        roots: The roots of the index after the update.
        files: The files to index.
        deleted_sources: The indexed files to delete.
        unreachable_sources: The indexed files to keep, because their existence can't be checked.
        skipped: A message for each file or directory that was skipped.
        notes: A message for each directory that has files of unsupported types.
    """

    roots: list[Root]
    files: dict[str, SourceFile] = field(default_factory=dict)
    deleted_sources: list[str] = field(default_factory=list)
    unreachable_sources: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def plan_update(
    paths: Sequence[Path],
    exclude: Sequence[str] | None,
    base_url: str | None,
    roots: Sequence[Root],
    records: Mapping[str, FileRecord],
) -> UpdatePlan:
    """Scans `paths`, and compares them with an index's `roots` and `records`. See `Collection.add` for the rules."""
    new_roots = _make_new_roots(paths, exclude, base_url, roots)
    scope = Scope(new_roots, roots)
    plan = UpdatePlan(roots=[*scope.other_roots, *new_roots])
    unreadable_directories: list[Path] = []
    argument_patterns = compile_patterns(exclude or [])
    for path, root in zip(paths, new_roots, strict=True):
        if not os.path.isdir(path):
            if not argument_patterns.match_file(path.name):
                plan.files[root.real_path] = SourceFile(path, is_argument=True)
            continue
        if _is_empty_directory(root.real_path):
            _check_has_no_records(path, Scope([root], roots), records)
        scan = find_documents(path, root.exclude)
        for file in scan.files:
            plan.files.setdefault(os.path.realpath(file), SourceFile(file))
        plan.skipped += scan.skipped
        if description := scan.describe_other_files():
            plan.notes.append(f"{path}: {description}")
        unreadable_directories += scan.unreadable_directories
    for root in plan.roots:
        _apply_exclude_patterns(root, plan)

    unreadable_paths = PathSet(map(os.path.realpath, unreadable_directories))
    nested_roots = PathSet(root.real_path for root in scope.other_roots if scope.is_nested(root))
    find_unfiltered_sources = functools.cache(lambda: _find_unfiltered_sources(new_roots))
    for source, record in records.items():
        if source in plan.files:
            continue
        if source not in scope:
            if record.needs_parsing and _is_regular_file(source):
                plan.files[source] = SourceFile(Path(source), is_in_scope=False)
        elif source in unreadable_paths or _is_unreachable(record):
            plan.unreachable_sources.append(source)
        elif source in nested_roots and _is_regular_file(source) and source not in find_unfiltered_sources():
            # The file was added explicitly. A scan skips it because it is hidden or has an unknown suffix.
            plan.files[source] = SourceFile(Path(source))
        else:
            plan.deleted_sources.append(source)
    return plan


class Scope:
    """The set of indexed files that an update of `roots` applies to.

    A file is in the scope if it is under `roots`, or was under `roots` before a symbolic link changed.

    Attributes:
        other_roots: The members of `stored_roots` that are not replaced by `roots`.
    """

    def __init__(self, roots: Sequence[Root], stored_roots: Sequence[Root]) -> None:
        given_paths = {root.given_path for root in roots}
        self._real_paths = {root.real_path for root in roots}
        self._paths = PathSet(given_paths | self._real_paths)
        self._resolve_directory = functools.cache(os.path.realpath)
        moved_roots = {root.given_path: root for root in stored_roots if self._has_moved(root)}
        replaced_paths = given_paths | moved_roots.keys()
        self.other_roots = [root for root in stored_roots if root.given_path not in replaced_paths]
        self._former_paths = PathSet(root.real_path for root in moved_roots.values())
        self._other_paths = PathSet(root.real_path for root in self.other_roots)

    def __contains__(self, source: str) -> bool:
        if source in self._paths:
            return True
        if source in self._former_paths and source not in self._other_paths:
            return True
        directory, file_name = os.path.split(source)
        return os.path.join(self._resolve_directory(directory), file_name) in self._paths

    def is_nested(self, root: Root) -> bool:
        """Returns whether `root` is strictly inside the scope's roots."""
        return root.real_path in self._paths and root.real_path not in self._real_paths

    def _has_moved(self, root: Root) -> bool:
        """Returns whether `root` is in the scope and `root.given_path` no longer resolves to `root.real_path`."""
        real_path = os.path.realpath(root.given_path)
        return real_path != root.real_path and (real_path in self._paths or root.given_path in self._paths)


def _apply_exclude_patterns(root: Root, plan: UpdatePlan) -> None:
    """Removes from `plan` the files that `root` excludes, and that the scan of a parent or child directory found."""
    if not root.exclude:
        return
    patterns = compile_patterns(root.exclude)
    prefix = os.path.join(root.real_path, "")
    excluded_sources = [
        source
        for source, file in plan.files.items()
        if source.startswith(prefix) and not file.is_argument and patterns.match_file(source.removeprefix(prefix))
    ]
    for source in excluded_sources:
        del plan.files[source]
    if excluded_sources:
        plan.notes.append(f"Skipped {len(excluded_sources):,} file(s) that are excluded from {root.given_path}.")


def _make_new_roots(
    paths: Sequence[Path], exclude: Sequence[str] | None, base_url: str | None, stored_roots: Sequence[Root]
) -> list[Root]:
    """Returns a root for each path. If `exclude` or `base_url` is `None`, each root keeps its stored value."""
    roots_by_path = {path: root for root in stored_roots for path in (root.given_path, root.real_path)}
    roots = []
    for root in map(make_root, paths):
        same_target = roots_by_path.get(root.real_path, root)
        same_path = roots_by_path.get(root.given_path, root)
        root_exclude = (same_target.exclude or same_path.exclude) if exclude is None else list(exclude)
        root_base_url = (same_target.base_url or same_path.base_url) if base_url is None else base_url
        roots.append(dataclasses.replace(root, exclude=root_exclude, base_url=root_base_url))
    return roots


def _check_has_no_records(path: Path, scope: Scope, records: Mapping[str, FileRecord]) -> None:
    if file_count := sum(source in scope for source in records):
        raise InputError(
            f"{path} is empty, but the index has {file_count:,} file(s) from it. If it is a mount point, mount it. "
            f"To delete those files from the index, use --remove={path} (Collection.remove)."
        )


def _find_unfiltered_sources(roots: Sequence[Root]) -> set[str]:
    """Scans each of `roots` that has `exclude` patterns, ignoring the patterns, and returns the files found."""
    directories = [Path(root.real_path) for root in roots if root.exclude and os.path.isdir(root.real_path)]
    return {os.path.realpath(file) for directory in directories for file in find_documents(directory, []).files}


def _is_regular_file(source: str) -> bool:
    """Returns whether `source` is a regular file whose path contains no symbolic link."""
    return os.path.isfile(source) and os.path.realpath(source) == source


def _is_unreachable(record: FileRecord) -> bool:
    """Returns whether the file can't be examined, or is missing because its file system is not mounted."""
    for path in reversed(list_ancestors(record.source)):
        try:
            status = os.lstat(path)
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError:
            return True
        return stat.S_ISDIR(status.st_mode) and status.st_dev != record.device and _is_empty_directory(path)
    return False


def _is_empty_directory(path: str) -> bool:
    """Returns whether `path` has no visible entries. A mount point may contain a placeholder, such as `.keep`."""
    try:
        with os.scandir(path) as entries:
            return all(entry.name.startswith(".") for entry in entries)
    except OSError:
        return False
