"""Compares `spanzoo.pipeline` with the pipeline of transformers 5.2: agreement, F1 and speed.

    python -m venv transformers-5.2
    transformers-5.2/bin/pip install torch "transformers~=5.2.0"
    python -m benchmarks.pipeline --transformers_python=transformers-5.2/bin/python

Each pipeline runs alone in its own process, with its default threads.
"""

import argparse
import functools
import json
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from benchmarks.common import compute_f1, describe_hardware, print_row, sample_dev_examples
from spanzoo.data.examples import Example
from spanzoo.data.formats.load import load_examples
from spanzoo.evaluation.whole_articles import expand_to_articles

MODELS = ("distilbert/distilbert-base-cased-distilled-squad", "deepset/roberta-base-squad2")
REFERENCE = "transformers float32"

Workloads = dict[str, list[Example]]
Measurement = dict[str, Any]  # "answers", "seconds" and "cpu_seconds"


def load_workloads(question_count: int, article_count: int) -> Workloads:
    """Returns two samples of SQuAD dev questions: one with paragraphs as contexts, and one with whole articles."""
    articles = {example.id: example for example in expand_to_articles(load_examples("squad", split="dev"))}
    return {
        "paragraphs": sample_dev_examples(question_count),
        "articles": [articles[example.id] for example in sample_dev_examples(article_count, seed=1)],
    }


def measure_pipeline(
    python: str, library: str, model: str, dtype: str, workloads: Workloads, call_per_question: bool
) -> dict[str, Measurement]:
    """Runs the pipeline of `library` with the interpreter `python`, and returns a measurement for each workload."""
    pairs = {
        name: [(example.question, example.context) for example in examples] for name, examples in workloads.items()
    }
    request = json.dumps(
        {"library": library, "model": model, "dtype": dtype, "workloads": pairs, "call_per_question": call_per_question}
    )
    # -P keeps benchmarks/ off `sys.path`, so that its modules can't shadow the modules that the libraries import.
    command = [python, "-P", str(Path(__file__).with_name("pipeline_worker.py"))]
    return json.loads(subprocess.run(command, input=request, stdout=subprocess.PIPE, text=True, check=True).stdout)


def has_same_span(first: dict[str, Any], second: dict[str, Any]) -> bool:
    return all(first[key] == second[key] for key in ("answer", "start", "end"))


def print_comparison(examples: Sequence[Example], measurements: dict[str, Measurement]) -> None:
    """Prints a table row for each pipeline, and then the answers that differ from transformers' answers.

    The differing answers are listed only for spanzoo's float32 pipeline.
    """
    reference = measurements[REFERENCE]
    columns = "Pipeline", "F1", "Same span", "Largest score difference", "Questions/s", "Speedup", "CPU speedup"
    print_row(*columns, header=True)
    for name, measurement in measurements.items():
        score_differences = [
            abs(actual["score"] - expected["score"])
            for actual, expected in zip(measurement["answers"], reference["answers"], strict=True)
            if has_same_span(actual, expected)
        ]
        print_row(
            name,
            f"{compute_f1(examples, [answer['answer'] for answer in measurement['answers']]):.2f}",
            f"{len(score_differences)} of {len(examples)}",
            f"{max(score_differences, default=0):.1e}",
            f"{len(examples) / measurement['seconds']:.2f}",
            f"{reference['seconds'] / measurement['seconds']:.2f}",
            f"{reference['cpu_seconds'] / measurement['cpu_seconds']:.2f}",
        )
    answers = measurements["spanzoo float32"]["answers"]
    for example, actual, expected in zip(examples, answers, reference["answers"], strict=True):
        if not has_same_span(actual, expected):
            print(f"Question {example.id}: spanzoo {actual}, transformers {expected}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--transformers_python", required=True, help="An interpreter that has transformers 5.2.")
    parser.add_argument("--models", nargs="+", default=MODELS)
    parser.add_argument("--questions", type=int, default=1000, help="The number of questions about a paragraph.")
    parser.add_argument("--articles", type=int, default=100, help="The number of questions about a whole article.")
    parser.add_argument("--call_per_question", action="store_true", help="Call once per question, not with a list.")
    arguments = parser.parse_args()

    print(describe_hardware())
    workloads = load_workloads(arguments.questions, arguments.articles)
    measure = functools.partial(measure_pipeline, workloads=workloads, call_per_question=arguments.call_per_question)
    for model in arguments.models:
        results = {
            REFERENCE: measure(arguments.transformers_python, "transformers", model, "float32"),
            "spanzoo float32": measure(sys.executable, "spanzoo", model, "float32"),
            "spanzoo default": measure(sys.executable, "spanzoo", model, "auto"),
        }
        for workload, examples in workloads.items():
            print(f"\n{model}, {workload}\n")
            print_comparison(examples, {name: result[workload] for name, result in results.items()})


if __name__ == "__main__":
    main()
