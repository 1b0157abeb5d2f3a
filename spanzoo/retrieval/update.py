"""Applies an update plan to an index."""

import contextlib
import logging
import os
from dataclasses import dataclass, field

from tqdm import tqdm

from spanzoo.data.errors import InputError
from spanzoo.retrieval.manifest import FileRecord
from spanzoo.retrieval.parse_pool import parse_files
from spanzoo.retrieval.parse_worker import ParseRequest
from spanzoo.retrieval.paths import escape_unprintable
from spanzoo.retrieval.transaction import Transaction
from spanzoo.retrieval.update_plan import UpdatePlan

logger = logging.getLogger(__name__)


@dataclass
class Changes:
    """The result of an update.

    Attributes:
        read: The number of files that were parsed.
        unchanged: The number of files that were already indexed.
        forgotten: The number of files that were deleted from the index, because they are missing or excluded.
        unreachable: The number of files that are currently unreadable, and keep their indexed passages.
        skipped: A message for each file or directory that was not indexed.
        omissions: For each partially parsed file, the descriptions of the omitted content.
    """

    read: int = 0
    unchanged: int = 0
    forgotten: int = 0
    unreachable: int = 0
    skipped: list[str] = field(default_factory=list)
    omissions: dict[str, list[str]] = field(default_factory=dict)


def apply_plan(plan: UpdatePlan, transaction: Transaction, progress: bool) -> Changes:
    changes = Changes(forgotten=len(plan.deleted_sources), unreachable=len(plan.unreachable_sources))
    for message in plan.skipped:
        _report_skipped(changes, message)
    for message in plan.notes:
        logger.info("%s", escape_unprintable(message))
    transaction.roots = plan.roots
    for source in plan.deleted_sources:
        transaction.delete_file(source)

    changed_records = []
    for source in plan.files:
        record = _make_file_record(source)
        if _is_unchanged(record, transaction) and not transaction.records[source].needs_parsing:
            changes.unchanged += 1
        else:
            changed_records.append(record)

    root_paths = {root.real_path for root in plan.roots}
    requests = [
        ParseRequest(plan.files[record.source].path, record.source not in root_paths, _get_size(record.source))
        for record in changed_records
    ]
    with (
        contextlib.closing(parse_files(requests)) as results,
        tqdm(changed_records, "Indexing", unit=" files", disable=None if progress else True) as records,
    ):
        for record, result in zip(records, results, strict=True):
            file = plan.files[record.source]
            if result.error is None:
                transaction.write_file(record, result.passages)
                changes.read += 1
                if result.omissions:
                    changes.omissions[record.source] = result.omissions
                    _log_warning(f"Incomplete: {file.path}: {'; '.join(result.omissions)}")
                continue
            if file.is_argument:
                raise InputError(result.error)
            _report_skipped(changes, result.error)
            if file.is_in_scope and not _is_unchanged(record, transaction) and os.access(record.source, os.R_OK):
                transaction.delete_file(record.source)
            elif record.source in transaction.records:
                changes.unreachable += 1
    return changes


def _make_file_record(source: str) -> FileRecord:
    """Returns the record of the file `source`.

    The fingerprint includes the ctime, to detect a replacement file that has the same size and mtime.
    """
    try:
        status = os.stat(source)
    except OSError:
        return FileRecord(source, fingerprint=None, device=None)
    return FileRecord(source, [status.st_size, status.st_mtime_ns, status.st_ctime_ns], status.st_dev)


def _is_unchanged(record: FileRecord, transaction: Transaction) -> bool:
    stored = transaction.records.get(record.source)
    return stored is not None and record.fingerprint is not None and record.fingerprint == stored.fingerprint


def _get_size(source: str) -> int:
    try:
        return os.path.getsize(source)
    except OSError:
        return 0


def _report_skipped(changes: Changes, message: str) -> None:
    changes.skipped.append(message)
    _log_warning(f"Skipped: {message}")


def _log_warning(message: str) -> None:
    logger.warning("%s", escape_unprintable(message))
