"""Writes a run's metrics, hyperparameters and sample predictions as TensorBoard events."""

import html
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.plugins.hparams.summary_v2 import hparams_pb
from tensorboard.plugins.scalar.summary_v2 import scalar_pb
from tensorboard.plugins.text.summary_v2 import text_pb
from tensorboard.summary.writer.event_file_writer import EventFileWriter

from spanzoo.training.settings import Settings
from spanzoo.training.validation.validator import SamplePrediction


def format_hparams(run_directory: Path, settings: Settings, fingerprint: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the run's row in the HParams tab: its `fingerprint`, with names instead of checksums."""
    source_names = [source if isinstance(source, str) else f"{len(source)} examples" for source in settings.sources]
    hparams = {
        **fingerprint,
        "run": str(run_directory),
        "data": ", ".join(source_names),
        "validation_data": settings.validation_data if isinstance(settings.validation_data, str) else None,
        "index": settings.index if isinstance(settings.index, str) else None,
        "soft_labels": settings.soft_labels,
        "init_from": settings.init_from,
        "vectors": f"those of {settings.init_from}" if settings.init_from else settings.vectors or "minilm",
        "set": " ".join(f"{name}={value}" for name, value in fingerprint["set"].items()),
        "network": None,
    }
    return {name: value for name, value in hparams.items() if value is not None}


class TensorBoardWriter:
    """Writes the splits "train" and "validation" to separate subdirectories, so that TensorBoard overlays them.

    Args:
        log_directory: the directory that contains the "train" and "validation" subdirectories.
        first_step: the step that the run starts or resumes from.
        hparams: the run's row in the HParams tab, from `format_hparams`.
    """

    def __init__(self, log_directory: Path, first_step: int, hparams: Mapping[str, Any]) -> None:
        self._writers = {split: EventFileWriter(str(log_directory / split)) for split in ("train", "validation")}
        # A START event makes TensorBoard discard the events that an interrupted run wrote after its last checkpoint.
        first_discarded_step = first_step + 1 if first_step else 0
        for split in self._writers:
            self._add_event(split, first_discarded_step, session_log=SessionLog(status=SessionLog.START))
        if first_step == 0:
            self._add_event("validation", 0, summary=hparams_pb(dict(hparams), trial_id=hparams["run"]))

    def write_scalars(self, split: str, step: int, values: Mapping[str, float]) -> None:
        for tag, value in values.items():
            self._add_event(split, step, summary=scalar_pb(tag, value))
        self._writers[split].flush()

    def write_samples(self, step: int, samples: Sequence[SamplePrediction]) -> None:
        """Writes `samples` as an HTML table.

        In a Markdown table, TensorBoard would interpret the user's text as markup.
        """
        table = "<table>"
        for row in [("Question", "Reference", "Answer"), *samples]:
            cells = [f"<td>{html.escape(' '.join(text.split()))}</td>" for text in row]
            table += f"<tr>{''.join(cells)}</tr>"
        self._add_event("validation", step, summary=text_pb("sample_answers", f"{table}</table>"))

    def close(self) -> None:
        for writer in self._writers.values():
            writer.close()

    def _add_event(self, split: str, step: int, summary: Any = None, **event_fields: Any) -> None:
        event = Event(wall_time=time.time(), step=step, **event_fields)
        if summary is not None:
            event.summary.MergeFromString(summary.SerializeToString())
        self._writers[split].add_event(event)
