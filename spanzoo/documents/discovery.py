"""Finds the documents in a directory tree."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pathspec import GitIgnoreSpec

from spanzoo.data.errors import InputError
from spanzoo.documents.formats import get_format_by_name

_IGNORED_DIRECTORIES = {"node_modules", "__pycache__"}
_UNSUPPORTED_SUFFIXES = {".doc", ".ppt", ".xls", ".ods", ".odp", ".rtf", ".msg", ".pages", ".numbers"}
# Matches the names of files that probably contain credentials. The pattern is limited to text and table suffixes,
# because "passwords.html" or "secrets.md" is usually a page of a manual.
_SECRET_FILE_NAME = re.compile(
    r"(.*[-_. ])?(passwords?|passwd|secrets?|credentials?|(api|access|private|secret)[-_ ]?keys?"
    r"|(recovery|backup)[-_ ]?codes)\.(txt|text|csv|tsv|xlsx|xlsm)(\.\w+)?",
    re.IGNORECASE,
)


@dataclass
class DirectoryScan:
    """The result of `find_documents`.

    Attributes:
        files: The documents, in a stable order.
        skipped: One message for each document or directory that was skipped, with the reason.
        unreadable_directories: The directories that could not be listed. Each also has a message in `skipped`.
        other_file_counts: The number of files of other types, by suffix.
    """

    files: list[Path] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    unreadable_directories: list[Path] = field(default_factory=list)
    other_file_counts: Counter[str] = field(default_factory=Counter)

    def describe_other_files(self) -> str | None:
        """Returns a message about the files of other types, or None if there are none."""
        if not self.other_file_counts:
            return None
        suffixes = ", ".join(suffix for suffix, _ in self.other_file_counts.most_common(5))
        file_count = self.other_file_counts.total()
        return f"skipped {file_count:,} file(s) of other types ({suffixes}). To read one as text, pass its own path."


def find_documents(directory: Path, exclude: Sequence[str] = ()) -> DirectoryScan:
    """Lists the documents under `directory`, without opening them.

    The scan skips hidden files, files whose names match `_SECRET_FILE_NAME`, and files of unknown types, such as
    private keys. It also skips symbolic links to such files, or to any path outside `directory`.

    Args:
        directory: The root of the tree.
        exclude: Patterns in .gitignore syntax, relative to `directory`, such as "_sources/**" or "*.pdf".
    """
    excluded = compile_patterns(exclude)
    scan = DirectoryScan()
    root = directory.resolve()
    pending = [directory]
    while pending:
        parent = pending.pop()
        try:
            subdirectories = _scan_directory(parent, parent.relative_to(directory), root, excluded, scan)
        except OSError as error:
            scan.unreadable_directories.append(parent)
            scan.skipped.append(f"{parent} can't be listed: {error.strerror}.")
        else:
            pending.extend(reversed(subdirectories))
    return scan


def compile_patterns(exclude: Sequence[str]) -> GitIgnoreSpec:
    """Compiles patterns in .gitignore syntax. Raises `InputError` if one is invalid."""
    try:
        # The "simple" backend is required, because the RE2 backend rejects file names that are not valid UTF-8.
        return GitIgnoreSpec.from_lines(exclude, backend="simple")
    except (ValueError, re.error) as error:
        raise InputError(f"`exclude` must contain valid glob patterns. Received: {list(exclude)!r}") from error


def _scan_directory(
    parent: Path, relative_parent: Path, root: Path, excluded: GitIgnoreSpec, scan: DirectoryScan
) -> list[Path]:
    """Adds the files directly in `parent` to `scan`, and returns the subdirectories to visit.

    `relative_parent` is the path of `parent` relative to the scan's `root`. Entries that match the `excluded` patterns
    are skipped.
    """
    with os.scandir(parent) as iterator:
        entries = sorted(iterator, key=lambda entry: entry.name)
    subdirectories = []
    for entry in entries:
        path = parent / entry.name
        is_directory = entry.is_dir(follow_symlinks=False) or (entry.is_symlink() and os.path.isdir(path))
        relative_path = (relative_parent / entry.name).as_posix()
        if _is_hidden(entry.name) or excluded.match_file(f"{relative_path}/" if is_directory else relative_path):
            continue
        if not is_directory and not _is_document(path):
            if path.suffix.lower() in _UNSUPPORTED_SUFFIXES:
                scan.skipped.append(f"{path} is of a type that can't be read. Save it as PDF, Word, HTML or text.")
            else:
                scan.other_file_counts[path.suffix.lower() or "no suffix"] += 1
        elif entry.is_symlink() and (reason := _get_link_rejection_reason(path, root, excluded)):
            scan.skipped.append(f"{path} is a link {reason}. To read it, pass its own path.")
        elif is_directory:
            # A link to a directory is not followed, because the scan visits the target directory under its real path.
            if not entry.is_symlink():
                subdirectories.append(path)
        elif _SECRET_FILE_NAME.fullmatch(entry.name):
            scan.skipped.append(f"{path} is named like a file of passwords or keys. To read it, pass its own path.")
        elif entry.is_file(follow_symlinks=False) or os.path.isfile(path):
            scan.files.append(path)
        else:
            scan.skipped.append(f"{path} is a broken link, or isn't a regular file.")
    return subdirectories


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "~$")) or name in _IGNORED_DIRECTORIES  # "~$" marks the lock files of Office.


def _is_document(path: Path) -> bool:
    return get_format_by_name(path) is not None


def _get_link_rejection_reason(link: Path, root: Path, excluded: GitIgnoreSpec) -> str | None:
    """Returns the reason to skip the symbolic link `link`, or None if the link is allowed.

    A link is skipped if its target is outside `root`, is hidden, matches `excluded`, is a file of an unsupported type,
    or is a file whose name matches `_SECRET_FILE_NAME`.
    """
    target = Path(os.path.realpath(link))
    if not target.is_relative_to(root):
        return f"that leads out of {root}"
    relative_target = target.relative_to(root)
    if any(_is_hidden(name) for name in relative_target.parts):
        return "to a hidden file"
    if excluded.match_file(relative_target.as_posix()):
        return "to an excluded file"
    if os.path.isfile(target) and (not _is_document(target) or _SECRET_FILE_NAME.fullmatch(target.name)):
        return "to a file that isn't read from a directory"
    return None
