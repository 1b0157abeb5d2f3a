"""Measures F1 on perturbed SQuAD dev questions and on whole articles, and the reliability of scores and abstention.

python -m benchmarks.robustness [--model=final-squad]
"""

import random
from collections.abc import Sequence
from statistics import fmean

import spanzoo
from benchmarks.common import make_parser, print_row
from spanzoo.data.examples import Example
from spanzoo.evaluation.grading import grade, predict
from spanzoo.evaluation.metrics import MIN_CORRECT_F1
from spanzoo.evaluation.perturbations import PERTURBATIONS, perturb_examples, restore_predictions
from spanzoo.evaluation.whole_articles import expand_to_articles
from spanzoo.inference.input_validation import QuestionInput
from spanzoo.runtime import tune_memory, tune_threads_for_answering
from spanzoo.storage.locations import DEFAULT_MODEL

_HIGH_SCORE_THRESHOLD = 0.8
_UNRELATED_ARTICLE_COUNT = 5


def measure_perturbations(reader: spanzoo.Reader, examples: Sequence[Example]) -> None:
    """Prints the F1 on `examples`, and the change in F1 under each perturbation."""
    original_f1 = spanzoo.score(examples, predict(reader, examples))["f1"]
    print_row(f"{len(examples):,} unmodified questions", f"{original_f1:.1f} F1")
    for name in PERTURBATIONS:
        predictions = predict(reader, perturb_examples(examples, name))
        f1 = spanzoo.score(examples, restore_predictions(predictions, name))["f1"]
        print_row(f"With `--rewrite={name}`", f"{f1 - original_f1:+.1f}")


def measure_whole_articles(
    reader: spanzoo.Reader, paragraph_examples: Sequence[Example], article_examples: Sequence[Example]
) -> None:
    """Prints the F1 on whole articles relative to the F1 on paragraphs, and the precision of high-scoring answers."""
    paragraph_f1 = fmean(result.f1 for result in grade(reader, paragraph_examples))
    results = grade(reader, article_examples)
    article_f1 = fmean(result.f1 for result in results)
    print_row(
        f"{len(results):,} questions on their whole article",
        f"{100 * article_f1:.1f} F1, {article_f1 / paragraph_f1:.0%} of the F1 on their paragraphs",
    )
    high_scoring = [result for result in results if result.answer and result.answer.score > _HIGH_SCORE_THRESHOLD]
    correct_count = sum(result.f1 > MIN_CORRECT_F1 for result in high_scoring)
    print_row(
        f"Their answers with a score above {_HIGH_SCORE_THRESHOLD}",
        f"{correct_count / max(len(high_scoring), 1):.0%} of {len(high_scoring)} are correct",
    )


def measure_abstention(reader: spanzoo.Reader, pairs: Sequence[QuestionInput], context_description: str) -> None:
    """Prints the fraction of `pairs` that get no answer with `allow_no_answer`."""
    no_answer_rate = fmean(not answers for answers in reader.answer_many(pairs, allow_no_answer=True))
    label = f"{len(pairs)} questions on {context_description}, with `allow_no_answer`"
    print_row(label, f"{no_answer_rate:.0%} get no answer")


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument(
        "--questions",
        type=int,
        default=3000,
        help="the question count; 1/5 are also evaluated on their whole article, and 1/30 on unrelated articles",
    )
    options = parser.parse_args()
    tune_threads_for_answering()
    tune_memory()
    reader = spanzoo.Reader.load(options.model)
    generator = random.Random(0)
    dev = spanzoo.load_examples("squad", split="dev")
    expanded_dev = expand_to_articles(dev)
    indices = generator.sample(range(len(dev)), options.questions)
    paragraph_examples = [dev[index] for index in indices]
    article_examples = [expanded_dev[index] for index in indices]

    print_row(options.model, "Result", header=True)
    measure_perturbations(reader, paragraph_examples)
    subset = slice(options.questions // 5)
    measure_whole_articles(reader, paragraph_examples[subset], article_examples[subset])
    if not reader.decoding_config.supports_no_answer:
        return

    measure_abstention(reader, article_examples[subset], "their whole article")
    article_by_title = {example.title: example.context for example in article_examples}
    unrelated_pairs = []
    for example in article_examples[: options.questions // 30]:
        other_articles = [article for title, article in article_by_title.items() if title != example.title]
        unrelated_pairs.append((example.question, generator.sample(other_articles, _UNRELATED_ARTICLE_COUNT)))
    measure_abstention(reader, unrelated_pairs, f"{_UNRELATED_ARTICLE_COUNT} unrelated articles")


if __name__ == "__main__":
    main()
