"""Tests loading checkpoints as Keras models, and exporting the models in the Hugging Face format."""

import functools
import json

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.numpy import load_file, save_file

import spanzoo
from spanzoo import InputError, Reader
from spanzoo.data.text.batches import Padding, get_batch_keys, make_batch
from spanzoo.data.text.subwords import Role, build_subword_sequences
from spanzoo.data.text.tokenizer import split_words
from spanzoo.data.text.windows import cut_windows, get_text_ranges
from spanzoo.data.text.word_features import compute_word_features
from spanzoo.huggingface.loading import load_checkpoint, load_ranker
from spanzoo.huggingface.tokenizer_files import load_tokenizer
from spanzoo.storage.checkpoint_files import MODEL_TYPES
from tests.spanzoo.huggingface.checkpoint_fixtures import (
    CHECKPOINTS,
    CONTEXT,
    QUESTION,
    copy_checkpoint,
    load_expected_outputs,
)

every_architecture = pytest.mark.parametrize("model_type", MODEL_TYPES)


@functools.cache
def load_tiny_model(model_type):
    return load_checkpoint(CHECKPOINTS / model_type)


def make_inputs(vectors, cases):
    """Returns one padded batch of all `cases`, and its subword sequences."""
    words = vectors.tokenizer([case[key] for key in ("question", "context") for case in cases])
    features, texts, indices = compute_word_features(words), get_text_ranges(words.text_splits), np.arange(len(cases))
    questions, contexts = texts.take(indices), texts.take(indices + len(cases))
    inputs = make_batch(features, vectors.table, questions, contexts, Padding.NONE, get_batch_keys(uses_subwords=True))
    return inputs, build_subword_sequences(features, questions, contexts, 1)


def rewrite_tensors(directory, function):
    path = directory / "model.safetensors"
    save_file(function(load_file(path)), path)


@every_architecture
def test_token_ids_and_logits_match_transformers(model_type):
    stored, cases = load_tiny_model(model_type), load_expected_outputs(model_type)
    inputs, sequences = make_inputs(stored.vectors, cases)
    logits = np.asarray(stored.model.compute_token_logits(inputs))
    for row, case in enumerate(cases):
        is_token = sequences.roles[row] != Role.PADDING
        assert sequences.ids[row, is_token].tolist() == case["ids"]
        np.testing.assert_allclose(logits[row, is_token].T, [case["start"], case["end"]], atol=1e-4)


@every_architecture
def test_ranking_scores_match_transformers(model_type):
    ranker, vectors = load_ranker(CHECKPOINTS / model_type)
    cases = load_expected_outputs(model_type)
    np.testing.assert_allclose(ranker(make_inputs(vectors, cases)[0]), [case["score"] for case in cases], atol=1e-4)


def test_word_logits_come_from_the_tokens_that_cover_the_word():
    stored, case = load_tiny_model("roberta"), load_expected_outputs("roberta")[0]
    inputs, sequences = make_inputs(stored.vectors, [case])
    start, end = (np.asarray(logits[0]) for logits in stored.model(inputs))
    token_start, token_end = (np.array(case[key]) - case[key][0] for key in ("start", "end"))
    words = split_words([case["context"]])
    spellings = [words.spellings[type_id] for type_id in words.type_ids]

    in_name = sequences.word_indices[0] == spellings.index("1802")
    assert start[spellings.index("1802")] == pytest.approx(token_start[in_name].max(), abs=1e-4)
    bracket = spellings.index(")")  # The words ")" and "." are covered by a single token, ").".
    [token] = np.flatnonzero(np.isin(sequences.word_indices[0], [bracket, bracket + 1]))
    assert start[bracket] == pytest.approx(token_start[token], abs=1e-4)
    assert end[bracket + 1] == pytest.approx(token_end[token], abs=1e-4)
    assert start[bracket + 1] < start[bracket]
    assert end[bracket] < end[bracket + 1]


@pytest.mark.parametrize("model_type", ["bert", "roberta", "xlm-roberta"])
@settings(max_examples=30)
@given(text=st.text(min_size=1, max_size=40), repeat_count=st.integers(1, 40))
def test_sequences_cover_all_tokenized_words_within_max_length(model_type, text, repeat_count):
    stored = load_tiny_model(model_type)
    words = stored.vectors.tokenizer([f"mill {text} \ud800" * repeat_count, "Who built it " * repeat_count])
    features, texts = compute_word_features(words), get_text_ranges(words.text_splits)
    windows, _ = cut_windows(texts.take(np.array([0])), stored.decoding_config.paragraph_length)
    sequences = build_subword_sequences(features, texts.take(np.ones_like(windows.starts)), windows, 1)
    assert sequences.ids.shape[1] <= stored.vectors.max_length
    for start, length, word_indices in zip(*windows, sequences.word_indices, strict=True):
        expected_words = np.flatnonzero(features.subwords.lengths[start : start + length])
        assert set(word_indices) - {-1} == set(expected_words)


@pytest.mark.parametrize("model_type, text", [("bert", "a [SEP] b"), ("roberta", "a </s> b")])
def test_special_token_in_a_text_is_plain_text(model_type, text):
    words = load_tiny_model(model_type).vectors.tokenizer([text])
    assert words.layout.sep_id not in words.subword_ids


@pytest.mark.parametrize("model_type", ["bert", "roberta"])
def test_tokenizer_loads_from_vocabulary_files(model_type, tmp_path):
    directory = copy_checkpoint(model_type, tmp_path / "old")
    load_tokenizer(directory)[0].model.save(str(directory))
    (directory / "tokenizer.json").unlink()
    tokenizer, _ = load_tokenizer(directory)
    for case in load_expected_outputs(model_type):
        assert tokenizer.encode(case["question"], case["context"]).ids == case["ids"]


def test_bfloat16_tensors_with_old_names_load(tmp_path):
    def convert_tensors(tensors):
        return {
            name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta"): array.astype(
                ml_dtypes.bfloat16
            )
            for name, array in tensors.items()
        }

    rewrite_tensors(copy_checkpoint("bert", tmp_path / "old"), convert_tensors)
    weights = load_checkpoint(tmp_path / "old").model.get_weights()
    for actual, expected in zip(weights, load_tiny_model("bert").model.get_weights(), strict=True):
        np.testing.assert_allclose(actual, expected, rtol=0.01)


@pytest.mark.parametrize(
    "config_changes, message",
    [
        ({"model_type": "deberta-v2"}, "architecture 'deberta-v2'"),
        ({"hidden_act": "relu"}, "hidden_act='relu'"),
        ({"position_embedding_type": "relative_key"}, "relative_key"),
        ({"num_hidden_layers": 3}, "is damaged"),
    ],
)
def test_unsupported_config_is_rejected(config_changes, message, tmp_path):
    with pytest.raises(InputError, match=message):
        Reader.load(copy_checkpoint("bert", tmp_path / "checkpoint", **config_changes), backend="keras")


@pytest.mark.parametrize("backend", ["onnx", "keras"])
@pytest.mark.parametrize("name", ["model.safetensors", "tokenizer.json"])
def test_error_names_the_missing_file(name, backend, tmp_path):
    directory = copy_checkpoint("bert", tmp_path / "checkpoint")
    (directory / name).rename(directory / "pytorch_model.bin")
    with pytest.raises(InputError, match=f"has no {name}"):
        Reader.load(directory, backend)


def test_missing_head_is_an_error_except_for_training(tmp_path):
    directory = copy_checkpoint("bert", tmp_path / "checkpoint")
    rewrite_tensors(directory, lambda tensors: {name: tensors[name] for name in tensors if name.startswith("bert.")})
    with pytest.raises(InputError, match="no trained span head"):
        Reader.load(directory, backend="keras")
    with pytest.raises(InputError, match="no ranking head"):
        load_ranker(directory)
    assert np.any(load_checkpoint(directory, require_span_head=False).model.span_head.kernel.numpy())


@every_architecture
def test_export_restores_the_original_tensors_and_config(model_type, tmp_path):
    stored = load_tiny_model(model_type)
    spanzoo.export(Reader(stored.model, stored.vectors, stored.decoding_config), tmp_path, format="huggingface")
    exported, original = (load_file(path / "model.safetensors") for path in (tmp_path, CHECKPOINTS / model_type))
    assert exported.keys() == {name for name in original if "classifier" not in name and "pooler" not in name}
    for name, array in exported.items():
        np.testing.assert_array_equal(array, original[name])
    config, original_config = (
        json.loads((path / "config.json").read_text()) for path in (tmp_path, CHECKPOINTS / model_type)
    )
    assert config.pop("architectures")[0].endswith("ForQuestionAnswering")
    assert config.items() <= original_config.items()


def test_overwrite_replaces_only_a_previous_export(tmp_path, keras_reader):
    stored = load_tiny_model("bert")
    reader = Reader(stored.model, stored.vectors, stored.decoding_config)
    spanzoo.export(reader, tmp_path / "export", format="huggingface")
    with pytest.raises(InputError, match="--overwrite"):
        spanzoo.export(reader, tmp_path / "export", format="huggingface")
    spanzoo.export(reader, tmp_path / "export", overwrite=True, format="huggingface")
    assert Reader.load(tmp_path / "export", "keras").answer(QUESTION, CONTEXT)

    other_checkpoint = copy_checkpoint("bert", tmp_path / "other")
    (other_checkpoint / "expected.json").unlink()
    with pytest.raises(InputError, match="not an exported checkpoint"):
        spanzoo.export(reader, other_checkpoint, overwrite=True, format="huggingface")
    with pytest.raises(InputError, match="transformers has no class"):
        spanzoo.export(keras_reader, tmp_path / "new", format="huggingface")
    with pytest.raises(InputError, match="--format=onnx"):
        spanzoo.export(reader, tmp_path / "new")
