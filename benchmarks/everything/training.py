"""Times `spanzoo train` in a subprocess, including the startup time."""

import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import spanzoo
from benchmarks.common import print_row, write_examples
from benchmarks.everything.timing import SCALES, replicate_examples, time_command, time_python
from spanzoo.data.examples import Example
from spanzoo.evaluation.whole_articles import expand_to_articles

_PARAGRAPH_QUESTION_COUNT = 300
_ARTICLE_QUESTION_COUNT = 140
_INSTRUMENTED_TRAIN = ("-m", "benchmarks.everything.instrumented_train")


def time_fine_tuning(directory: Path) -> None:
    """Times fine-tuning on dev questions whose contexts are paragraphs."""
    examples = spanzoo.load_examples("squad", split="dev")
    paths = [
        write_examples(directory / f"{scale}.csv", _sample_evenly(examples, scale * _PARAGRAPH_QUESTION_COUNT))
        for scale in SCALES
    ]
    for model in ("final-squad", "cascade-squad"):
        flags = [f"--init_from={model}", f"--run_dir={directory / 'run'}", "--overwrite"]
        cells = [time_command("train", *flags, f"--data={path}") for path in paths]
        print_row(f"Fine-tuning `{model}`, {_PARAGRAPH_QUESTION_COUNT} questions", *cells)


def time_article_fine_tuning(directory: Path) -> None:
    """Times fine-tuning on dev questions whose contexts are whole articles.

    Also prints the fraction of the time that is spent in validation.
    """
    examples = expand_to_articles(spanzoo.load_examples("squad", split="dev"))
    fraction_path = directory / "validation_fraction.txt"
    flags = ["--init_from=final-squad", f"--run_dir={directory / 'run'}", "--overwrite"]
    cells = []
    for scale in SCALES:
        path = write_examples(directory / "articles.jsonl", _sample_evenly(examples, scale * _ARTICLE_QUESTION_COUNT))
        cell = time_python(
            *_INSTRUMENTED_TRAIN, f"--validation_fraction_path={fraction_path}", *flags, f"--data={path}"
        )
        cells.append(f"{cell}; {float(fraction_path.read_text()):.0%} in validation")
    print_row(f"Fine-tuning `final-squad`, {_ARTICLE_QUESTION_COUNT} questions on whole articles", *cells)


def time_first_step(directory: Path) -> None:
    """Times `train` on SQuAD from process start to the end of the first training step."""
    arguments = [*_INSTRUMENTED_TRAIN, "--exit_after_first_step", f"--run_dir={directory / 'run'}", "--overwrite"]
    first_run = time_python(*arguments)
    second_run = time_python(*arguments)
    path = write_examples(directory / "large.jsonl", replicate_examples(spanzoo.load_examples("squad"), max(SCALES)))
    print_row("`train` to the end of its first step, SQuAD", first_run, time_python(*arguments, f"--data={path}"))
    print_row("`train` to the end of its first step, second run", second_run, "")


def time_training_steps(_directory: Path) -> None:
    """Runs `benchmarks.steps`, which prints a separate table."""
    print(flush=True)
    subprocess.run([sys.executable, "-m", "benchmarks.steps"], check=True)


def _sample_evenly(examples: Sequence[Example], count: int) -> Sequence[Example]:
    """Returns `count` examples at a constant stride."""
    stride = len(examples) // count
    return examples[::stride][:count]
