"""Benchmarks Hugging Face checkpoints: logit parity with transformers, use in a cascade, and other languages.

python -m benchmarks.huggingface logits --python=venv/bin/python    # an interpreter that has torch and transformers
python -m benchmarks.huggingface cascade --questions=1000 --article_questions=100
python -m benchmarks.huggingface languages --model=runs/multilingual xquad.de.json xquad.ru.json xquad.zh.json
"""

import argparse
import json
import random
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

import spanzoo
from spanzoo.data.examples import Example
from spanzoo.data.text.batches import Padding, get_batch_keys, make_batch
from spanzoo.data.text.windows import get_text_ranges
from spanzoo.data.text.word_features import compute_word_features
from spanzoo.evaluation.grading import predict
from spanzoo.evaluation.whole_articles import expand_to_articles
from spanzoo.huggingface.tokenizer_files import load_tokenizer
from spanzoo.runtime import start_tensorflow
from spanzoo.storage.checkpoint_files import load_checkpoint_config
from spanzoo.storage.locations import find_model

_CHECKPOINTS = [  # One checkpoint per architecture.
    "deepset/minilm-uncased-squad2",
    "distilbert/distilbert-base-cased-distilled-squad",
    "deepset/roberta-base-squad2",
    "deepset/xlm-roberta-base-squad2",
    "deepset/electra-base-squad2",
]
# A script that computes the reference logits with transformers. It reads a JSON list of model inputs from standard
# input, and prints the logits for each input. Its arguments are the checkpoint's directory and the head type.
_REFERENCE_PROGRAM = """
import json, sys, torch, transformers
directory, head = sys.argv[1:]
class_name = "AutoModelForQuestionAnswering" if head == "span" else "AutoModelForSequenceClassification"
model = getattr(transformers, class_name).from_pretrained(directory).float().eval()
outputs = (model(**{key: torch.tensor([ids]) for key, ids in row.items()}) for row in json.load(sys.stdin))
print(json.dumps([[logits[0].tolist() for logits in output.values()] for output in outputs]))
"""


def compare_logits(arguments: argparse.Namespace) -> None:
    """Prints, for each checkpoint, the largest difference between the logits of spanzoo and of transformers.

    transformers runs in float32 on token ids from the checkpoint's tokenizer file, and spanzoo receives the texts.
    `AutoTokenizer` isn't used, because in transformers 5.2 it omits one of XLM-R's two separator tokens.
    """
    start_tensorflow()
    from spanzoo.huggingface.loading import load_checkpoint, load_ranker

    examples = _sample_examples(spanzoo.load_examples("sample"), arguments.questions)
    pairs = [(example.question, " ".join(example.context.split())) for example in examples]
    for name in arguments.model or _CHECKPOINTS:
        directory = find_model(name)
        if arguments.head == "span":
            stored = load_checkpoint(directory)
            compute_logits, vectors = stored.model.compute_token_logits, stored.vectors
        else:
            compute_logits, vectors = load_ranker(directory)
        differences = []
        for pair, expected in zip(pairs, _compute_reference_logits(directory, pairs, arguments), strict=True):
            features = compute_word_features(vectors.tokenizer(pair))
            question, context = (get_text_ranges(features.words.text_splits).take(np.array([row])) for row in (0, 1))
            keys = get_batch_keys(uses_subwords=True)
            inputs = make_batch(features, vectors.table, question, context, Padding.NONE, keys)
            differences.append(np.abs(np.asarray(compute_logits(inputs))[0].T - expected).max())
        print(f"{name}: the largest difference on {len(pairs)} questions is {max(differences):.1e}", flush=True)


def _compute_reference_logits(directory: Path, pairs: list[tuple[str, str]], arguments: argparse.Namespace) -> list:
    tokenizer, _ = load_tokenizer(directory)
    uses_segments = load_checkpoint_config(directory)["model_type"] in ("bert", "electra")
    rows = [
        {"input_ids": encoding.ids} | ({"token_type_ids": encoding.type_ids} if uses_segments else {})
        for encoding in tokenizer.encode_batch(pairs)
    ]
    command = [arguments.python, "-c", _REFERENCE_PROGRAM, str(directory), arguments.head]
    return json.loads(subprocess.check_output(command, input=json.dumps(rows), text=True))


def measure_cascade(arguments: argparse.Namespace) -> None:
    """Prints the F1 and the speed of a checkpoint alone and as a second stage, on SQuAD's dev set."""
    checkpoint = spanzoo.Reader.load(arguments.model)
    readers = {"alone": checkpoint, "cascade": spanzoo.Reader.cascade(arguments.first, checkpoint)}
    examples = spanzoo.load_examples("squad", split="dev")
    tasks = {
        "paragraphs": _sample_examples(examples, arguments.questions),
        "whole articles": _sample_examples(expand_to_articles(examples), arguments.article_questions),
    }
    for task, task_examples in tasks.items():
        for name, reader in readers.items():
            if task_examples:
                _print_scores(f"{task}, {name}", reader, task_examples)


def measure_languages(arguments: argparse.Namespace) -> None:
    """Prints a model's F1 on each file."""
    reader = spanzoo.Reader.load(arguments.model)
    for path in arguments.files:
        _print_scores(path, reader, _sample_examples(spanzoo.load_examples(path), arguments.questions))


def _sample_examples(examples: Sequence[Example], count: int) -> list[Example]:
    return random.Random(0).sample(examples, min(count, len(examples)))


def _print_scores(label: str, reader: spanzoo.Reader, examples: Sequence[Example]) -> None:
    reader.answer("Who built the mill?", "Ada Renn built the mill.")  # A warm-up call excludes one-time costs.
    wall_start, cpu_start = time.perf_counter(), time.process_time()
    predictions = predict(reader, examples)
    wall_seconds, cpu_seconds = time.perf_counter() - wall_start, time.process_time() - cpu_start
    print(
        f"{label}: {spanzoo.score(examples, predictions)['f1']:.1f} F1 on {len(examples)} questions, "
        f"{wall_seconds:.1f} s, {cpu_seconds:.1f} CPU s",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(required=True)

    logits = commands.add_parser("logits")
    logits.add_argument("--model", action="append")
    logits.add_argument("--head", choices=["span", "ranking"], default="span")
    logits.add_argument("--python", default=sys.executable)
    logits.add_argument("--questions", type=int, default=20)
    logits.set_defaults(run=compare_logits)

    cascade = commands.add_parser("cascade")
    cascade.add_argument("--model", default="deepset/roberta-base-squad2")
    cascade.add_argument("--first", default="final-squad")
    cascade.add_argument("--questions", type=int, default=1000)
    cascade.add_argument("--article_questions", type=int, default=100)
    cascade.set_defaults(run=measure_cascade)

    languages = commands.add_parser("languages")
    languages.add_argument("files", nargs="+")
    languages.add_argument("--model", required=True)
    languages.add_argument("--questions", type=int, default=sys.maxsize)
    languages.set_defaults(run=measure_languages)

    arguments = parser.parse_args()
    arguments.run(arguments)


if __name__ == "__main__":
    main()
