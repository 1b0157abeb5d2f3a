"""The optimizers and learning-rate schedules. They run on any Keras backend."""

import re
from typing import TYPE_CHECKING, Any

import keras
from keras import ops
from keras.optimizers import schedules

from spanzoo.layers import CheckpointEncoder, TransformerEncoder

if TYPE_CHECKING:  # importing the hyperparameters loads TensorFlow
    from spanzoo.training.hyperparameters import TrainingConfig

_MAX_WARMUP_STEPS = 50
# The minimum size of each dimension of a matrix that Muon updates. Narrower matrices and vectors use Muon's built-in
# AdamW.
_MIN_MUON_DIMENSION = 32


@keras.saving.register_keras_serializable("spanzoo")
class WarmupStableDecay(schedules.LearningRateSchedule):
    """Warms up linearly for at most 50 steps, stays constant until 20% of the run, and decays linearly to zero."""

    def __init__(self, peak_learning_rate: float, total_steps: int) -> None:
        self.peak_learning_rate = peak_learning_rate
        self.total_steps = total_steps

    def __call__(self, step: Any) -> Any:
        step = ops.cast(step, "float32")
        warmup_factor = (step + 1) / min(_MAX_WARMUP_STEPS, 0.2 * self.total_steps)
        decay_factor = (self.total_steps - step) / (0.8 * self.total_steps)
        return self.peak_learning_rate * ops.minimum(ops.minimum(warmup_factor, decay_factor), 1.0)

    def get_config(self) -> dict[str, Any]:
        return {"peak_learning_rate": self.peak_learning_rate, "total_steps": self.total_steps}


@keras.saving.register_keras_serializable("spanzoo")
class Muon(keras.optimizers.Muon):
    """Keras's Muon, with the Newton–Schulz iteration in `compute_dtype`.

    In float32, the Newton–Schulz iteration takes a quarter of each training step's time.
    """

    def __init__(self, compute_dtype: str = "float32", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.compute_dtype = compute_dtype

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "compute_dtype": self.compute_dtype}

    def zeropower_via_newtonschulz5(self, x: Any, steps: int) -> Any:
        """Returns an approximate orthogonalization of the matrix `x`, after `steps` iterations."""
        is_tall = x.shape[0] > x.shape[1]
        x = ops.cast(x * ops.rsqrt(ops.sum(x * x) + 1e-14), self.compute_dtype)
        diagonal = ops.eye(min(x.shape), dtype=self.compute_dtype) * self.muon_a
        for _ in range(steps):
            gram = ops.transpose(x) @ x if is_tall else x @ ops.transpose(x)
            factor = diagonal + self.muon_b * gram + self.muon_c * (gram @ gram)
            x = x @ factor if is_tall else factor @ x
        return ops.cast(x, "float32")


def make_schedule(config: "TrainingConfig", total_steps: int, steps_per_epoch: int) -> schedules.LearningRateSchedule:
    if config.schedule == "warmup_stable_decay":
        return WarmupStableDecay(config.learning_rate, total_steps)
    decay_steps = {"exponential_per_epoch": steps_per_epoch, "exponential_per_run": total_steps}[config.schedule]
    return schedules.ExponentialDecay(config.learning_rate, decay_steps, config.decay_rate)


def make_optimizer(
    config: "TrainingConfig", schedule: schedules.LearningRateSchedule, model: keras.Model
) -> keras.optimizers.Optimizer:
    common_arguments = {"learning_rate": schedule, "global_clipnorm": config.clip_norm}
    weight_decay = config.weight_decay or 0.0
    if config.optimizer == "muon":
        return Muon(
            model.compute_dtype,
            **common_arguments,
            weight_decay=weight_decay,
            ns_steps=4,
            momentum=0.85,
            adam_beta_2=0.99,
            adam_lr_ratio=config.adam_lr_ratio,
            exclude_layers=[re.escape(weight.path) + "$" for weight in _select_adamw_weights(model)],
            exclude_embeddings=False,
        )
    if config.optimizer == "adamw":
        return keras.optimizers.AdamW(**common_arguments, weight_decay=weight_decay, beta_2=0.99)
    return keras.optimizers.get({"class_name": config.optimizer, "config": common_arguments})


def _select_adamw_weights(model: keras.Model) -> list[Any]:
    """Returns the weights that use AdamW instead of Muon: vectors, narrow matrices and a transformer's weights.

    A matrix is narrow if a dimension is smaller than `_MIN_MUON_DIMENSION`.
    """
    weights = [weight for weight in model.trainable_weights if min(weight.shape, default=1) < _MIN_MUON_DIMENSION]
    for layer in model._flatten_layers():
        if isinstance(layer, TransformerEncoder | CheckpointEncoder):
            weights += layer.weights  # orthogonalizing such large matrices would take a third of each step
    return weights
