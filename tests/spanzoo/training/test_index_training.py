"""Tests training on an index: the construction of each question's group, and end-to-end runs."""

import json
import signal
from pathlib import Path

import numpy as np
import pytest

import spanzoo
from spanzoo import Example, InputError, Reader, Span
from spanzoo.data.group_corpus import GroupCorpus
from spanzoo.data.group_pipeline import GroupPipeline
from spanzoo.layers.excerpts import compute_excerpt_mask
from spanzoo.storage.json_files import load_json
from spanzoo.storage.weight_files import load_weights
from spanzoo.training.datasets import load_training_data
from spanzoo.training.excerpts import GroupExcerptSelector
from spanzoo.training.index.group_builder import GroupBuilder
from spanzoo.training.monitor import Monitor
from spanzoo.training.settings import Settings
from tests.conftest import FIXTURES
from tests.spanzoo.retrieval.helpers import build_collection, write_files

DOCUMENTS = {
    "mill.md": "# Mill\n\nThe mill was built by Ada Renn. Later, ADA RENN sold it.",
    "wheel.md": "# Wheel\n\nJon Aske built a wheel for the mill in 1802.",
    "roof.md": "# Roof\n\nStorms took the roof of the mill, which Ada Renn had built.",
    "ferry.md": "# Ferry\n\nThe ferry stops at the mill, and carries bicycles.",
    "well.md": "# Well\n\nIts depth is 38 metres.",
}
QUESTION = "Who built the mill?"
ROWS = [
    {"question": QUESTION, "answer": "Ada Renn"},
    {"question": "Who built a wheel?", "answer": "Jon Aske"},
    {"question": "What does the ferry carry at the mill?", "answer": "bicycles"},
    {"question": "What took the roof of the mill?", "answer": "Storms"},
    {"question": "What is the well's depth?", "answer": "38 metres"},
    {"question": "Who owns the ferry?", "answer": ""},
]


@pytest.fixture
def collection(tmp_path):
    return build_collection(tmp_path, DOCUMENTS)


def build_example(collection, question, answer, context="", heading_path=(), group_size=4):
    answers = (Span(answer, max(context.find(answer), 0)),) if answer else ()
    example = Example("1", question, context, answers, heading_path=heading_path)
    [result] = GroupBuilder(collection, group_size, skip_invalid=False).build_examples([example], use_contexts=True)
    return result


def describe_group(example):
    return [(passage.heading_path, [answer.text for answer in passage.answers]) for passage in example.group]


def test_question_without_context_gets_passages_with_answer_and_retrieved_negatives(collection):
    collection.rerank = False  # as in a training run
    example = build_example(collection, QUESTION, "Ada Renn")
    assert describe_group(example) == [
        (("Mill",), ["Ada Renn", "ADA RENN"]),
        (("Roof",), ["Ada Renn"]),
        (("Wheel",), []),
        (("Ferry",), []),
    ]
    assert list(example.hits) == collection.search(QUESTION)
    assert [
        len(answers) for _, answers in describe_group(build_example(collection, QUESTION, "Ada Renn", group_size=2))
    ] == [2, 0]


def test_unretrieved_answer_passage_is_used_only_for_training(collection):
    example = build_example(collection, "How deep is the shaft by the ferry?", "38 metres")
    assert describe_group(example) == [(("Well",), ["38 metres"]), (("Ferry",), [])]
    assert [hit.passage.heading_path for hit in example.hits] == [("Ferry",)]


def test_given_context_is_the_only_positive_passage(collection):
    context = "Ada Renn paid, so Ada Renn built it."
    example = build_example(collection, QUESTION, "Ada Renn", context, ("History",))
    assert describe_group(example) == [(("History",), ["Ada Renn", "Ada Renn"]), (("Wheel",), []), (("Ferry",), [])]
    assert context not in [hit.passage.text for hit in example.hits]


def test_negatives_omit_headings_if_context_has_no_heading_path(collection):
    example = build_example(collection, QUESTION, "Eva Holt", "Eva Holt built it.")
    assert [passage.heading_path for passage in example.group] == [()] * 4
    assert example.hits[-1].passage.text == "Eva Holt built it."


def test_unanswerable_group_uses_search_results_only_if_context_is_missing(collection):
    assert len(build_example(collection, "Who owns the mill?", "").group) == 4
    assert len(build_example(collection, "Who owns the mill?", "", "It stands.").group) == 1


def test_answer_missing_from_index_is_an_error_unless_skipped(collection, caplog):
    rows = [*ROWS, {"id": "missing", "question": QUESTION, "answer": "Ren"}]
    with pytest.raises(InputError, match=r"1 of 7 question.*missing, 'Ren'.*--skip_invalid"):
        load_training_data(Settings(data=rows, index=collection))
    training, validation = load_training_data(Settings(data=rows, index=collection, skip_invalid=True))
    assert len(training) + len(validation) == len(ROWS)
    assert "Skipped 1 question(s)" in caplog.text
    assert not {example.context for example in training} & {example.context for example in validation}


def test_passage_file_supplies_negatives_only_for_index_data_questions(tmp_path, sample):
    path = tmp_path / "passages.jsonl"
    path.write_text('{"context": "A mill was built.", "heading_path": "A > B"}\n\n{"text": "A ferry."}\n')
    row = {"question": QUESTION, "context": "By Ada.", "answer": "Ada", "heading_path": ["C"]}
    training, _ = load_training_data(Settings(data=sample, index_data=[row], index=path, validation_data=sample))
    assert training[:-1] == sample
    assert describe_group(training[-1]) == [(("C",), ["Ada"]), (("A", "B"), [])]
    assert Settings(index_data=[row], index=path).sources == ([row],)


@pytest.mark.parametrize(
    "content, message", [("", "no passages"), ("question,answer\n", "valid JSON"), ('{"context": " "}', "line 1")]
)
def test_invalid_passage_file_is_rejected(tmp_path, content, message):
    (tmp_path / "passages.jsonl").write_text(content)
    with pytest.raises(InputError, match=message):
        load_training_data(Settings(data=ROWS, index=tmp_path / "passages.jsonl"))


@pytest.mark.parametrize(
    "flags, message",
    [
        ({"data": "sample"}, "would not be used"),
        ({"index": None, "index_data": "sample"}, "needs --index"),
        ({"index": None, "group_size": 3}, "needs --index"),
        ({"index": "missing.index"}, "no index"),
        ({"index": 7}, "path or a Collection"),
        ({"recipe": "paper"}, "no-answer outcome"),
    ],
)
def test_conflicting_flags_are_rejected(collection, tmp_path, flags, message):
    with pytest.raises(InputError, match=message):
        spanzoo.train(**{"data": ROWS, "index": collection, "run_dir": tmp_path / "run", **flags})


def test_excerpt_keeps_end_of_heading_prefix_and_drops_labels_outside_excerpt(vectors):
    filler = "Rain fell all that long year. " * 10
    text = f"{filler}Ada built the mill. {filler}Ada left. {filler}"
    answers = (Span("Ada", text.index("Ada")), Span("Ada", text.rindex("Ada")))
    passage = Example("1", QUESTION, text, answers, heading_path=("old " * 30,))
    pipeline = GroupPipeline(
        GroupCorpus([(passage,)], vectors), 1, uses_subwords=True, transform=GroupExcerptSelector(13)
    )
    [(inputs, (start, _), _)] = pipeline.make_dataset(0, 1)
    assert np.flatnonzero(compute_excerpt_mask(inputs)[0]).tolist() == [*range(6, 30), *range(100, 105)]
    assert np.flatnonzero(start[0, 0]).tolist() == [101]


def test_mixed_run_resumes_exactly_and_rejects_changed_passages(
    run_command, one_block_run_arguments, collection, tmp_path, monkeypatch, eager_steps
):
    Path("questions.json").write_text(json.dumps(ROWS))
    arguments = [argument for argument in one_block_run_arguments if argument not in ("--data=sample", "--epochs=2")]
    arguments += [f"--data={FIXTURES}/run_v1_data.json", "--data=questions.json", "--index=my.index", "--epochs=1"]
    assert "--index=my.index" in run_command(*arguments, "--run_dir=uninterrupted")
    assert Reader.load("uninterrupted").decoding_config.reads_heading_path

    end_step = Monitor.on_train_batch_end

    def interrupt_first_step(monitor, batch, logs):
        signal.raise_signal(signal.SIGINT)
        end_step(monitor, batch, logs)

    with monkeypatch.context() as patch, pytest.raises(SystemExit, match="130"):
        patch.setattr(Monitor, "on_train_batch_end", interrupt_first_step)
        run_command(*arguments, "--run_dir=resumed")
    collection.add(write_files(tmp_path / "more", {"gate.txt": "Who built the gate of the mill is unknown."}))
    with pytest.raises(SystemExit, match="index was checksum"):
        run_command(*arguments, "--run_dir=resumed")
    collection.remove(tmp_path / "more")
    run_command(*arguments, "--run_dir=resumed")

    def load_losses(run_directory):
        return [entry["loss"] for entry in load_json(Path(run_directory, "history.json"))["validation"]]

    assert load_losses("resumed") == load_losses("uninterrupted")
    np.testing.assert_equal(load_weights(Path("resumed")), load_weights(Path("uninterrupted")))


def test_cascade_training_reduces_loss_and_validation_matches_evaluate(collection, tmp_path, eager_steps):
    result = spanzoo.train(
        init_from=FIXTURES / "cascade_v2",
        data=ROWS,
        validation_data=ROWS[:-1],
        index=collection,
        epochs=1,
        learning_rate=0.05,
        precision="float32",
        run_dir=tmp_path / "run",
    )
    assert result.best["loss"] < result.before["loss"]
    assert result.best["f1"] > 0
    assert result.best["f1"] == pytest.approx(
        spanzoo.evaluate(result.directory, ROWS[:-1], collection=collection)["f1"]
    )
