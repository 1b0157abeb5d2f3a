"""Manages a run's directory: locks it, detects an interrupted run, and replaces a finished run safely."""

import dataclasses
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import filelock
import keras

from spanzoo.data.errors import InputError
from spanzoo.exporting.saved_model import contains_saved_model
from spanzoo.storage.json_files import save_json
from spanzoo.storage.locations import HISTORY, MODEL_FILES, WEIGHTS
from spanzoo.storage.model_directory import StoredModel, save_config
from spanzoo.storage.run_record import (
    RUN_RECORD,
    RunRecord,
    contains_finished_run,
    contains_run,
    load_run_record,
    save_run_record,
)
from spanzoo.storage.versions import wrap_storage_errors
from spanzoo.storage.weight_files import save_weights
from spanzoo.training.checkpoint import TrainingState, restore_checkpoint, save_checkpoint

CHECKPOINT = "checkpoint.safetensors"
LOGS = "logs"
SAVED_MODEL = "saved_model"
STAGING = "replacement"

# The name of a marker file. It is created in the staging directory once the old run's files have been deleted.
_CLEARED_MARKER = ".cleared"
_RUN_FILES = (CHECKPOINT, SAVED_MODEL, *MODEL_FILES)
_LOG_DIRECTORIES = (f"{LOGS}/train", f"{LOGS}/validation")
_PARTIAL_FILE = re.compile(rf"({'|'.join(map(re.escape, (RUN_RECORD, *_RUN_FILES)))})\.(\w{{32}}|\w{{8}})\.part")


class RunDirectory:
    """The files of one run. The constructor raises `InputError` if the run would destroy existing files.

    Attributes:
        directory: the value of `--run_dir`, which receives the finished run.
        working_directory: the directory that the run writes to. If the run replaces a model, this is a staging
            directory inside `directory` until the run finishes. Otherwise it equals `directory`.
        interrupted_run: the record of the run to resume, or None if the run starts from the beginning.
    """

    def __init__(self, directory: Path, overwrite: bool) -> None:
        self.directory = directory
        self.overwrite = overwrite
        self._inspect_files()

    @property
    def is_staged(self) -> bool:
        return self.working_directory != self.directory

    def _inspect_files(self) -> None:
        """Sets `working_directory` and `interrupted_run` from the files on disk."""
        staging_directory = self.directory / STAGING
        _reject_non_run_files(self.directory)
        _reject_non_run_files(staging_directory)
        has_staged_run = contains_finished_run(staging_directory) or (staging_directory / CHECKPOINT).exists()
        replaces_model = self.overwrite and (self.directory / WEIGHTS).exists()
        self.working_directory = staging_directory if has_staged_run or replaces_model else self.directory

        self.interrupted_run: RunRecord | None = None
        if self.overwrite:
            return
        if contains_finished_run(self.working_directory):
            if not self.is_staged:
                raise InputError(
                    f"{self.directory} contains a finished run. Choose another --run_dir, or pass --overwrite to "
                    "replace it."
                )
        elif any((self.working_directory / name).exists() for name in (CHECKPOINT, WEIGHTS)):
            self.interrupted_run = load_run_record(self.working_directory)

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Holds an exclusive lock on the directory. The operating system releases it if the process is killed."""
        self.directory.mkdir(parents=True, exist_ok=True)
        file_lock = filelock.FileLock(self.directory / ".lock")
        try:
            file_lock.acquire(blocking=False)
        except filelock.Timeout as error:
            raise InputError(
                f"Another process is training in {self.directory}. Wait for it, or choose another --run_dir."
            ) from error
        try:
            self._inspect_files()  # another process may have changed the files while the data was loading
            if contains_finished_run(self.directory / STAGING):
                self._promote_staged_run()
                self._inspect_files()
            for path in self.working_directory.glob("*.part"):
                if _PARTIAL_FILE.fullmatch(path.name):
                    _delete_path(path)
            yield
        finally:
            file_lock.release()

    def check_fingerprint(self, fingerprint: dict[str, Any]) -> None:
        """Raises `InputError` if there is an interrupted run whose stored fingerprint differs from `fingerprint`."""
        if self.interrupted_run is None:
            return
        stored_fingerprint = self.interrupted_run.fingerprint
        changed_keys = [key for key, value in stored_fingerprint.items() if fingerprint.get(key) != value]
        if len(changed_keys) > 1 and "network" in changed_keys:
            # `network` is only a checksum, so report it only if no other key differs.
            changed_keys.remove("network")
        if changed_keys:
            differences = "; ".join(
                f"{key} was {stored_fingerprint[key]}, and is now {fingerprint.get(key)}" for key in changed_keys
            )
            raise InputError(
                f"{self.working_directory} contains an interrupted run that differs from this one: {differences}. "
                "Repeat its command to resume it, choose another --run_dir, or pass --overwrite to replace it."
            )

    def restore_state(self, model: keras.Model, initial_batch_size: int) -> TrainingState:
        """Restores `model` from the interrupted run's checkpoint, or returns an initial state if there is none."""
        if self.interrupted_run is None:
            return TrainingState(initial_batch_size)
        with wrap_storage_errors(self.working_directory):
            return restore_checkpoint(self.working_directory / CHECKPOINT, model, initial_batch_size)

    def write_initial_files(self, fingerprint: dict[str, Any], stored: StoredModel, state: TrainingState) -> None:
        """Writes run.json and the model's config.

        For a resumed run, also rewrites the best weights and the history from `state`.
        """
        if self.interrupted_run is None:
            _delete_run_files(self.working_directory)
            _delete_path(self.working_directory / _CLEARED_MARKER)
        self._save_record(fingerprint, finished=False)
        save_config(self.working_directory, stored)
        if self.interrupted_run is not None:
            self._save_best_weights_and_history(state)

    def save_state(self, state: TrainingState, model: keras.Model) -> None:
        """Writes the checkpoint, the best weights and the history.

        The checkpoint is written first, because the best weights and the history can be recovered from it.
        """
        save_checkpoint(self.working_directory / CHECKPOINT, state, model)
        self._save_best_weights_and_history(state)

    def finish_run(self, fingerprint: dict[str, Any]) -> None:
        self._save_record(fingerprint, finished=True)
        _delete_path(self.working_directory / CHECKPOINT)
        if self.is_staged:
            self._promote_staged_run()

    def describe_saved_weights(self) -> str:
        """Returns text for an error message, saying which saved weights are intact.

        The text is empty or ends with a space.
        """
        description = ""
        if self.is_staged:
            description += f"The earlier model in {self.directory} is intact. "
        if (self.working_directory / WEIGHTS).exists():
            description += f"This run's last good weights are in {self.working_directory}, intact. "
        return description

    def get_resume_hint(self) -> str:
        """Returns a sentence for an error message, saying whether repeating the command resumes or restarts the run."""
        if not (self.working_directory / CHECKPOINT).exists():
            return "The same command starts the run again."
        if self.overwrite:
            return "The same command, without --overwrite, resumes the run."
        return "The same command resumes the run."

    def _save_best_weights_and_history(self, state: TrainingState) -> None:
        if state.best_weights:
            save_weights(self.working_directory / WEIGHTS, state.best_weights)
        save_json(self.working_directory / HISTORY, state.history)

    def _save_record(self, fingerprint: dict[str, Any], finished: bool) -> None:
        record = dataclasses.replace(self.interrupted_run or RunRecord(), finished=finished, fingerprint=fingerprint)
        save_run_record(self.working_directory, record)

    def _promote_staged_run(self) -> None:
        """Replaces the old run with the finished staged run.

        This method only deletes and renames files, so it needs no free disk space. If the replacement is interrupted,
        the next call to `lock` completes it.
        """
        staging_directory = self.working_directory
        cleared_marker = staging_directory / _CLEARED_MARKER
        if not cleared_marker.exists():
            _delete_run_files(self.directory)
            cleared_marker.touch()
        event_files = _list_event_files(staging_directory)
        for source in (*event_files, *(staging_directory / name for name in (*_RUN_FILES, RUN_RECORD))):
            if source.exists():
                destination = self.directory / source.relative_to(staging_directory)
                destination.parent.mkdir(parents=True, exist_ok=True)
                source.replace(destination)
        cleared_marker.unlink()
        for name in (*_LOG_DIRECTORIES, LOGS, "."):
            with suppress(OSError):  # `rmdir` fails if the user has added files to the directory
                (staging_directory / name).rmdir()


def _reject_non_run_files(directory: Path) -> None:
    """Raises `InputError` if a run in `directory` would overwrite a file that spanzoo did not write."""
    if directory.exists() and not directory.is_dir():
        raise InputError(f"{directory} is a file. Choose another --run_dir.")
    if contains_run(directory):
        contains_saved_model(directory / SAVED_MODEL)  # raises if `SAVED_MODEL` contains unrelated files
        return
    for name in (RUN_RECORD, *_RUN_FILES, LOGS):
        if (directory / name).exists():
            raise InputError(f"{directory} is not a run, and already contains {name}. Choose another --run_dir.")


def _list_event_files(directory: Path) -> list[Path]:
    return [path for name in _LOG_DIRECTORIES for path in (directory / name).glob("events.out.tfevents.*")]


def _delete_run_files(directory: Path) -> None:
    """Deletes the files that a run wrote, except run.json, which identifies the directory as a spanzoo run."""
    for name in reversed(_RUN_FILES):
        _delete_path(directory / name)
    for path in _list_event_files(directory):
        _delete_path(path)


def _delete_path(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
