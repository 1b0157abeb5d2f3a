"""Resolves the network and weights that a run starts from: a preset, a user's class or object, or a trained model."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from spanzoo.data.errors import InputError
from spanzoo.data.files.home import expand_home
from spanzoo.data.text.subwords import get_max_paragraph_subwords
from spanzoo.data.vectors.checkpoint_vectors import CheckpointVectors
from spanzoo.huggingface.loading import load_checkpoint
from spanzoo.models import PRESETS, Blueprint, CheckpointReader, SpanModel
from spanzoo.models.overrides import apply_overrides, find_class
from spanzoo.models.presets import find_recipe
from spanzoo.storage.checkpoint_files import is_checkpoint
from spanzoo.storage.locations import RUNS, find_model
from spanzoo.storage.model_directory import StoredModel, load_model
from spanzoo.storage.weight_files import Weights
from spanzoo.storage.weights import get_named_weights
from spanzoo.training.hyperparameters import TRAINING_CONFIGS
from spanzoo.training.settings import Settings

_DEFAULT_PRESET = "final"


@dataclass(frozen=True)
class Initialization:
    """The network and weights that a run starts from.

    Attributes:
        name: the name of the preset, or of the user's class.
        recipe: "tuned" or "paper".
        network: the blueprint, with `--hidden_size` and `--set` applied.
        regime: a key of `TRAINING_CONFIGS`.
        weights: the initial weights, or None for a random initialization.
        source_model: the model loaded from `--init_from`, or None. The run reuses this model's word vectors.
    """

    name: str
    recipe: str
    network: Blueprint
    regime: str
    weights: Weights | None = None
    source_model: StoredModel | None = None


def resolve_initialization(settings: Settings) -> Initialization:
    """Returns the initialization that `settings` specifies. Raises `InputError` if a flag conflicts with it."""
    overrides = {"hidden_size": settings.hidden_size} if settings.hidden_size else {}
    overrides |= settings.set or {}
    try:
        if settings.init_from:
            initialization = _resolve_trained_model(settings, settings.init_from)
        else:
            initialization = _resolve_preset_or_class(settings)
        network = apply_overrides(initialization.network, overrides)
    except ValueError as error:
        raise InputError(str(error)) from error
    initialization = dataclasses.replace(initialization, network=network)
    _check_flags(settings, initialization)
    return initialization


def get_run_directory(settings: Settings, model_name: str) -> Path:
    """Returns `--run_dir`, which defaults to runs/<model_name>."""
    return expand_home(settings.run_dir) if settings.run_dir else RUNS / Path(model_name).name


def _resolve_preset_or_class(settings: Settings) -> Initialization:
    model: Any = _DEFAULT_PRESET if settings.model is None else settings.model
    recipe_name = settings.recipe or "tuned"
    if isinstance(model, str) and model in PRESETS:
        recipe = find_recipe(model, recipe_name)
        return Initialization(model, recipe_name, recipe.network, recipe.regime)

    model_class = _find_model_class(model)
    regime = "burkle" if recipe_name == "paper" else model_class.regime
    if not isinstance(model, SpanModel):
        return Initialization(model_class.__name__, recipe_name, Blueprint(model_class), regime)

    weights = get_named_weights(model) if model.built else None
    if regime == SpanModel.regime and model.uses_subwords:
        regime = "transformer-tuning" if weights else "transformer"
    return Initialization(model_class.__name__, recipe_name, model.blueprint, regime, weights)


def _find_model_class(model: Any) -> type[SpanModel]:
    """Returns the class for a `model` that is a `SpanModel`, a subclass of it, or the name of a user's subclass."""
    if isinstance(model, SpanModel):
        return type(model)
    if isinstance(model, type) and issubclass(model, SpanModel):
        return model
    model_class = find_class(model, SpanModel) if isinstance(model, str) else None
    # spanzoo's own classes are rejected, because they need the parts (such as a decoder) that a preset supplies.
    if model_class is None or model_class.__module__.startswith("spanzoo."):
        raise InputError(
            f"There is no preset {model!r}. Choose from: {', '.join(PRESETS)}; or name a subclass of "
            "spanzoo.models.SpanModel, and --import its file. To start from trained weights, use --init_from."
        )
    return model_class


def _resolve_trained_model(settings: Settings, model_name: str) -> Initialization:
    source_directory = find_model(model_name)
    if is_checkpoint(source_directory):
        source = load_checkpoint(source_directory, require_span_head=False)
    else:
        source = load_model(source_directory)
    _check_paragraph_length(settings, source)
    network = source.model.blueprint
    hidden_sizes = network.get_values("hidden_size")
    for flag, requested_value, trained_value in (
        ("model", settings.model, source.preset),
        ("recipe", settings.recipe, source.recipe),
        ("hidden_size", settings.hidden_size, hidden_sizes[0] if hidden_sizes else None),
        ("vectors", settings.vectors, None),
    ):
        if requested_value not in (None, trained_value):
            trained_with = f"--{flag}={trained_value}" if trained_value else f"its own {flag}"
            raise InputError(f"{model_name} was trained with {trained_with}. Leave out --{flag}.")
    if source_directory.resolve() == get_run_directory(settings, source.preset).resolve():
        raise InputError(f"This run would replace {source_directory}, which it starts from. Choose another --run_dir.")
    regime = "transformer-tuning" if source.model.uses_subwords else "fine-tuning"
    if isinstance(source.model, CheckpointReader):
        regime = source.model.regime
    return Initialization(source.preset, source.recipe, network, regime, get_named_weights(source.model), source)


def _check_paragraph_length(settings: Settings, source: StoredModel) -> None:
    """Raises `InputError` if `--paragraph_length` exceeds the number of paragraph tokens that a checkpoint can read."""
    if isinstance(source.vectors, CheckpointVectors) and settings.paragraph_length:
        max_length = get_max_paragraph_subwords(source.vectors.tokenizer.layout)
        if settings.paragraph_length > max_length:
            raise InputError(f"--paragraph_length must be at most {max_length} for {settings.init_from}.")


def _check_flags(settings: Settings, initialization: Initialization) -> None:
    if initialization.regime not in TRAINING_CONFIGS:
        raise InputError(
            f"{initialization.name} names the unknown regime {initialization.regime!r}. "
            f"Choose from: {', '.join(TRAINING_CONFIGS)}."
        )
    if initialization.recipe == "paper" and settings.negatives:
        raise InputError("--negatives needs a no-answer outcome, which `paper` models lack. Leave out --negatives.")
    if initialization.recipe == "paper" and settings.soft_labels:
        raise InputError("--soft_labels needs a no-answer outcome, which `paper` models lack. Leave out --soft_labels.")
    if initialization.recipe == "paper" and settings.index is not None:
        raise InputError("--index needs a no-answer outcome, which `paper` models lack. Use a `tuned` model.")
    if settings.pretrained and initialization.weights:
        raise InputError("This run starts from trained weights. Leave out --pretrained.")
    if settings.dropout and not initialization.network.get_values("dropout"):
        raise InputError(f"{initialization.name} has no argument named dropout. Leave out --dropout.")
