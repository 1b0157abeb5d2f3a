import dataclasses

import pytest

from spanzoo import InputError
from spanzoo.models import PRESETS, from_preset
from spanzoo.training.hyperparameters import TRAINING_CONFIGS, TrainingConfig, select_training_config
from spanzoo.training.initialization import resolve_initialization
from spanzoo.training.settings import Settings


def select_config(regime="blocks", recipe="tuned", question_count=80_000, **flags):
    return select_training_config(regime, recipe, Settings(**flags), question_count, gpu_count=0)


def test_every_preset_names_known_regimes():
    recipes = [recipe for preset in PRESETS.values() for recipe in (preset.tuned, preset.paper) if recipe]
    assert {recipe.regime for recipe in recipes} <= TRAINING_CONFIGS.keys()


def test_every_hyperparameter_flag_overrides_its_default():
    flags = {
        "optimizer": "sgd",
        "learning_rate": 0.7,
        "epochs": 7,
        "batch_size": 7,
        "dropout": 0.7,
        "negatives": 0.7,
        "variation": 0.7,
        "averaging": 0.7,
        "paragraph_length": 77,
        "frozen_blocks": 2,
        "question_length": 7,
        "pretrained": True,
    }
    config_fields = {field.name for field in dataclasses.fields(TrainingConfig)}
    assert flags.keys() == config_fields & {field.name for field in dataclasses.fields(Settings)}
    assert flags.items() <= dataclasses.asdict(select_config(**flags)).items()


@pytest.mark.parametrize("regime, dropout", [("burkle", 0.15), ("tepanyan", 0)])
def test_paper_recipe_uses_reported_hyperparameters(regime, dropout):
    config = select_config(regime, "paper", data="mine.csv", epochs=1)
    assert config.batch_size == 50
    assert config.dropout == dropout
    assert (config.paragraph_length, config.question_length) == (250, 20)
    assert (config.negatives, config.variation, config.clip_norm, config.weight_decay) == (0, 0, None, None)


def test_short_run_is_detected_from_epochs_or_max_steps():
    short_config = select_config(epochs=2)
    long_config = select_config()
    assert short_config.batch_size < long_config.batch_size
    assert select_config(max_steps=300).batch_size == short_config.batch_size
    assert select_config(max_steps=300).dropout == 0
    assert select_config(max_steps=300, question_count=500) == long_config
    assert select_config(max_steps=9000) == long_config


def test_questions_are_truncated_only_on_squad():
    assert select_config().question_length == select_config("fine-tuning").question_length == 20
    assert select_config("fine-tuning", data="mine.csv").question_length == 500
    assert select_config(data="mine.csv", question_length=9).question_length == 9


@pytest.mark.parametrize("regime", ["fine-tuning", "transformer-tuning"])
def test_fine_tuning_defaults_to_fewer_epochs_on_large_dataset(regime):
    assert select_config(regime, question_count=3000).epochs < select_config(regime, question_count=300).epochs
    assert select_config(regime, question_count=3000, epochs=7).epochs == 7


def test_transformer_fine_tuning_with_adamw_defaults_to_low_learning_rate():
    muon_config = select_config("transformer-tuning")
    expected_learning_rate = muon_config.learning_rate * muon_config.adam_lr_ratio
    assert select_config("transformer-tuning", optimizer="adamw").learning_rate == expected_learning_rate
    assert select_config("transformer-tuning", optimizer="adamw", learning_rate=0.1).learning_rate == 0.1


def test_transformer_instance_gets_transformer_regime():
    model = from_preset("transformer", hidden_size=8, depth=1)
    assert resolve_initialization(Settings(model)).regime == "transformer"
    model.build_for(4)
    assert resolve_initialization(Settings(model)).regime == "transformer-tuning"


def test_string_is_rejected_for_a_boolean_setting():
    with pytest.raises(InputError, match="--overwrite must be True or False"):
        Settings(overwrite="False")
