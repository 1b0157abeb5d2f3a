"""Tests models that read each passage with its heading path as a prefix."""

import dataclasses
import shutil

import numpy as np
import pytest

from spanzoo import DecodingConfig, Example, Reader
from spanzoo.data.group_corpus import GroupCorpus
from spanzoo.data.group_pipeline import GroupPipeline
from spanzoo.inference.pipeline import InferencePipeline
from spanzoo.storage.json_files import save_json
from spanzoo.storage.locations import CONFIG, find_model
from spanzoo.storage.model_config import load_config
from tests.spanzoo.retrieval.helpers import build_collection
from tests.stub_backend import StubBackend, StubPredictor

QUESTION = "Who built the mill?"
DOCUMENTS = {"a.md": "# Village\n\n## Ada Renn built the mill\n\nIt stands. It is old.", "b.txt": "A mill fell."}


def make_recording_reader(vectors, reads_heading_path):
    """Returns a stub reader, and a list that records the reader's input batches.

    The reader gives the highest logits to the first words of each window.
    """
    batches = []

    def compute_logits(inputs):
        batches.append(inputs)
        mask = inputs["paragraph_mask"][inputs["paragraph_index"]]
        logits = np.where(mask, 30.0 - np.arange(mask.shape[1]), -1e4).astype(np.float32)
        return logits, logits

    config = DecodingConfig(reads_heading_path=reads_heading_path)
    pipeline = InferencePipeline(StubBackend(compute_logits), None, vectors.table, config)
    return Reader(StubPredictor(pipeline, vectors)), batches


def assert_answers_are_in_passages(answers):
    assert answers
    for answer in answers:
        assert answer.text
        assert answer.passage[answer.start : answer.end] == answer.text
        assert answer.text in answer.quote


def test_answers_and_scores_ignore_heading_logits(vectors, tmp_path):
    reader, _ = make_recording_reader(vectors, reads_heading_path=True)
    collection = build_collection(tmp_path, DOCUMENTS, rerank=False)
    answers, no_answers = reader.answer_many([(QUESTION, collection), ("Why zebras?", collection)], top_k=20)
    assert_answers_are_in_passages(answers)
    assert {answer.quote for answer in answers} == {"It stands.", "It is old.", "A mill fell."}
    assert no_answers == []
    [answer] = reader.answer("Who built it?", collection)
    assert answer.text == "It"
    short_collection = build_collection(tmp_path / "short", {"a.md": "# Built\n\nIt stands. It is old."}, rerank=False)
    assert answer.score == pytest.approx(reader.answer("Who built it?", short_collection)[0].score, rel=1e-3)


def test_model_input_is_equal_in_training_and_inference(vectors, tmp_path):
    collection = build_collection(tmp_path, {"a.md": DOCUMENTS["a.md"]})
    reader, batches = make_recording_reader(vectors, reads_heading_path=True)
    reader.answer(QUESTION, collection)
    [hit] = collection.search(QUESTION)
    group = (Example("1", QUESTION, hit.passage.text, heading_path=hit.passage.heading_path),)
    [(inputs, _, _)] = GroupPipeline(GroupCorpus([group], vectors), 1).make_dataset(0, 1).as_numpy_iterator()
    word_count = inputs["paragraph_mask"].sum()
    assert word_count == 14
    for key in ("paragraph", "paragraph_flags", "paragraph_sentences"):
        np.testing.assert_allclose(batches[0][key], inputs[key][:, :word_count], atol=1e-6)


def test_heading_prefix_is_omitted_without_reads_heading_path(vectors, tmp_path):
    reader, batches = make_recording_reader(vectors, reads_heading_path=False)
    reader.answer(QUESTION, build_collection(tmp_path, {"a.md": DOCUMENTS["a.md"]}))
    assert batches[0]["paragraph_mask"].sum() == 7


def enable_heading_paths(model, tmp_path):
    """Copies the shipped `model`, sets `reads_heading_path` in the copy's config, and returns a reader for the copy."""
    directory = shutil.copytree(find_model(model), tmp_path / model)
    config = load_config(directory)
    decoding_config = dataclasses.replace(config.decoding_config, reads_heading_path=True)
    save_json(directory / CONFIG, dataclasses.replace(config, decoding_config=decoding_config).to_json())
    return Reader.load(directory)


def test_cascade_answers_exclude_heading_words(tmp_path):
    first, second, cascade = (
        enable_heading_paths(f"{name}-squad", tmp_path) for name in ("final", "transformer", "cascade")
    )
    collection = build_collection(tmp_path, DOCUMENTS)
    for reader in (cascade, Reader.cascade(first, second, first_stage_weight=0)):
        assert reader.decoding_config.reads_heading_path
        assert_answers_are_in_passages(reader.answer(QUESTION, collection, top_k=20))
    assert not Reader.cascade("final-squad", second).decoding_config.reads_heading_path
