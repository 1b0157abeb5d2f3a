"""Saves and loads a run directory's run.json."""

import dataclasses
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from spanzoo.storage.json_files import load_json, save_json
from spanzoo.storage.migrations.runs import is_run_record, migrate_run_record
from spanzoo.storage.model_config import load_config
from spanzoo.storage.versions import FORMAT_VERSION, read_format_version, wrap_storage_errors

RUN_RECORD = "run.json"


@dataclass(frozen=True)
class RunRecord:
    """The content of run.json.

    Attributes:
        finished: whether the run has completed.
        fingerprint: the settings and data checksums that a command must match to resume the run.
        training_defaults: `TrainingConfig` fields that replace the regime's defaults for this run, or None.
        group_near_duplicates: whether near-duplicate texts are kept together, either all in the training split or all
            in the validation split.
    """

    finished: bool = False
    fingerprint: dict[str, Any] = field(default_factory=dict)
    training_defaults: dict[str, Any] | None = None
    group_near_duplicates: bool = True


def save_run_record(directory: Path, record: RunRecord) -> None:
    save_json(directory / RUN_RECORD, {"format_version": FORMAT_VERSION, **dataclasses.asdict(record)})


def load_run_record(directory: Path) -> RunRecord:
    """Loads run.json, and migrates it from an older format version.

    Raises `StorageError` if the run is damaged, or if its format is newer than this release supports.
    """
    with wrap_storage_errors(directory):
        content = load_json(directory / RUN_RECORD)
        read_format_version(directory, content)
        content = migrate_run_record(content, lambda: load_config(directory).network)
        del content["format_version"]
        return RunRecord(**content)


def contains_run(directory: Path) -> bool:
    """Returns whether `directory` has a run.json that spanzoo wrote, in any format version."""
    try:
        return is_run_record(load_json(directory / RUN_RECORD))
    except (OSError, ValueError):
        return False


def contains_finished_run(directory: Path) -> bool:
    return contains_run(directory) and load_json(directory / RUN_RECORD)["finished"]
