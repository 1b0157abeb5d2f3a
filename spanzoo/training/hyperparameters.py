"""Training hyperparameters. A regime is a named set of defaults: a key of `TRAINING_CONFIGS`."""

import dataclasses
from dataclasses import dataclass
from typing import Any

from spanzoo.data.negatives import MAX_UNANSWERABLE_WINDOWS
from spanzoo.inference.input_validation import MAX_QUESTION_WORDS
from spanzoo.training.settings import Settings

SQUAD_QUESTION_LENGTH = 20
_SHORT_RUN_MAX_EPOCHS = 2
_LARGE_DATASET_QUESTIONS = 1000


@dataclass(frozen=True)
class TrainingConfig:
    """The hyperparameters of a run. `Settings` describes the fields that are also flags.

    Attributes:
        large_dataset_epochs: the number of epochs if there are more than 1,000 training questions. On such a
            dataset, fine-tuning for `epochs` epochs would overfit.
        schedule: the learning-rate schedule: "warmup_stable_decay", "exponential_per_epoch" or "exponential_per_run".
        decay_rate: the factor by which an exponential schedule reduces the learning rate over an epoch or the run.
        max_unanswerable_windows: the maximum number of windows that an unanswerable question is paired with.
        weight_decay: the decoupled weight decay of Muon and AdamW.
        clip_norm: the maximum global norm of the gradients.
        vector_scale: a multiplier for the `minilm` vectors. Their norm, about 12, is twice the norm of the GloVe
            vectors that the original reports used.
        excerpt_length: the number of subword tokens in a transformer's training input. 0 keeps the whole window.
        adam_lr_ratio: the learning rate of Muon's built-in AdamW, as a multiple of Muon's learning rate. Under Muon, a
            transformer's weights always use the built-in AdamW. If `--optimizer` replaces Muon, the default
            `learning_rate` is therefore multiplied by this ratio.
        validation_budget_ratio: a multiplier for the validation budget. At 1, validation may take a third of the run.
            None disables the limit.
        max_validations: the number of validations, if the budget allows. Each validation also writes a checkpoint,
            which takes seconds for a transformer.
    """

    optimizer: str
    learning_rate: float
    epochs: int
    batch_size: int
    dropout: float
    large_dataset_epochs: int | None = None
    schedule: str = "warmup_stable_decay"
    decay_rate: float | None = None
    max_unanswerable_windows: int = MAX_UNANSWERABLE_WINDOWS
    negatives: float = 0.0
    variation: float = 0.0
    averaging: float = 0.0
    weight_decay: float | None = None
    clip_norm: float | None = None
    paragraph_length: int = 250
    question_length: int = SQUAD_QUESTION_LENGTH
    vector_scale: float = 1.0
    pretrained: bool = False
    frozen_blocks: int = 0
    excerpt_length: int = 0
    adam_lr_ratio: float = 1.0
    validation_budget_ratio: float | None = 1.0
    max_validations: int = 10


_TUNED = TrainingConfig(
    optimizer="muon",
    learning_rate=6e-3,
    epochs=8,
    batch_size=64,
    dropout=0.1,
    negatives=0.15,
    variation=1.0,
    weight_decay=0.1,
    clip_norm=5.0,
)
_FINE_TUNING = dataclasses.replace(_TUNED, learning_rate=1e-3, epochs=5, large_dataset_epochs=2, batch_size=16)
_TEPANYAN = TrainingConfig(optimizer="adam", learning_rate=2e-3, epochs=4, batch_size=50, dropout=0.0, vector_scale=0.5)

TRAINING_CONFIGS = {
    "blocks": _TUNED,
    "recurrent": _TUNED,
    "fine-tuning": _FINE_TUNING,
    "transformer": TrainingConfig(
        optimizer="adamw",
        learning_rate=1.5e-4,
        epochs=1,
        batch_size=32,
        dropout=0.0,
        negatives=0.1,
        clip_norm=5.0,
        pretrained=True,
        excerpt_length=80,
        validation_budget_ratio=0.08,
    ),
    "transformer-tuning": dataclasses.replace(
        _FINE_TUNING, epochs=3, excerpt_length=80, adam_lr_ratio=0.04, validation_budget_ratio=0.08, max_validations=3
    ),
    # The usual settings for fine-tuning BERT on SQuAD.
    "checkpoint": TrainingConfig(
        optimizer="adamw",
        learning_rate=3e-5,
        epochs=2,
        batch_size=16,
        dropout=0.0,
        negatives=0.1,
        weight_decay=0.01,
        clip_norm=1.0,
        validation_budget_ratio=0.08,
        max_validations=3,
    ),
    "burkle": TrainingConfig(
        optimizer="adam", learning_rate=2e-3, epochs=5, batch_size=50, dropout=0.15, vector_scale=0.5
    ),
    "tepanyan": _TEPANYAN,
    # A lower `vector_scale` delays overfitting.
    "tepanyan-hmn": dataclasses.replace(_TEPANYAN, learning_rate=2.5e-3, vector_scale=0.25),
}

# Overrides, by regime, for a run of at most `_SHORT_RUN_MAX_EPOCHS` epochs. A short run does not overfit, so it needs
# no dropout. A short run also gains from smaller batches at a lower learning rate. The "recurrent" regime keeps its
# batch size, because small batches are too slow for an LSTM.
_SHORT_RUN_OVERRIDES: dict[str, dict[str, Any]] = {
    "blocks": {"dropout": 0.0, "batch_size": 32, "learning_rate": 3.5e-3, "weight_decay": 0.15},
    "recurrent": {"dropout": 0.0},
}


def select_training_config(
    regime: str, recipe: str, settings: Settings, question_count: int, gpu_count: int
) -> TrainingConfig:
    """Returns the defaults of `regime` for this data, run length and hardware, overridden by the user's flags."""
    config = TRAINING_CONFIGS[regime]
    if config.large_dataset_epochs and question_count > _LARGE_DATASET_QUESTIONS:
        config = dataclasses.replace(config, epochs=config.large_dataset_epochs)
    if config.optimizer == "muon" and settings.optimizer not in (None, "muon"):
        config = dataclasses.replace(config, learning_rate=config.learning_rate * config.adam_lr_ratio)
    if regime in _SHORT_RUN_OVERRIDES:
        epochs: float = settings.epochs or config.epochs
        if settings.max_steps:
            epochs = min(epochs, settings.max_steps * (settings.batch_size or config.batch_size) / question_count)
        if epochs <= _SHORT_RUN_MAX_EPOCHS:
            config = dataclasses.replace(config, **_SHORT_RUN_OVERRIDES[regime])
        if gpu_count:
            config = dataclasses.replace(config, batch_size=2 * config.batch_size)
    if recipe == "paper":
        config = dataclasses.replace(config, negatives=0.0, variation=0.0)
    elif any(source not in ("squad", "squad2") for source in settings.sources):
        # A high `question_length` adds no compute, because a batch is padded only to its longest question.
        config = dataclasses.replace(config, question_length=MAX_QUESTION_WORDS)
    return apply_flags(config, settings)


def apply_flags(config: TrainingConfig, settings: Settings) -> TrainingConfig:
    """Returns `config` with the value of each hyperparameter flag that the user passed."""
    flags: dict[str, Any] = {
        "optimizer": settings.optimizer,
        "learning_rate": settings.learning_rate,
        "epochs": settings.epochs,
        "batch_size": settings.batch_size,
        "dropout": settings.dropout,
        "negatives": settings.negatives,
        "variation": settings.variation,
        "averaging": settings.averaging,
        "paragraph_length": settings.paragraph_length,
        "question_length": settings.question_length,
        "pretrained": settings.pretrained,
        "frozen_blocks": settings.frozen_blocks,
    }
    return dataclasses.replace(config, **{name: value for name, value in flags.items() if value is not None})
