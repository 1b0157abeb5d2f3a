"""Tests of `SpanModel.summary`. They run on any Keras backend. `test_presets.py` summarizes every built preset."""

import keras
import numpy as np
import pytest

from spanzoo import layers
from spanzoo.models import Cascade, CheckpointReader, SpanModel, from_preset
from tests.equations import VECTOR_SIZE, as_numpy, get_summary_rows


class DenseModel(SpanModel):
    """A user's model with plain Keras layers, which it creates in a different order than it calls them."""

    def __init__(self, size=4, projection=None):
        super().__init__()
        self.decoder = layers.LinearDecoder()
        self.unused = keras.layers.Dropout(0.5)
        self.pooling = keras.layers.MaxPooling1D(2)
        self.dense_layers = [keras.layers.Dense(size), projection or keras.layers.Dense(3)]
        self.scale = self.add_weight((5,), "ones")

    def call(self, inputs, training=False):
        paragraph = self.dense_layers[0](self.dense_layers[1](inputs["paragraph"]))
        self.dense_layers[1](inputs["question"])
        self.pooling(paragraph)
        return self.decoder(layers.gather_paragraphs(paragraph, inputs), self.masks(inputs)[0])


def test_custom_model_lists_layers_in_call_order():
    assert get_summary_rows(DenseModel(), vector_size=VECTOR_SIZE) == [
        ["dense_layers[1] (Dense)", "(paragraphs, words, 3)", "21"],
        ["(batch, question_words, 3)"],
        ["dense_layers[0] (Dense)", "(paragraphs, words, 4)", "16"],
        ["pooling (MaxPooling1D)", "(paragraphs, None, 4)", "0"],
        ["decoder (LinearDecoder)", "(batch, words) × 2", "10"],
        ["unused (Dropout)", "not called", "0"],
        ["(weights outside layers)", "5"],
        ["Total", "52"],
    ]


def test_unbuilt_preset_is_summarized_for_default_vectors(capsys):
    from_preset("final", "paper", hidden_size=8).summary()
    assert capsys.readouterr().out.splitlines() == [
        "Final, for word vectors of size 384",
        "Layer (type)                Output shapes                Parameters",
        "-------------------------------------------------------------------",
        "encoder (RecurrentEncoder)  (batch, words, 16)               50,304",
        "                            (batch, question_words, 16)",
        "coattention (Coattention)   (batch, words, 32)                   32",
        "fusion (RecurrentFusion)    (batch, words, 16)                3,648",
        "decoder (AnswerPointer)     (batch, words) × 2                1,009",
        "-------------------------------------------------------------------",
        "Total                                                        54,993",
    ]


def test_expand_nested_lists_sublayers_of_parts():
    rows = get_summary_rows(from_preset("final", "paper", hidden_size=8), vector_size=VECTOR_SIZE, expand_nested=True)
    assert ["paragraph_sentinel (Sentinel)", "(batch, words + 1, 16)", "16"] in rows


def test_summary_does_not_affect_later_build():
    def build_weights(summarize):
        keras.utils.set_random_seed(0)
        model = from_preset("final", hidden_size=8)
        if summarize:
            model.summary(vector_size=VECTOR_SIZE + 1)
        assert not model.built
        model.build_for(VECTOR_SIZE)
        return model.weights

    for actual, expected in zip(build_weights(summarize=True), build_weights(summarize=False), strict=True):
        assert actual.path.partition("/")[2] == expected.path.partition("/")[2]
        np.testing.assert_array_equal(as_numpy(actual), as_numpy(expected))


def test_summary_does_not_build_keras_layer_passed_to_constructor():
    projection = keras.layers.Dense(2)
    rows = get_summary_rows(DenseModel(projection=projection), vector_size=VECTOR_SIZE)
    assert rows[0] == ["dense_layers[1] (Dense)", "(paragraphs, words, 2)", "14"]
    assert not projection.built


def test_summary_keeps_activity_regularizers_and_adds_no_losses():
    regularizer = keras.regularizers.L2()
    model = DenseModel(projection=keras.layers.Dense(3, activity_regularizer=regularizer))
    model.build_for(VECTOR_SIZE)
    model.summary()
    assert [layer.activity_regularizer for layer in model.dense_layers] == [None, regularizer]
    assert not model.losses


def test_vector_size_defaults_to_built_size():
    model = DenseModel()
    model.build_for(VECTOR_SIZE)
    assert get_summary_rows(model)[-1] == ["Total", "52"]
    assert get_summary_rows(model, vector_size=VECTOR_SIZE + 1)[-1] == ["Total", "55"]
    assert model.count_params() == 52


@pytest.mark.parametrize("is_built", [False, True])
def test_frozen_layer_has_no_trainable_parameters(is_built):
    model = DenseModel()
    model.decoder.start.trainable = False
    if is_built:
        model.build_for(VECTOR_SIZE)
    rows = get_summary_rows(model, vector_size=VECTOR_SIZE, show_trainable=True, expand_nested=True)
    assert ["start (Dense)", "(batch, words, 1)", "5", "0"] in rows
    assert rows[-1] == ["Total", "52", "47"]


def test_cascade_lists_layers_of_both_stages():
    first_stage = DenseModel()
    first_stage.build_for(VECTOR_SIZE)
    rows = get_summary_rows(Cascade(first_stage, from_preset("transformer", hidden_size=8, depth=1)))
    assert rows[0] == ["first_stage (DenseModel)", "(batch, words) × 2", "52"]
    assert ["encoder (TransformerEncoder)", "(batch, tokens, 8) × 2"] in [row[:2] for row in rows]


def test_checkpoint_reader_lists_span_head():
    model = CheckpointReader(layers.CheckpointEncoder(8, depth=1, head_count=2, intermediate_size=16))
    assert get_summary_rows(model, vector_size=8)[-2] == ["span_head (Dense)", "(batch, tokens, 2)", "18"]


def test_line_length_widens_table(capsys):
    DenseModel().summary(120, vector_size=VECTOR_SIZE)
    assert len(capsys.readouterr().out.splitlines()[-1]) == 120


def test_replaced_layer_requires_built_model():
    model = DenseModel()
    model.pooling = keras.layers.AveragePooling1D(2)
    with pytest.raises(ValueError, match=r"`pooling` was replaced.*build_for"):
        model.summary()


def test_nonpositive_vector_size_is_rejected():
    with pytest.raises(ValueError, match=r"`vector_size`.*Received: 0"):
        DenseModel().summary(vector_size=0)
