"""Measures question answering over an index of SQuAD's 490 articles, each written to a text file.

python -m benchmarks.collection [--only scale accuracy]

scale: the time to index and to answer, with one copy of the articles and with ten.
accuracy: F1 and throughput, compared with tinyroberta. Needs the `bench` extra.
"""

import functools
import tempfile
from collections.abc import Sequence
from pathlib import Path

import spanzoo
from benchmarks.baselines import NO_SPAN, BaselineReader, ScoredSpan
from benchmarks.common import compute_f1, describe_hardware, make_parser, print_row, sample_dev_examples
from benchmarks.everything.timing import SCALES, time_command
from benchmarks.workers import AnswerFunction, Pairs, Worker, convert_in_subprocess, load_answer_function
from spanzoo.evaluation.retrieval import RetrievalRecorder
from spanzoo.evaluation.whole_articles import expand_to_articles
from spanzoo.storage.locations import DEFAULT_MODEL

_BASELINE = "tinyroberta"
_BASELINE_HIT_COUNT = 5
_WARMUP_QUESTION_COUNT = 4


@functools.cache
def load_articles() -> dict[str, str]:
    """Returns the text of every training and dev article, by title."""
    examples = spanzoo.load_examples("squad") + spanzoo.load_examples("squad", split="dev")
    return {example.title: example.context for example in expand_to_articles(examples)}


def write_articles(directory: Path, copy_count: int = 1, excluded_titles: Sequence[str] = ()) -> Path:
    """Writes `copy_count` copies of each article as text files, and returns `directory`.

    Copies after the first have the copy's index appended to their paragraphs, so that no two copies are identical.
    """
    articles = load_articles()
    for copy_index in range(copy_count):
        copy_directory = directory / str(copy_index)
        copy_directory.mkdir(parents=True)
        for title in articles.keys() - excluded_titles:
            text = articles[title]
            if copy_index > 0:
                text = text.replace("\n\n", f" ({copy_index})\n\n")
            (copy_directory / f"{title.replace('/', ' ')}.txt").write_text(text, "utf-8")
    return directory


def load_baseline_answer_function(index_directory: Path) -> AnswerFunction:
    """Returns a function that retrieves passages from `index_directory` and reads them with the baseline model."""
    collection = spanzoo.Collection(index_directory)
    baseline = BaselineReader(_BASELINE, parallel_batches=True)

    def answer_pairs(pairs: Pairs) -> list[str]:
        questions = [question for question, _ in pairs]
        indexed_hits = [
            (index, hit)
            for index, question in enumerate(questions)
            for hit in collection.search(question, _BASELINE_HIT_COUNT)
        ]
        spans = baseline.predict_spans([(questions[index], hit.passage.text) for index, hit in indexed_hits])
        best_spans = [NO_SPAN] * len(questions)
        for (index, hit), span in zip(indexed_hits, spans, strict=True):
            rescored_span = ScoredSpan(span.score + hit.score, span.text)
            best_spans[index] = max(best_spans[index], rescored_span)
        return [span.text for span in best_spans]

    return answer_pairs


def measure_accuracy(directory: Path, model: str, question_count: int) -> None:
    examples = sample_dev_examples(question_count)
    index_directory = directory / "accuracy.index"
    collection = spanzoo.Collection(index_directory)
    collection.add(write_articles(directory / "articles"))
    files = collection.list_files()
    passage_count = sum(file.passage_count for file in files)
    recorder = RetrievalRecorder(collection, examples)
    for example in examples:
        recorder.search(example.question)
    print_row(f"{len(files):,} files, {passage_count:,} passages", recorder.compute_metrics())

    convert_in_subprocess(_BASELINE)
    pairs = [(example.question, collection) for example in examples]
    workers = {
        model: Worker(load_answer_function, model),
        _BASELINE: Worker(load_baseline_answer_function, index_directory),
    }
    for name, worker in workers.items():
        worker.time_answers(pairs[:_WARMUP_QUESTION_COUNT])
        result = worker.time_answers(pairs)
        peak_megabytes = worker.close()
        print_row(
            name,
            f"{compute_f1(examples, result.answers):.1f} F1 on {question_count:,} questions",
            f"{result.questions_per_second:.1f} questions/s",
            f"{peak_megabytes} MB",
        )


def measure_scaling(directory: Path, model: str, question_count: int) -> None:
    examples = sample_dev_examples(question_count // 5, seed=1)
    worker = Worker(load_answer_function, model)
    print_row("Copies of each article", "`spanzoo index`", "Second run, no changes", "Per question", header=True)
    for copy_count in SCALES:
        articles_directory = write_articles(directory / str(copy_count), copy_count)
        index_directory = directory / f"{copy_count}.index"
        arguments = ["index", str(articles_directory), f"--index={index_directory}"]
        first_run = time_command(*arguments)
        second_run = time_command(*arguments)
        collection = spanzoo.Collection(index_directory)
        pairs = [(example.question, collection) for example in examples]
        worker.time_answers(pairs[:_WARMUP_QUESTION_COUNT])
        milliseconds = 1000 / worker.time_answers(pairs).questions_per_second
        print_row(copy_count, first_run, second_run, f"{milliseconds:.1f} ms")
    worker.close()


def main() -> None:
    benchmark_functions = {"scale": measure_scaling, "accuracy": measure_accuracy}
    parser = make_parser(__doc__)
    parser.add_argument(
        "--only", nargs="+", choices=benchmark_functions, default=list(benchmark_functions), help="the benchmarks"
    )
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--questions", type=int, default=1000, help="the question count; `scale` uses a fifth of it")
    options = parser.parse_args()
    print(f"On {describe_hardware()}\n")
    with tempfile.TemporaryDirectory() as directory:
        for name in options.only:
            benchmark_functions[name](Path(directory), options.model, options.questions)


if __name__ == "__main__":
    main()
