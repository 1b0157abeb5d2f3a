"""Converts format version 1, in which a model class created its own layers from flat arguments, to version 2."""

import re
from typing import Any

# Version 2 moved some layers to another parent. Maps a pattern for each current path to the version 1 path.
_MOVED_LAYERS = {
    r"^encoder/base_encoder/": "encoder/",
    r"^encoder/(prior|pool)/": r"\1/",
    r"^fusion/(coverage|merge)/": r"\1/",
    r"^fusion/stack/": "fusion/",
    r"^(question|paragraph)_lstm/": r"\1_encoder/",
}


def undo_layer_moves(weight_name: str) -> str:
    """Converts a current `weight_name` to the layer hierarchy of version 1, by applying `_MOVED_LAYERS`."""
    for pattern, replacement in _MOVED_LAYERS.items():
        weight_name = re.sub(pattern, replacement, weight_name)
    return weight_name


def upgrade_config(config: dict[str, Any]) -> dict[str, Any]:
    """Returns the content of a version 1 config.json in the layout of version 2."""
    class_name = config["class"]
    part_builders: dict[str, Any] = {
        "Baseline": _describe_baseline_parts,
        "BaselinePlusPlus": _describe_attention_mix_parts,
        "Boundary": _describe_attention_mix_parts,
        "Final": _describe_final_parts,
    }
    parts = part_builders[class_name](**config["arguments"])
    return config | {
        "network": _make_layer_config(class_name, **parts),
        "reading": config["reading"] | {"clean_edges": config["recipe"] == "tuned"},
    }


def upgrade_fingerprint(fingerprint: dict[str, Any]) -> dict[str, Any]:
    """Returns a version 1 run's fingerprint in the layout of version 2, with its implicit settings made explicit.

    `skim` and `fixed_padding` no longer exist. `init_from` is dropped because the shipped weights have changed since
    version 1, and the checkpoint does not depend on them.
    """
    removed_keys = ("skim", "fixed_padding", "init_from")
    return {key: value for key, value in fingerprint.items() if key not in removed_keys} | {
        "set": {},
        "soft_labels": None,
        "variation": 0.0,
        "vector_scale": 1.0,
        "unanswerable_windows": 2**31,  # every window
        "validation_share": None,  # no limit
    }


def _make_layer_config(class_name: str, **arguments: Any) -> dict[str, Any]:
    return {"class": f"spanzoo>{class_name}", "arguments": arguments}


def _describe_encoder(class_name: str, word_features: bool, **arguments: Any) -> dict[str, Any]:
    encoder = _make_layer_config(class_name, **arguments, flags=word_features, spatial_dropout=word_features)
    return _make_layer_config("WithMatches", reader=encoder) if word_features else encoder


def _describe_baseline_parts(
    hidden_size: int,
    dropout: float,
    bidirectional: bool,
    positions: int | None,
    word_features: bool,
    backwards: bool = False,
) -> dict[str, Any]:
    lstm_arguments = {"hidden_size": hidden_size, "bidirectional": bidirectional, "return_state": True}
    if positions:
        decoder = _make_layer_config("PositionDecoder", positions=positions)
    else:
        decoder = _make_layer_config("LinearDecoder", end_given_start=True)
    return {
        "encoder": _describe_encoder("VectorEncoder", word_features, dropout=dropout),
        "question_lstm": _make_layer_config("Recurrent", **lstm_arguments),
        "paragraph_lstm": _make_layer_config("Recurrent", **lstm_arguments, backwards=backwards and not bidirectional),
        "decoder": decoder,
    }


def _describe_attention_mix_parts(
    hidden_size: int, dropout: float, word_features: bool, match_lstm: bool | None = None
) -> dict[str, Any]:
    """Returns the descriptions of the encoder, mix and decoder layers of a `BaselinePlusPlus` or `Boundary` model.

    `match_lstm` is None for `BaselinePlusPlus`, which did not have that argument, and a bool for `Boundary`.
    """
    encoder = _describe_encoder(
        "RecurrentEncoder", word_features, hidden_size=hidden_size, bidirectional=not match_lstm, dropout=dropout
    )
    mix_class = "MatchLSTM" if match_lstm else "AttentionMix"
    decoder_class = "RecurrentDecoder" if match_lstm is None else "AnswerPointer"
    return {
        "encoder": encoder,
        "mix": _make_layer_config(mix_class, hidden_size=hidden_size),
        "decoder": _make_layer_config(decoder_class, hidden_size=hidden_size),
    }


def _describe_final_parts(hidden_size: int, dropout: float, **arguments: Any) -> dict[str, Any]:
    encoder_blocks = arguments["encoder_blocks"]
    if encoder_blocks:
        encoder = _make_layer_config(
            "BlockEncoder", hidden_size=hidden_size, blocks=encoder_blocks, question_blocks="attention", dropout=dropout
        )
        fusion = _make_layer_config("BlockFusion", blocks=arguments["fusion_blocks"], dropout=dropout)
    else:
        encoder = _describe_encoder(
            "RecurrentEncoder",
            word_features=False,
            hidden_size=hidden_size,
            bidirectional=arguments["bidirectional"],
            shared=arguments["shared_encoder"],
            dropout=dropout,
        )
        fusion = _make_layer_config("RecurrentFusion", hidden_size=hidden_size, dropout=dropout)
    coattention = _make_layer_config(
        "Coattention",
        sentinels=arguments["sentinels"],
        project_question=arguments["project_question"],
        scaled=bool(encoder_blocks),
    )
    decoders = {
        "answer_pointer": _make_layer_config("AnswerPointer", hidden_size=hidden_size),
        "linear": _make_layer_config("LinearDecoder", end_given_start=False),
        "highway_maxout": _make_layer_config(
            "DynamicDecoder",
            hidden_size=hidden_size,
            pool_size=arguments["pool_size"],
            steps=arguments["decoder_steps"],
            trained_start=arguments["trained_start"],
        ),
    }
    return {"encoder": encoder, "coattention": coattention, "fusion": fusion, "decoder": decoders[arguments["decoder"]]}
