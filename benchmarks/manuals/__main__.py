"""Measures answers from an index on 360 model-written, model-labelled questions about three software manuals.

python -m benchmarks.manuals --manuals=DIRECTORY [--model=NAME ...] [--peer] [--typos=SEED]

benchmarks/manuals/README.md says how to get the manuals, and defines the metrics. --peer needs the `bench` extra.
"""

import json
import multiprocessing
import random
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import spanzoo
from benchmarks.common import describe_hardware, make_parser, print_row
from benchmarks.manuals.indexes import add_manual_arguments, index_manuals
from benchmarks.manuals.metrics import Grade, compute_metrics, grade_response
from benchmarks.manuals.questions import add_typo, get_manual_roots, load_questions
from benchmarks.manuals.systems import PEER_RANKER, PEER_READER, System, load_peer, load_spanzoo, measure_system
from benchmarks.workers import convert_in_subprocess
from spanzoo.storage.locations import DEFAULT_MODEL


def print_metrics(grades: Sequence[Grade]) -> None:
    """Prints a metrics table with one row for all questions, one row per question type and one row per manual."""
    subsets = {"All": list(grades)}
    for grade in grades:
        subsets.setdefault(f"`{grade.question.kind}`", []).append(grade)
    for grade in grades:
        subsets.setdefault(grade.question.corpus, []).append(grade)
    print_row("Questions", *compute_metrics(grades), header=True)
    for name, subset in subsets.items():
        print_row(name, *compute_metrics(subset).values())


def format_grade(system_name: str, grade: Grade) -> str:
    """Returns `grade` as a JSON line for the `--output` file."""
    row = {"system": system_name, **vars(grade.question), "answer": grade.response.answer}
    row |= {"score": grade.response.score, "is_correct": grade.is_correct, "is_retrieved": grade.is_retrieved}
    return json.dumps(row) + "\n"


def main() -> None:
    parser = make_parser(__doc__)
    add_manual_arguments(parser)
    parser.add_argument("--model", nargs="*", default=[DEFAULT_MODEL], help="the models to measure")
    parser.add_argument("--peer", action="store_true", help=f"also measure BM25, {PEER_RANKER} and {PEER_READER}")
    parser.add_argument("--norerank", action="store_true", help="measure the models without the reranker")
    parser.add_argument("--typos", type=int, metavar="SEED", help="add a typo to each question")
    parser.add_argument("--questions", type=int, help="use only a random sample of this many questions")
    parser.add_argument("--output", type=Path, help="write each answer and its grade to this JSON Lines file")
    options = parser.parse_args()

    questions = load_questions()
    if options.questions:
        questions = random.Random(0).sample(questions, min(options.questions, len(questions)))
    if options.typos is not None:
        questions = [add_typo(question, options.typos) for question in questions]
    roots = get_manual_roots(options.manuals)
    index_directories = index_manuals(options.manuals, options.indexes)

    systems: dict[str, Callable[[], System]] = {model: partial(load_spanzoo, model) for model in options.model}
    if options.peer:
        convert_in_subprocess(PEER_RANKER)
        convert_in_subprocess(PEER_READER)
        systems["Peer"] = load_peer

    print(f"On {describe_hardware()}")
    output_lines = []
    for name, load_system in systems.items():
        rerank = load_system is not load_peer and not options.norerank  # the peer has its own reranker
        collections = {corpus: spanzoo.Collection(path, rerank) for corpus, path in index_directories.items()}
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
            measurement = executor.submit(measure_system, load_system, questions, collections).result()
        grades = [
            grade_response(question, response, roots[question.corpus])
            for question, response in zip(questions, measurement.responses, strict=True)
        ]
        print(f"\n{name}: {measurement.median_milliseconds:.0f} ms per question, {measurement.peak_megabytes} MB\n")
        print_metrics(grades)
        output_lines += [format_grade(name, grade) for grade in grades]
    if options.output:
        options.output.write_text("".join(output_lines), "utf-8")


if __name__ == "__main__":
    main()
