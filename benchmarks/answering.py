"""Compares the throughput, F1 and memory of spanzoo's models with DistilBERT and tinyroberta. Needs the `bench` extra.

python -m benchmarks.answering [--queries=queries.json] [--plot=docs/f1_by_speed.png]

Each timing covers the whole path from raw text to answer text.
"""

import itertools
import random
import statistics
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import spanzoo
from benchmarks.baselines import BASELINES, BaselineReader, TextPairs
from benchmarks.common import (
    BACKEND_LABELS,
    compute_f1,
    describe_hardware,
    format_median_and_range,
    make_parser,
    print_row,
)
from benchmarks.workers import Worker, convert_in_subprocess, load_answer_function
from spanzoo.data.examples import Example
from spanzoo.data.split import remove_split_leakage, split_examples
from spanzoo.evaluation.whole_articles import expand_to_articles

_DEFAULT_MODELS = ("cascade-squad", "final-squad", "transformer-squad")
_KERAS_MODEL_COUNT = 2
_WARMUP_PARAGRAPH_COUNT = 30
_UNIQUE_CONTEXTS_PER_ROUND = 50
_ARTICLES_PER_ROUND = 4

# The workloads. Their names are the column headers of the throughput tables.
_DEV_QUESTIONS = "Dev questions/s"
_UNIQUE_CONTEXTS = "Unique contexts"
_WHOLE_ARTICLES = "Whole articles"
_UNBATCHED = "Unbatched"
_WORKLOADS = (_DEV_QUESTIONS, _UNIQUE_CONTEXTS, _WHOLE_ARTICLES, _UNBATCHED)

Round = dict[str, list[Example]]  # the examples of each workload


class BatchingConfig(NamedTuple):
    """The batching arguments of `BaselineReader`."""

    batch_size: int
    parallel_batches: bool


_BATCHING_CONFIGS = (BatchingConfig(1, False), BatchingConfig(8, False), BatchingConfig(1, True))


@dataclass
class System:
    """A model on one backend, with its worker processes and the results of the completed rounds.

    Attributes:
        name: A spanzoo model name, or a key of `BASELINES`.
        backend: "onnx" or "keras".
        worker: The worker for the batched workloads.
        unbatched_worker: The worker for the unbatched workload. A baseline's `unbatched_worker` uses all cores for each
            question.
        throughputs: For each workload, the questions per second in each round.
        dev_answers: The answers to the dev questions of all rounds.
    """

    name: str
    backend: str
    worker: Worker
    unbatched_worker: Worker
    throughputs: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    dev_answers: list[str] = field(default_factory=list)

    @property
    def is_baseline(self) -> bool:
        return self.name in BASELINES

    @property
    def label(self) -> str:
        return self.name if self.is_baseline else f"{self.name}, {BACKEND_LABELS[self.backend]}"

    def warm_up(self, pairs: TextPairs) -> None:
        # The Keras backend gets more warm-up questions, because TensorFlow compiles kernels for each new shape.
        self.worker.time_answers(pairs if self.backend == "keras" else pairs[:8])
        self.unbatched_worker.time_answers(pairs[::8], batched=False)

    def run_round(self, workloads: Round) -> None:
        for workload, examples in workloads.items():
            if workload == _UNBATCHED:
                result = self.unbatched_worker.time_answers(make_pairs(examples), batched=False)
            else:
                result = self.worker.time_answers(make_pairs(examples))
            self.throughputs[workload].append(result.questions_per_second)
            if workload == _DEV_QUESTIONS:
                self.dev_answers += result.answers

    def close(self) -> int:
        """Stops the workers, and returns the peak memory of `worker` in megabytes."""
        if self.unbatched_worker is not self.worker:
            self.unbatched_worker.close()
        return self.worker.close()


def make_pairs(examples: Sequence[Example]) -> TextPairs:
    return [(example.question, example.context) for example in examples]


def load_held_out_examples(source: str) -> list[Example]:
    """Returns the examples of `source` that are held out for validation when training on both `source` and SQuAD."""
    training, validation = split_examples(spanzoo.load_examples(source))
    _, validation = remove_split_leakage(spanzoo.load_examples("squad") + training, validation)
    return validation


def group_by_paragraph(examples: Sequence[Example]) -> list[list[Example]]:
    """Returns one list of examples per distinct context, in a seeded random order."""
    examples_by_context = defaultdict(list)
    for example in examples:
        examples_by_context[example.context].append(example)
    return random.Random(0).sample(list(examples_by_context.values()), len(examples_by_context))


def generate_rounds(
    paragraphs: list[list[Example]], article_examples: Sequence[Example], paragraphs_per_round: int
) -> Iterator[Round]:
    """Yields the workloads of successive rounds.

    The dev questions come from the start of `paragraphs`. The other workloads take one question per paragraph from the
    end of `paragraphs`, so that their contexts are never cached.
    """
    article_examples_by_id = {example.id: example for example in article_examples}
    unused_examples = (examples[0] for examples in reversed(paragraphs))
    for start in range(0, len(paragraphs), paragraphs_per_round):
        yield {
            _DEV_QUESTIONS: list(itertools.chain(*paragraphs[start : start + paragraphs_per_round])),
            _UNIQUE_CONTEXTS: list(itertools.islice(unused_examples, _UNIQUE_CONTEXTS_PER_ROUND)),
            _WHOLE_ARTICLES: [
                article_examples_by_id[example.id] for example in itertools.islice(unused_examples, _ARTICLES_PER_ROUND)
            ],
            _UNBATCHED: list(itertools.islice(unused_examples, _UNIQUE_CONTEXTS_PER_ROUND)),
        }


def start_model(model: str, backend: str) -> System:
    worker = Worker(load_answer_function, model, backend)
    return System(model, backend, worker, unbatched_worker=worker)


def start_baseline(name: str, tuning_pairs: TextPairs) -> System:
    """Starts the baseline `name` with the batching config that answers `tuning_pairs` fastest."""

    def measure_throughput(config: BatchingConfig) -> float:
        worker = Worker(BaselineReader, name, *config)
        throughput = max(worker.time_answers(tuning_pairs).questions_per_second for _ in range(2))
        worker.close()
        return throughput

    convert_in_subprocess(name)
    fastest_config = max(_BATCHING_CONFIGS, key=measure_throughput)
    print(f"{name} is fastest with {fastest_config}.")
    return System(name, "onnx", Worker(BaselineReader, name, *fastest_config), Worker(BaselineReader, name))


def print_throughput_table(systems: Sequence[System]) -> None:
    print_row("", *_WORKLOADS, header=True)
    for system in systems:
        cells = [
            format_median_and_range(system.throughputs[workload], digits=1 if workload == _WHOLE_ARTICLES else 0)
            for workload in _WORKLOADS
        ]
        print_row(system.label, *cells)
    print()


def print_speedup_table(models: Sequence[System], baselines: Sequence[System]) -> None:
    """Prints the speedup of each of `models` over the fastest of `baselines`.

    Each speedup is computed within one round, so the model and the baseline have the same inputs and system load.
    """
    print_row("Speedup over the faster baseline", *_WORKLOADS, header=True)
    for model in models:
        cells = []
        for workload in _WORKLOADS:
            speedups = [
                throughput / max(baseline.throughputs[workload][round_index] for baseline in baselines)
                for round_index, throughput in enumerate(model.throughputs[workload])
            ]
            cells.append(format_median_and_range(speedups))
        print_row(model.label, *cells)
    print()


def save_plot(systems: Sequence[System], dev_examples: Sequence[Example], path: Path) -> None:
    """Plots the F1 of each system against its median throughput on dev questions."""
    # `spanzoo.figures` imports TensorFlow. Calling `start_tensorflow` first suppresses TensorFlow's startup log.
    spanzoo.runtime.start_tensorflow()
    from spanzoo.figures.style import NEUTRAL_COLOR, create_figure, get_color

    figure, (axis,) = create_figure("Accuracy against throughput, in ONNX Runtime on two CPU cores", 3.6)
    figure.set_figwidth(7)
    for system in systems:
        point = statistics.median(system.throughputs[_DEV_QUESTIONS]), compute_f1(dev_examples, system.dev_answers)
        if system.is_baseline:
            axis.plot(*point, marker="s", color=NEUTRAL_COLOR)
        else:
            axis.plot(*point, marker="o", color=get_color(0))
        axis.annotate(system.name, point, (7, -3), textcoords="offset points")
    axis.set(xscale="log", xlabel="Questions per second", ylabel="F1 on SQuAD 1.1 dev questions")
    axis.xaxis.get_major_locator().set_params(subs=(1, 2, 5))
    axis.xaxis.set_major_formatter("{x:,.0f}")
    axis.xaxis.set_minor_formatter("")
    axis.margins(0.2)
    axis.grid(alpha=0.3, which="both")
    figure.savefig(path, dpi=100)


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--models", nargs="+", default=_DEFAULT_MODELS, help="the first two also run on Keras")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--paragraphs", type=int, default=50, help="dev paragraphs per round, with all their questions")
    parser.add_argument("--queries", help="a data file; F1 is also computed on its validation split")
    parser.add_argument("--plot", type=Path, help="the output path of a plot of F1 against throughput")
    options = parser.parse_args()
    print(f"On {describe_hardware()}\n")

    dev = spanzoo.load_examples("squad", split="dev")
    paragraphs = group_by_paragraph(dev)
    warmup_pairs = make_pairs(list(itertools.chain(*paragraphs[-_WARMUP_PARAGRAPH_COUNT:])))
    rounds = generate_rounds(paragraphs[:-_WARMUP_PARAGRAPH_COUNT], expand_to_articles(dev), options.paragraphs)
    queries = load_held_out_examples(options.queries) if options.queries else []

    models = [start_model(model, "onnx") for model in options.models]
    models += [start_model(model, "keras") for model in options.models[:_KERAS_MODEL_COUNT]]
    baselines = [start_baseline(name, warmup_pairs[::4]) for name in BASELINES]
    systems = models + baselines
    for system in systems:
        system.warm_up(warmup_pairs)
    dev_examples = []
    for workloads in itertools.islice(rounds, options.rounds):
        dev_examples += workloads[_DEV_QUESTIONS]
        for system in systems:
            system.run_round(workloads)

    print()
    print_throughput_table(systems)
    print_speedup_table(models, baselines)
    headers = f"F1 on {len(dev_examples):,} dev questions", f"F1 on {len(queries):,} search queries", "Peak memory, MB"
    print_row("", *headers, header=True)
    for system in systems:
        query_f1 = ""
        if queries and system.backend == "onnx":
            query_answers = system.worker.time_answers(make_pairs(queries)).answers
            query_f1 = f"{compute_f1(queries, query_answers):.1f}"
        peak_megabytes = system.close()
        print_row(system.label, f"{compute_f1(dev_examples, system.dev_answers):.1f}", query_f1, f"{peak_megabytes:,}")
    if options.plot:
        save_plot([system for system in systems if system.backend == "onnx"], dev_examples, options.plot)


if __name__ == "__main__":
    main()
