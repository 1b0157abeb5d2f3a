"""Measures F1 after fine-tuning on a new domain, for each training set size, learning rate and epoch count.

python -m benchmarks.fine_tuning --data=queries.json --model=runs/final
"""

import itertools
import random
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import spanzoo
from benchmarks.common import make_parser, print_row
from spanzoo.data.split import split_examples
from spanzoo.evaluation.grading import predict


def evaluate_model(model: str | Path, examples: Sequence[spanzoo.Example]) -> float:
    """Returns the F1 of `model` on `examples`."""
    predictions = predict(spanzoo.Reader.load(model), examples)
    return spanzoo.score(examples, predictions)["f1"]


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--data", required=True, help="the dataset of the new domain")
    parser.add_argument("--model", required=True, help="a model that was not trained on that domain")
    parser.add_argument(
        "--questions", type=int, nargs="+", default=[0, 100, 300, 3000], help="training set sizes; 0 is no fine-tuning"
    )
    parser.add_argument("--learning_rates", type=float, nargs="+", default=[None])
    parser.add_argument("--epochs", type=int, nargs="+", default=[None])
    options = parser.parse_args()
    spanzoo.runtime.tune_memory()
    training, validation = split_examples(spanzoo.load_examples(options.data))

    f1_header = f"F1 on {len(validation):,} held-out questions"
    print_row("Questions", "Learning rate", "Epochs", f1_header, "Seconds", header=True)
    if 0 in options.questions:
        print_row(0, "", "", f"{evaluate_model(options.model, validation):.1f}", "")
    question_counts = [count for count in options.questions if count > 0]
    trials = itertools.product(question_counts, options.learning_rates, options.epochs)
    for question_count, learning_rate, epochs in trials:
        examples = random.Random(question_count).sample(training, question_count)
        with tempfile.TemporaryDirectory() as run_directory:
            start_time = time.perf_counter()
            spanzoo.train(
                init_from=options.model,
                data=examples,
                run_dir=run_directory,
                learning_rate=learning_rate,
                epochs=epochs,
            )
            seconds = time.perf_counter() - start_time
            f1 = evaluate_model(run_directory, validation)
        print_row(question_count, learning_rate or "default", epochs or "default", f"{f1:.1f}", f"{seconds:.0f}")


if __name__ == "__main__":
    main()
