"""The presets. Each preset defines a network and its training defaults for the recipes `tuned` and `paper`."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from spanzoo import layers
from spanzoo.layers.blueprint import Blueprint
from spanzoo.models.base import SpanModel
from spanzoo.models.baseline import Baseline
from spanzoo.models.baseline_plus_plus import BaselinePlusPlus
from spanzoo.models.boundary import Boundary
from spanzoo.models.final import Final
from spanzoo.models.overrides import apply_overrides


class Recipe(NamedTuple):
    """A network, and the name of its training defaults."""

    network: Blueprint
    regime: str  # a key of `TRAINING_CONFIGS` in spanzoo/training/hyperparameters.py


@dataclass(frozen=True)
class Preset:
    """The recipes of one model.

    `tuned` includes this project's improvements. `paper` follows the report that published the model, and is None if
    there is no such report.
    """

    tuned: Recipe
    paper: Recipe | None = None


def _remove_input_improvements(network: Blueprint) -> Blueprint:
    """Returns `network` with the input used in the course reports: no shape flags, and element-wise dropout."""
    return network.changed("flags", False).changed("spatial_dropout", False)


def _make_recurrent_preset(network: Blueprint, paper_regime: str, **tuned_overrides: Any) -> Preset:
    """Returns a preset whose `tuned` recipe is `network` with match features and `tuned_overrides`."""
    tuned_network = network.changed("encoder", Blueprint(layers.WithMatches, base_encoder=network.arguments["encoder"]))
    return Preset(
        tuned=Recipe(apply_overrides(tuned_network, tuned_overrides), "recurrent"),
        paper=Recipe(_remove_input_improvements(network), paper_regime),
    )


def _make_coattention_preset(
    encoder: Blueprint, coattention: Blueprint, decoder: Blueprint, paper_regime: str
) -> Preset:
    """Returns a preset whose networks are `Final` models.

    The `paper` recipe uses `encoder`, `coattention` and `decoder`. The `tuned` recipe uses only `decoder`, and replaces
    the encoder and fusion LSTMs with residual blocks.
    """
    fusion = Blueprint(layers.RecurrentFusion, hidden_size=encoder.arguments["hidden_size"])
    paper_network = Blueprint(Final, encoder=encoder, coattention=coattention, fusion=fusion, decoder=decoder)
    tuned_network = Blueprint(
        Final,
        encoder=Blueprint(layers.BlockEncoder, hidden_size=64),
        coattention=Blueprint(layers.Coattention, project_question=True, scaled=True),
        fusion=Blueprint(layers.BlockFusion),
        decoder=decoder,
    ).changed("hidden_size", 64)
    if decoder.layer_class is layers.DynamicDecoder:
        tuned_network = tuned_network.changed("pool_size", 4)
    return Preset(
        tuned=Recipe(tuned_network, "blocks"),
        paper=Recipe(_remove_input_improvements(paper_network), paper_regime),
    )


_BILSTM_ENCODER = Blueprint(layers.RecurrentEncoder, hidden_size=100)
_LSTM_ENCODER = Blueprint(layers.RecurrentEncoder, hidden_size=100, bidirectional=False)
_ATTENTION_MIX = Blueprint(layers.AttentionMix, hidden_size=100)
_ANSWER_POINTER = Blueprint(layers.AnswerPointer, hidden_size=100)
_BASELINE = Blueprint(
    Baseline,
    encoder=Blueprint(layers.VectorEncoder),
    question_lstm=Blueprint(layers.Recurrent, hidden_size=100, return_state=True),
    paragraph_lstm=Blueprint(layers.Recurrent, hidden_size=100, return_state=True),
    decoder=Blueprint(layers.LinearDecoder, end_given_start=True),
)

PRESETS = {
    "baseline": _make_recurrent_preset(_BASELINE, paper_regime="burkle"),
    "baseline++": _make_recurrent_preset(
        Blueprint(
            BaselinePlusPlus,
            encoder=_BILSTM_ENCODER,
            mix=_ATTENTION_MIX,
            decoder=Blueprint(layers.RecurrentDecoder, hidden_size=100),
        ),
        paper_regime="burkle",
    ),
    "boundary": _make_recurrent_preset(
        Blueprint(Boundary, encoder=_BILSTM_ENCODER, mix=_ATTENTION_MIX, decoder=_ANSWER_POINTER),
        paper_regime="burkle",
    ),
    "final": _make_coattention_preset(
        encoder=_BILSTM_ENCODER,
        coattention=Blueprint(layers.Coattention),
        decoder=_ANSWER_POINTER,
        paper_regime="burkle",
    ),
    "last_state": _make_recurrent_preset(
        _BASELINE.changed("bidirectional", False).changed("decoder", Blueprint(layers.PositionDecoder)),
        paper_regime="tepanyan",
        **{"paragraph_lstm.backwards": True},
    ),
    "dcn_linear": _make_coattention_preset(
        encoder=_LSTM_ENCODER,
        coattention=Blueprint(layers.Coattention, sentinels=False),
        decoder=Blueprint(layers.LinearDecoder),
        paper_regime="tepanyan",
    ),
    "dcn_hmn": _make_coattention_preset(
        encoder=_LSTM_ENCODER,
        coattention=Blueprint(layers.Coattention, sentinels=False),
        decoder=Blueprint(layers.DynamicDecoder, hidden_size=100, steps=1, trained_start=True),
        paper_regime="tepanyan-hmn",
    ),
    "dcn": _make_coattention_preset(
        encoder=Blueprint(layers.RecurrentEncoder, hidden_size=200, bidirectional=False, shared=True),
        coattention=Blueprint(layers.Coattention, project_question=True),
        decoder=Blueprint(layers.DynamicDecoder, hidden_size=200, pool_size=16),
        paper_regime="tepanyan",
    ),
    "match_lstm": _make_recurrent_preset(
        Blueprint(
            Boundary,
            encoder=Blueprint(layers.RecurrentEncoder, hidden_size=150, bidirectional=False),
            mix=Blueprint(layers.MatchLSTM, hidden_size=150),
            decoder=Blueprint(layers.AnswerPointer, hidden_size=150),
        ),
        paper_regime="tepanyan",
        hidden_size=100,
    ),
    "transformer": Preset(
        tuned=Recipe(
            Blueprint(
                Boundary,
                encoder=Blueprint(layers.TransformerEncoder),
                mix=Blueprint(layers.SubwordPool),
                decoder=Blueprint(layers.LinearDecoder),
            ),
            "transformer",
        )
    ),
}


def find_recipe(name: str, recipe: str = "tuned") -> Recipe:
    """Returns the recipe `recipe` of the preset `name`. Raises `ValueError` for an unknown `name` or `recipe`."""
    if name not in PRESETS:
        raise ValueError(f"There is no preset {name!r}. Choose from: {', '.join(PRESETS)}.")
    preset = PRESETS[name]
    recipes = {"tuned": preset.tuned}
    if preset.paper:
        recipes["paper"] = preset.paper
    if recipe not in recipes:
        raise ValueError(f"{name} has no recipe {recipe!r}. Choose {' or '.join(recipes)}.")
    return recipes[recipe]


def from_preset(name: str, recipe: str = "tuned", dtype: Any = None, **overrides: Any) -> SpanModel:
    """Returns an untrained network.

    Args:
        name: a key of `PRESETS`.
        recipe: "tuned" or "paper".
        dtype: the Keras dtype policy.
        **overrides: the same changes as `--set` accepts, such as `hidden_size=32` or `decoder="linear"`.

    Example:
        >>> from_preset("final", hidden_size=32).decoder.hidden_size
        32
    """
    return apply_overrides(find_recipe(name, recipe).network, overrides).make(dtype)
