"""Tests that apply to every preset and recipe. They run on any Keras backend."""

import re

import keras
import numpy as np
import pytest

from spanzoo.models import PRESETS, PointerLoss, from_preset
from tests.equations import (
    SMALL_PRESET_OVERRIDES,
    VECTOR_SIZE,
    as_numpy,
    as_tensors,
    assert_close,
    get_summary_rows,
    make_random_batch,
    randomize_weights,
    softmax,
)

BATCH = make_random_batch()
LABELS = np.array([2, 0, 1], "int32"), np.array([5, 1, 3], "int32")
NETWORKS = [(name, recipe) for name in PRESETS for recipe in ("tuned", "paper") if getattr(PRESETS[name], recipe)]
every_network = pytest.mark.parametrize("name, recipe", NETWORKS)


def build_model(name, recipe, **arguments):
    keras.utils.set_random_seed(0)
    model = from_preset(name, recipe, **{"hidden_size": 8} | SMALL_PRESET_OVERRIDES.get(name, {}) | arguments)
    model.build_for(VECTOR_SIZE)
    return model


def compute_logits(model, batch):
    return np.stack(as_numpy(model(as_tensors(batch))))


@pytest.fixture(scope="module", params=NETWORKS, ids="-".join)
def model(request):
    model = build_model(*request.param, dropout=0.2)
    randomize_weights(model)
    return model


def test_extra_padding_does_not_change_logits(model):
    padded_logits = compute_logits(model, make_random_batch(extra_padding=3))
    assert_close(padded_logits[..., :7], compute_logits(model, BATCH))
    assert (softmax(padded_logits)[..., 7:] == 0).all()


@pytest.mark.backend_independent
def test_single_question_matches_batched_logits(model):
    single_question = {
        name: array[1:2, :4] if "paragraph" in name else array[2:, : 11 if "piece" in name else 3]
        for name, array in BATCH.items()
        if array.ndim > 1
    }
    assert_close(
        compute_logits(model, {**single_question, "paragraph_index": np.zeros(1, "int32")}),
        compute_logits(model, BATCH)[:, 2:, ..., :4],
    )


@pytest.mark.backend_independent
def test_logits_depend_on_question(model):
    logits = compute_logits(model, BATCH)
    assert not np.allclose(logits[:, 1], logits[:, 2], atol=1e-4)


@pytest.mark.backend_independent
def test_keras_file_round_trip_preserves_logits(model, tmp_path):
    model.save(tmp_path / "model.keras")
    assert_close(
        compute_logits(keras.saving.load_model(tmp_path / "model.keras"), BATCH), compute_logits(model, BATCH), 1e-6
    )


@pytest.mark.backend_independent
def test_summary_has_every_part_from_encoder_to_decoder(model):
    *rows, total_row = get_summary_rows(model)
    layer_rows = [row for row in rows if len(row) == 3]
    counts = {name.split()[0]: count for name, _, count in layer_rows}
    assert counts == {layer.name: f"{layer.count_params():,}" for layer in model.layers}
    assert total_row == ["Total", f"{model.count_params():,}"]
    assert layer_rows[0][0].startswith("encoder ")
    assert all(shape.startswith("(batch, ") for _, shape, _ in layer_rows)
    assert re.fullmatch(r"decoder \(\w+\) \(batch, (\d, )?words\) × 2", " ".join(layer_rows[-1][:2]))


@pytest.mark.backend_independent
def test_weight_paths_are_unique_and_lstms_are_cudnn_compatible(model):
    assert len({weight.path for weight in model.weights}) == len(model.weights)
    for lstm in (layer for layer in model._flatten_layers() if isinstance(layer, keras.layers.LSTM)):
        assert (lstm.activation, lstm.recurrent_activation) == (keras.activations.tanh, keras.activations.sigmoid)
        assert (lstm.recurrent_dropout, lstm.unroll, lstm.use_bias, lstm.use_cudnn) == (0, False, True, "auto")


@pytest.mark.backend_independent
def test_lstm_masks_are_right_padded_and_nonempty(model, monkeypatch):
    masks = []
    inner_loop = keras.layers.LSTM.inner_loop

    def record_mask(self, sequences, initial_state, mask, training=False):
        masks.append(as_numpy(keras.tree.flatten(mask)[0]))
        return inner_loop(self, sequences, initial_state, mask, training)

    monkeypatch.setattr(keras.layers.LSTM, "inner_loop", record_mask)
    compute_logits(model, BATCH)
    assert bool(masks) == any(isinstance(layer, keras.layers.LSTM) for layer in model._flatten_layers())
    for mask in masks:
        assert mask[:, 0].all()
        assert (mask[:, :-1] >= mask[:, 1:]).all()


@every_network
@pytest.mark.parametrize("policy", ["mixed_float16", "mixed_bfloat16"])
def test_mixed_precision_gives_finite_float32_logits(name, recipe, policy):
    model = build_model(name, recipe, dtype=policy, dropout=0.2)
    randomize_weights(model)
    outputs = model(as_tensors(BATCH), training=True)
    assert {keras.backend.standardize_dtype(output.dtype) for output in outputs} == {"float32"}
    assert np.isfinite(as_numpy([*outputs, *map(PointerLoss(), LABELS, outputs)])[-1])
    assert np.isfinite(as_numpy(outputs)).all()


@pytest.mark.parametrize("name, recipe", [*((name, "tuned") for name in PRESETS), ("final", "paper")])
def test_model_overfits_tiny_batch(name, recipe):
    model = build_model(name, recipe, hidden_size=24)
    model.compile(keras.optimizers.Adam(0.01), jit_compile=keras.backend.backend() == "jax")
    # Creates the optimizer's variables in advance, because a training step that creates variables is traced twice.
    model.optimizer.build(model.trainable_weights)
    model.compute_loss(y=as_tensors(LABELS), y_pred=model(as_tensors(BATCH)))
    for _ in range(120):
        model.train_on_batch(BATCH, LABELS)
    best = compute_logits(model, BATCH).argmax(axis=-1).reshape(2, 3, -1)[..., -1]
    assert best.tolist() == np.array(LABELS).tolist()


@pytest.mark.backend_independent
def test_paper_recipe_excludes_tuned_layers_and_features():
    paper, tuned = (get_layer_class_names(from_preset("final", recipe)) for recipe in ("paper", "tuned"))
    assert {"Coattention", "Sentinel", "AnswerPointer"} <= paper & tuned
    assert not paper & {"WordMatch", "Merge", "Coverage", "BlockStack", "AttentionPool"}
    perturbed_batch = {name: 1 - array if "flags" in name or "keys" in name else array for name, array in BATCH.items()}
    for name in (name for name, recipe in NETWORKS if recipe == "paper"):
        model = build_model(name, "paper")
        assert_close(compute_logits(model, perturbed_batch), compute_logits(model, BATCH), 0)


@pytest.mark.parametrize("arguments", [("finale",), ("final", "fast")])
def test_unknown_preset_or_recipe_is_rejected(arguments):
    with pytest.raises(ValueError, match=arguments[-1]):
        from_preset(*arguments)


def get_layer_class_names(model):
    return {type(layer).__name__ for layer in model._flatten_layers()}


def test_override_applies_by_name_or_path():
    model = from_preset("final", hidden_size=4, dropout=0.3, sentinels=False, **{"fusion.dropout": 0.1})
    assert model.blueprint.get_values("hidden_size") == [4, 4]
    assert model.blueprint.get_values("dropout") == [0.3, 0.1]
    assert "Sentinel" not in get_layer_class_names(model)


@pytest.mark.parametrize(
    "decoder, class_name",
    [("linear", "LinearDecoder"), ("highway_maxout", "DynamicDecoder"), ("RecurrentDecoder", "RecurrentDecoder")],
)
def test_part_replaced_by_name_inherits_hidden_size(decoder, class_name):
    model = build_model("final", "tuned", decoder=decoder)
    assert class_name in get_layer_class_names(model)
    assert "AnswerPointer" not in get_layer_class_names(model)
    assert set(model.blueprint.get_values("hidden_size")) == {8}
    assert compute_logits(model, BATCH).shape[-1] == 7


@pytest.mark.parametrize(
    "overrides, message",
    [({"size": 3}, "no setting 'size'.*sentinels"), ({"decoder": "magic"}, "no decoder"), ({"scaled": "no"}, "can't")],
)
def test_invalid_override_is_rejected(overrides, message):
    with pytest.raises(ValueError, match=message):
        from_preset("final", **overrides)


def test_blueprint_changed_rejects_unknown_name():
    with pytest.raises(ValueError, match=r"no setting 'sentinel'.*sentinels"):
        PRESETS["final"].tuned.network.changed("sentinel", False)
