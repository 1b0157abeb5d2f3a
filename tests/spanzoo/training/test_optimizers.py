import dataclasses

import keras
import numpy as np
import pytest
import tensorflow as tf

from spanzoo.training.hyperparameters import TRAINING_CONFIGS
from spanzoo.training.optimizers import Muon, WarmupStableDecay, make_optimizer, make_schedule


@pytest.mark.parametrize("shape", [(40, 64), (64, 40)])
@pytest.mark.parametrize("dtype, tolerance", [("float32", 1e-4), ("bfloat16", 0.03)])
def test_newton_schulz_applies_polynomial_to_singular_values(shape, dtype, tolerance):
    gradient = np.random.default_rng(0).normal(size=shape).astype("float32")
    muon = Muon(dtype)
    left_vectors, values, right_vectors = np.linalg.svd(gradient / np.linalg.norm(gradient), full_matrices=False)
    for _ in range(4):
        values = muon.muon_a * values + muon.muon_b * values**3 + muon.muon_c * values**5
    assert values.min() > 0.6
    assert values.max() < 1.3
    actual = muon.zeropower_via_newtonschulz5(tf.constant(gradient), 4)
    np.testing.assert_allclose(actual, left_vectors * values @ right_vectors, atol=tolerance)


def test_muon_config_round_trips_and_narrow_weights_use_adamw():
    model = keras.Sequential(
        [keras.Input((40,)), keras.layers.Dense(40, dtype="mixed_bfloat16"), keras.layers.Dense(2)]
    )
    muon = make_optimizer(TRAINING_CONFIGS["blocks"], WarmupStableDecay(0.1, 500), model)
    muon.compute_dtype = "bfloat16"
    restored = Muon.from_config(muon.get_config())
    assert restored.get_config() == muon.get_config()
    assert restored.compute_dtype == "bfloat16"
    assert [restored._should_use_adamw(weight) for weight in model.weights] == [False, True, True, True]


@pytest.mark.parametrize(
    "schedule_name, decay_rate, expected_rates",
    [
        ("warmup_stable_decay", None, {0: 0.02, 24: 0.5, 49: 1, 200: 1, 600: 0.5, 1000: 0}),
        ("exponential_per_epoch", 0.1, {0: 1, 50: 0.1**0.5, 100: 0.1, 200: 0.01}),
        ("exponential_per_run", 0.01, {0: 1, 500: 0.1, 1000: 0.01}),
    ],
)
def test_schedule_gives_expected_learning_rates(schedule_name, decay_rate, expected_rates):
    config = dataclasses.replace(
        TRAINING_CONFIGS["burkle"], learning_rate=1.0, schedule=schedule_name, decay_rate=decay_rate
    )
    schedule = make_schedule(config, total_steps=1000, steps_per_epoch=100)
    assert {step: float(schedule(step)) for step in expected_rates} == pytest.approx(expected_rates)
