import json
from pathlib import Path

import pytest

from spanzoo import Example, Span
from spanzoo.training.datasets import load_training_data
from spanzoo.training.settings import Settings


def make_examples(source_name, numbers):
    return [Example(str(number), "Which?", f"{source_name} {number}", (Span(source_name, 0),)) for number in numbers]


def test_each_source_contributes_to_validation():
    sources = [make_examples("a", range(200)), make_examples("b", range(40))]
    training, validation = load_training_data(Settings(data=sources))
    assert [sum(example.context.startswith(name) for example in validation) for name in "ab"] == [30, 6]
    assert len(training) == 204


def test_overlapping_sources_do_not_leak_into_validation():
    sources = [make_examples("a", range(200)), make_examples("a", range(100, 140))]
    training, validation = load_training_data(Settings(data=sources))
    assert validation
    assert not {example.context for example in training} & {example.context for example in validation}
    assert len(training) + len(validation) == 240


def test_soft_labels_affect_loss_and_must_match_questions(run_command, one_block_run_arguments, sample, eager_steps):
    rows = [
        {"id": example.id, "question": example.question, "start": [[0, 20]], "end": [[1, 20]]} for example in sample
    ]
    Path("labels.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    run_command(*one_block_run_arguments, "--soft_labels=labels.jsonl", "--max_steps=1", "--run_dir=run")
    [entry] = json.loads(Path("run/history.json").read_text())["training"]
    # Without soft labels, the loss of an untrained model is about 9. The soft labels raise the loss, because the
    # teacher's half of the loss is multiplied by 4, the square of the temperature.
    assert entry["loss"] > 15

    Path("labels.jsonl").write_text('{"id": 1, "question": "?", "start": [[0, 1]], "end": [[1, 1]]}')
    with pytest.raises(SystemExit, match="no training question's id"):
        run_command(*one_block_run_arguments, "--soft_labels=labels.jsonl")
