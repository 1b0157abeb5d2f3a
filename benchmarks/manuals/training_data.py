"""Joins training_questions.jsonl with its passages, and writes a file for `spanzoo train --index_data`.

python -m benchmarks.manuals.training_data --passages=passages.jsonl --documents=handbooks/ --output=questions.jsonl

The passages are not part of this project. A question refers to its passage by a checksum of the passage's text.
"""

import hashlib
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from benchmarks.common import make_parser
from spanzoo.documents.chunking import chunk_document
from spanzoo.documents.loading import parse_document
from spanzoo.documents.passage import Passage
from spanzoo.training.index.passage_file import load_passage_file

_QUESTIONS_PATH = Path(__file__).with_name("training_questions.jsonl")
_CHECKSUM_LENGTH = 16


def compute_passage_checksum(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:_CHECKSUM_LENGTH]


def join_passages(questions: Iterable[dict[str, Any]], passages: Iterable[Passage]) -> Iterator[dict[str, Any]]:
    """Yields a training record for each of `questions` whose passage is in `passages`."""
    passages_by_checksum = {compute_passage_checksum(passage.text): passage for passage in passages}
    for question in questions:
        if passage := passages_by_checksum.get(question["passage"]):
            start, end = question["answer"]
            yield {
                "id": question["id"],
                "title": question["package"],
                "question": question["question"],
                "heading_path": passage.heading_path,
                "context": passage.text,
                "answers": {"text": [passage.text[start:end]], "answer_start": [start]},
            }


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--passages", type=Path, help="a JSON Lines file of passages, as for `spanzoo train --index`")
    parser.add_argument("--documents", type=Path, help="a directory, whose HTML files are split into passages")
    parser.add_argument("--output", type=Path, required=True, help="the JSON Lines file to write")
    options = parser.parse_args()

    passages = [passage for _, passage in load_passage_file(options.passages)] if options.passages else []
    if options.documents:
        for path in filter(Path.is_file, sorted(options.documents.rglob("*.html"))):
            passages += chunk_document(parse_document(path))
    questions = [json.loads(line) for line in _QUESTIONS_PATH.read_text("utf-8").splitlines()]
    records = list(join_passages(questions, passages))
    options.output.write_text("".join(json.dumps(record) + "\n" for record in records), "utf-8")
    print(f"Found the passages of {len(records):,} of {len(questions):,} questions.")


if __name__ == "__main__":
    main()
