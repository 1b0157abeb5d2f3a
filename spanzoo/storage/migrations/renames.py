"""The stored names that format version 3 changed. Each dict maps an old name to its current name."""

from collections.abc import Mapping
from typing import Any

CONFIG_KEYS = {"reading": "decoding"}
DECODING_KEYS = {"not_here": "supports_no_answer", "clean_edges": "constrain_boundaries"}
VECTORS_KEYS = {"pieces": "subwords"}
CASCADE_STAGES = {"finder": "first_stage", "rereader": "second_stage"}

CLASSES = {"spanzoo>PiecePool": "spanzoo>SubwordPool"}

# Constructor arguments, by class.
ARGUMENTS = {
    "spanzoo>Cascade": {
        **CASCADE_STAGES,
        "pieces": "max_sequence_length",
        "finder_weight": "first_stage_weight",
        "rereader_weight": "second_stage_weight",
        "unread": "fill_logit",
        "rereads": "max_second_stage_windows",
        "rival": "min_probability_ratio",
    },
    "spanzoo>ConvolutionBlock": {"window": "kernel_size"},
    "spanzoo>WithMatches": {"reader": "base_encoder"},
}

# Components of a weight's path, such as "encoder/block0/widen/kernel".
LAYERS = {
    **CASCADE_STAGES,
    "reader": "base_encoder",
    # TransformerEncoder and TransformerBlock
    "roles": "role_embeddings",
    "positions": "position_embeddings",
    "projections": "query_key_value",
    "attended": "attention_output",
    "first_norm": "attention_norm",
    "widen": "intermediate_dense",
    "narrow": "output_dense",
    "second_norm": "output_norm",
    # AttentionBlock, ConvolutionBlock and BlockEncoder
    "result": "output_dense",
    "from_hints": "from_question_features",
    # Recurrent and RecurrentDecoder
    "both": "bidirectional",
    "reread": "end_rnn",
    # HighwayMaxout
    "first_of_word": "maxout1_from_word",
    "first_of_summary": "maxout1_from_summary",
    "second": "maxout2",
    "third": "maxout3",
}

RUN_KEYS = {"identity": "fingerprint"}
VALIDATION_KEYS = {"whole": "is_full_validation"}
TRAINING_CONFIG_KEYS = {
    "epochs_on_many": "large_dataset_epochs",
    "unanswerable_windows": "max_unanswerable_windows",
    "excerpt": "excerpt_length",
    "adam_share": "adam_lr_ratio",
    "validation_share": "validation_budget_ratio",
    "validations": "max_validations",
}

# A schedule's old name, and the `TrainingConfig` fields that describe the same schedule.
SCHEDULES: dict[str, dict[str, Any]] = {
    "trapezoid": {"schedule": "warmup_stable_decay"},
    "tenfold_per_epoch": {"schedule": "exponential_per_epoch", "decay_rate": 0.1},
    "hundredfold_per_run": {"schedule": "exponential_per_run", "decay_rate": 0.01},
}


def rename_keys(values: Mapping[str, Any], renames: Mapping[str, str]) -> dict[str, Any]:
    return {renames.get(key, key): value for key, value in values.items()}
