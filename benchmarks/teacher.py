"""Writes tinyroberta's soft labels, for `train.py --soft_labels`. Needs the `bench` extra. Run it again to resume.

python -m benchmarks.teacher --data=squad --output=tinyroberta.jsonl
"""

import json
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from tqdm import tqdm

import spanzoo
from benchmarks.baselines import BaselineReader, convert_baseline
from benchmarks.common import make_parser
from spanzoo.data.examples import Example

_TEACHER = "tinyroberta"
_TOP_K = 16  # the number of start offsets, and of end offsets, that are stored per question
_BATCH_SIZE = 256


def update_max_logits(logit_by_offset: dict[int, float], offsets: Sequence[int], logits: np.ndarray) -> None:
    """Adds one window's `_TOP_K` highest logits to `logit_by_offset`. Where windows overlap, the maximum is kept."""
    for token_index in logits.argsort()[-_TOP_K:]:
        offset = offsets[token_index]
        logit = round(float(logits[token_index]), 2)
        logit_by_offset[offset] = max(logit, logit_by_offset.get(offset, logit))


def select_top_offsets(logit_by_offset: dict[int, float]) -> list[tuple[int, float]]:
    """Returns the `_TOP_K` (offset, logit) pairs with the highest logits, in descending order."""
    offsets = sorted(logit_by_offset, key=lambda offset: -logit_by_offset[offset])
    return [(offset, logit_by_offset[offset]) for offset in offsets[:_TOP_K]]


def compute_soft_labels(teacher: BaselineReader, examples: Sequence[Example]) -> Iterator[dict[str, Any]]:
    """Yields one output record per example. Each logit is relative to the no-answer logit of its window."""
    start_logits: list[dict[int, float]] = [{} for _ in examples]
    end_logits: list[dict[int, float]] = [{} for _ in examples]
    for logits in teacher.predict_logits([(example.question, example.context) for example in examples]):
        index = logits.window.question_index
        start_offsets = [start for start, _ in logits.window.offsets]
        end_offsets = [end for _, end in logits.window.offsets]
        update_max_logits(start_logits[index], start_offsets, logits.start - logits.no_answer_start)
        update_max_logits(end_logits[index], end_offsets, logits.end - logits.no_answer_end)
    for index, example in enumerate(examples):
        yield {
            "id": example.id,
            "question": example.question,
            "start": select_top_offsets(start_logits[index]),
            "end": select_top_offsets(end_logits[index]),
        }


def recover_records(file: BinaryIO) -> list[dict[str, Any]]:
    """Returns the records in `file`, and truncates an incomplete last line that an interrupted run left."""
    file.seek(0)
    lines = file.readlines()
    if lines and not lines[0].startswith(b'{"id": '):
        sys.exit(f"--output={file.name} exists and is not a soft label file. Pass another path.")
    if lines and not lines[-1].endswith(b"\n"):
        incomplete_line = lines.pop()
        file.truncate(file.tell() - len(incomplete_line))
    return [json.loads(line) for line in lines]


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--data", required=True, help="a dataset name or a file, as for train.py")
    parser.add_argument("--output", required=True, type=Path, help="the JSON Lines file to write or resume")
    options = parser.parse_args()
    examples = spanzoo.load_examples(options.data)
    convert_baseline(_TEACHER)
    teacher = BaselineReader(_TEACHER, parallel_batches=True)
    with options.output.open("a+b") as file:
        labeled_keys = {(record["id"], record["question"]) for record in recover_records(file)}
        remaining = [example for example in examples if (example.id, example.question) not in labeled_keys]
        with tqdm(total=len(examples), initial=len(examples) - len(remaining), unit=" questions") as progress_bar:
            for start in range(0, len(remaining), _BATCH_SIZE):
                batch = remaining[start : start + _BATCH_SIZE]
                for record in compute_soft_labels(teacher, batch):
                    file.write(json.dumps(record).encode() + b"\n")
                progress_bar.update(len(batch))


if __name__ == "__main__":
    main()
