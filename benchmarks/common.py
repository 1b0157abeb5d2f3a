"""Shared helpers: argument parsing, hardware details, memory measurement, table output, scoring and data files."""

import argparse
import csv
import json
import os
import platform
import random
import statistics
from collections.abc import Sequence
from pathlib import Path

from spanzoo.data.examples import Example
from spanzoo.data.formats.load import load_examples
from spanzoo.evaluation.metrics import score

BACKEND_LABELS = {"onnx": "ONNX", "keras": "Keras"}


def make_parser(docstring: str | None) -> argparse.ArgumentParser:
    """Returns a parser whose help text is a module's `docstring`, with its line breaks preserved."""
    return argparse.ArgumentParser(description=docstring, formatter_class=argparse.RawDescriptionHelpFormatter)


def describe_hardware() -> str:
    """Returns the CPU's model name and core count."""
    cpu_info = Path("/proc/cpuinfo")
    lines = cpu_info.read_text().splitlines() if cpu_info.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    return f"{names[0] if names else platform.machine()}, {os.cpu_count()} cores"


def get_memory_megabytes(pid: int) -> int:
    """Returns the current resident memory of the process `pid`."""
    return _read_status_kilobytes(pid, "VmRSS") // 1024


def get_peak_memory_megabytes() -> int:
    """Returns the peak resident memory of the current process.

    Reads /proc, because the result of `getrusage` would include the parent process's peak.
    """
    return _read_status_kilobytes(os.getpid(), "VmHWM") // 1024


def _read_status_kilobytes(pid: int, field: str) -> int:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition(f"{field}:")[2].split()[0])


def format_median_and_range(values: Sequence[float], digits: int = 1) -> str:
    """Returns "median (minimum–maximum)", each with `digits` decimal digits."""
    return f"{statistics.median(values):,.{digits}f} ({min(values):,.{digits}f}–{max(values):,.{digits}f})"


def print_row(*cells: object, header: bool = False) -> None:
    """Prints one row of a Markdown table, followed by the delimiter row if `header` is true."""
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
    if header:
        print("|---" * len(cells) + "|")


def sample_dev_examples(count: int, seed: int = 0) -> list[Example]:
    """Returns `count` random examples of the SQuAD 1.1 dev set."""
    return random.Random(seed).sample(load_examples("squad", split="dev"), count)


def compute_f1(examples: Sequence[Example], answers: Sequence[str]) -> float:
    """Returns the mean F1, as a percentage, of one answer text per example."""
    predictions = {example.id: answer for example, answer in zip(examples, answers, strict=True)}
    return score(examples, predictions)["f1"]


def write_examples(path: Path, examples: Sequence[Example]) -> Path:
    """Writes the answerable `examples` to `path`, whose suffix selects the format: .csv, .tsv, .json or .jsonl."""
    rows = [
        {
            "id": example.id,
            "title": example.title,
            "question": example.question,
            "context": example.context,
            "answer": example.answers[0].text,
            "start": example.answers[0].start,
        }
        for example in examples
        if example.answers
    ]
    with path.open("w", encoding="utf-8", newline="") as file:
        if path.suffix in (".csv", ".tsv"):
            writer = csv.DictWriter(file, list(rows[0]), delimiter="," if path.suffix == ".csv" else "\t")
            writer.writeheader()
            writer.writerows(rows)
        elif path.suffix == ".json":
            json.dump(rows, file)
        else:
            file.writelines(json.dumps(row) + "\n" for row in rows)
    return path
