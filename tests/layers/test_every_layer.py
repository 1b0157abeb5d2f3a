"""Tests every layer's docstring example, serialization, and behavior under the three dtype policies."""

import doctest
import importlib
import json

import keras
import numpy as np
import pytest

from spanzoo import layers
from spanzoo.layers.blueprint import Blueprint
from tests.equations import (
    PARAGRAPH_LENGTHS,
    QUESTION_LENGTHS,
    call_with_random_weights,
    make_padded_words,
    make_random_batch,
)

BATCH = make_random_batch()
P, P_MASK = make_padded_words(PARAGRAPH_LENGTHS)
Q, Q_MASK = make_padded_words(QUESTION_LENGTHS)
MATCHES = call_with_random_weights(layers.WordMatch(), BATCH)
SENTENCES = np.zeros((3, 7), "int32")
ENCODED = layers.Encoded(P, Q, P_MASK, Q_MASK, SENTENCES, MATCHES, query=Q[:, 0])
# The test case of each layer: the constructor arguments and the call inputs.
CASES = {
    "AnswerPointer": ((4,), (P, P_MASK, Q[:, 0])),
    "AttentionBlock": ((0.1,), (P, P_MASK, SENTENCES)),
    "AttentionMix": ((4,), (ENCODED,)),
    "AttentionPool": ((), (P, P_MASK)),
    "BlockEncoder": ((4, "attention", "convolution"), (BATCH,)),
    "BlockFusion": (("attention",), (ENCODED, np.tile(P, 2))),
    "BlockStack": (("convolution attention",), (P, P_MASK)),
    "CheckpointEncoder": ((4, 1, 2, 6), (BATCH,)),
    "Coattention": ((True, True, True), (P, Q, P_MASK, Q_MASK)),
    "ConvolutionBlock": ((3,), (P, P_MASK)),
    "Coverage": ((), (MATCHES, Q, P_MASK, Q_MASK, SENTENCES)),
    "DynamicDecoder": ((4, 2, 2, True), (P, P_MASK)),
    "HighwayMaxout": ((4, 2), (P, Q[:, 0], P_MASK)),
    "LinearDecoder": ((True,), (P, P_MASK)),
    "MatchLSTM": ((4,), (ENCODED,)),
    "MatchPrior": ((), (MATCHES,)),
    "Merge": ((), (P, np.tile(P, 2), Q, Q_MASK, Q[:, 0], MATCHES, P)),
    "SubwordPool": ((), (ENCODED._replace(piece_words=np.tile(np.arange(7, dtype="int32") // 2, (3, 1))),)),
    "PositionDecoder": ((5,), (P, P_MASK, Q[:, 0])),
    "RankingHead": (("gelu",), (P,)),
    "Recurrent": ((4, False, True, True), (P, P_MASK)),
    "RecurrentDecoder": ((4,), (P, P_MASK)),
    "RecurrentEncoder": ((4, True, True), (BATCH,)),
    "RecurrentFusion": ((4,), (ENCODED, P)),
    "Sentinel": ((), (P, P_MASK)),
    "TransformerBlock": ((0.1,), (P, P_MASK)),
    "TransformerEncoder": ((4, 1), (BATCH,)),
    "VectorEncoder": ((), (BATCH,)),
    "WithMatches": ((Blueprint(layers.RecurrentEncoder, hidden_size=4),), (BATCH,)),
    "WordInput": ((0.1, False), (BATCH,)),
    "WordMatch": ((), (BATCH,)),
}
every_layer = pytest.mark.parametrize("name", [name for name in dir(layers) if name[0].isupper() and name != "Encoded"])


@pytest.mark.backend_independent
@every_layer
def test_docstring_example_passes(name):
    results = doctest.testmod(importlib.import_module(getattr(layers, name).__module__), report=False, verbose=False)
    assert results.attempted > 0
    assert results.failed == 0


@every_layer
@pytest.mark.parametrize("policy", ["float32", "mixed_float16", "mixed_bfloat16"])
def test_config_round_trip_gives_equal_finite_outputs(name, policy):
    arguments, inputs = CASES[name]
    arguments = [value.make(policy) if isinstance(value, Blueprint) else value for value in arguments]
    layer = getattr(layers, name)(*arguments, dtype=policy)
    config = json.loads(json.dumps(keras.saving.serialize_keras_object(layer)))
    restored = keras.saving.deserialize_keras_object(config)
    outputs = keras.tree.flatten(call_with_random_weights(layer, *inputs))
    restored_outputs = keras.tree.flatten(call_with_random_weights(restored, *inputs))
    assert {sublayer.dtype_policy.name for sublayer in restored._flatten_layers()} == {policy}
    for output, restored_output in zip(outputs, restored_outputs, strict=True):
        assert np.isfinite(output.astype("float32")).all()
        np.testing.assert_array_equal(output, restored_output)
