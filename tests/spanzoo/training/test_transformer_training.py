"""Tests the transformer-specific parts of training: pretrained weights and excerpts."""

import numpy as np
import pytest

import spanzoo
from spanzoo import Example, InputError, Span
from spanzoo.data.corpus import Corpus
from spanzoo.data.pipeline import Pipeline
from spanzoo.data.vectors.word_vectors import WordVectors
from spanzoo.layers import TransformerEncoder
from spanzoo.layers.excerpts import compute_excerpt_mask
from spanzoo.models import make_dummy_batch
from spanzoo.storage.weight_files import load_weights
from spanzoo.training.excerpts import ExcerptSelector
from spanzoo.training.pretrained import assign_bert_weights
from tests.equations import apply_dense, assert_close

BERT_WEIGHT_SHAPES = {
    "embeddings.token_type_embeddings": (2, 4),
    "embeddings.position_embeddings": (512, 4),
    "embeddings.LayerNorm": (4,),
    "encoder.layer.0.attention.self.query": (4, 4),
    "encoder.layer.0.attention.self.key": (4, 4),
    "encoder.layer.0.attention.self.value": (4, 4),
    "encoder.layer.0.attention.output.dense": (4, 4),
    "encoder.layer.0.intermediate.dense": (16, 4),
    "encoder.layer.0.output.dense": (4, 16),
    "encoder.layer.0.attention.output.LayerNorm": (4,),
    "encoder.layer.0.output.LayerNorm": (4,),
}


def test_assigned_bert_weights_reproduce_bert_embeddings():
    generator = np.random.default_rng(0)
    vocabulary = ["[UNK]", "[CLS]", "[SEP]", *map(str, range(4000))]
    word_vectors = generator.normal(size=(len(vocabulary), 4)).astype("float16")
    bert_embeddings = word_vectors @ generator.normal(size=(4, 4)) + 1
    bert = {f"{name}.weight": generator.normal(size=shape) for name, shape in BERT_WEIGHT_SHAPES.items()}
    bert |= {f"{name}.bias": generator.normal(size=shape[0]) for name, shape in BERT_WEIGHT_SHAPES.items()}
    bert["embeddings.word_embeddings.weight"] = bert_embeddings
    encoder = TransformerEncoder(4, depth=1)
    batch = make_dummy_batch(4) | {"pieces": word_vectors[None, [0, 10, 11, 0, 12, 13, 0]].astype("float32")}
    encoder(batch)
    assign_bert_weights(encoder, bert, vocabulary, WordVectors(vocabulary, word_vectors, False))

    x = bert_embeddings[[1, 10, 11, 2, 12, 13, 2]] + bert["embeddings.position_embeddings.weight"][:7]
    x += bert["embeddings.token_type_embeddings.weight"][[0, 0, 0, 0, 1, 1, 1]]
    x = (x - x.mean(1, keepdims=True)) / x.std(1, keepdims=True)
    x = x * bert["embeddings.LayerNorm.weight"] + bert["embeddings.LayerNorm.bias"]
    assert_close(encoder(batch)[0], encoder.blocks[0](x[None], np.ones((1, 7), bool)), 5e-3)
    keys = x @ bert["encoder.layer.0.attention.self.key.weight"].T + bert["encoder.layer.0.attention.self.key.bias"]
    assert_close(apply_dense(encoder.blocks[0].query_key_value, x)[:, 4:8], keys)


def test_excerpt_contains_answer_and_most_similar_sentence(vectors):
    filler = "Rain fell all that long year. " * 5
    text = f"{filler}Nobody built the mill. {filler}It was Ada. {filler}"
    example = Example("1", "Who built the mill?", text, (Span("Ada", text.index("Ada")),))
    pipeline = Pipeline(Corpus([example], vectors), 1, uses_subwords=True, transform=ExcerptSelector(17))
    [(inputs, (start, _), weights)] = pipeline.make_dataset(0, 1)
    words = np.array(text.replace(".", " .").split())
    assert " ".join(words[np.flatnonzero(compute_excerpt_mask(inputs)[0])]) == "Nobody built the mill . It was Ada ."
    assert words[start[0]] == "Ada"
    assert weights[0] == 1


def test_transformer_of_other_size_requires_nopretrained(vector_file, tmp_path):
    flags = {"data": "sample", "vectors": vector_file, "hidden_size": 8, "set": {"depth": 1}, "run_dir": tmp_path}
    with pytest.raises(InputError, match="--nopretrained"):
        spanzoo.train("transformer", **flags)
    assert spanzoo.train("transformer", **flags, pretrained=False, max_steps=1).best["step"] == 1


def test_frozen_blocks_keep_their_initial_weights(vector_file, tmp_path, eager_steps):
    flags = {"data": "sample", "vectors": vector_file, "hidden_size": 8, "set": {"depth": 2}, "pretrained": False}
    # Both runs start from the same weights, so only the trained weights depend on the learning rate.
    results = [
        spanzoo.train(
            "transformer", **flags, max_steps=1, frozen_blocks=1, learning_rate=rate, run_dir=tmp_path / str(rate)
        )
        for rate in (0.01, 0.02)
    ]
    first, second = (load_weights(result.directory) for result in results)
    changed_names = [name for name in first if not np.array_equal(first[name], second[name])]
    assert {name.split("/")[1] for name in changed_names if name.startswith("encoder/")} == {"block1"}
    assert any(name.startswith("decoder/") for name in changed_names)


@pytest.mark.parametrize(
    ("preset", "overrides", "message"),
    [("final", {}, "only to a model with a transformer"), ("transformer", {"depth": 1}, "at most 1")],
)
def test_invalid_frozen_blocks_is_rejected(preset, overrides, message, vector_file, tmp_path):
    flags = {"data": "sample", "vectors": vector_file, "hidden_size": 8, "pretrained": False, "run_dir": tmp_path}
    with pytest.raises(InputError, match=message):
        spanzoo.train(preset, **flags, set=overrides, frozen_blocks=2)
