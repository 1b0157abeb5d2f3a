"""The config keys and weight names of each architecture in transformers, for both loading and exporting."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

TOKEN_EMBEDDINGS = "embeddings.word_embeddings.weight"
SPAN_HEAD = "qa_outputs"


@dataclass(frozen=True)
class Architecture:
    """The mapping between one transformers architecture and the Keras layers.

    Attributes:
        class_prefix: The prefix of the architecture's class names in transformers, such as "Bert".
        weight_prefix: The prefix of the encoder's weight names, such as "bert.".
        config_keys: Maps a `CheckpointEncoder` argument to its key in config.json, if config.json stores the argument.
        activation_key: The key in config.json for the blocks' activation.
        block_prefix: The prefix of a block's module names, before the block's index.
        block_modules: Maps each sublayer of a `TransformerBlock` to its modules in transformers. If there are several
            modules, the sublayer concatenates their outputs.
        ranking_modules: The names of the two dense modules in the ranking head.
        ranking_activation: The activation between the two ranking modules.
        offsets_positions: Whether position ids start at `pad_token_id + 1`, as in RoBERTa, instead of at 0.
    """

    class_prefix: str
    weight_prefix: str
    config_keys: Mapping[str, str]
    activation_key: str
    block_prefix: str
    block_modules: Mapping[str, tuple[str, ...]]
    ranking_modules: tuple[str, str]
    ranking_activation: str = "tanh"
    offsets_positions: bool = False

    def get_tensor_names(self, weight_name: str) -> list[str]:
        """Returns the names of the checkpoint tensors that make up the Keras weight `weight_name`.

        The returned names don't include `weight_prefix`.
        """
        *layer_path, variable_name = weight_name.split("/")
        if variable_name in _EMBEDDING_TENSORS:
            return [_EMBEDDING_TENSORS[variable_name]]
        match layer_path:
            case ["encoder", block, sublayer]:
                block_prefix = f"{self.block_prefix}.{block.removeprefix('block')}"
                modules = [f"{block_prefix}.{module}" for module in self.block_modules[sublayer]]
            case ["ranking_head", sublayer]:
                modules = [self.ranking_modules[0] if sublayer == "pooler" else self.ranking_modules[1]]
            case _:
                modules = [_OTHER_MODULES[layer_path[-1]]]
        suffix = "weight" if variable_name in ("kernel", "gamma") else "bias"
        return [f"{module}.{suffix}" for module in modules]

    def join_tensors(self, weight_name: str, tensors: Mapping[str, np.ndarray]) -> np.ndarray:
        """Returns the value of the Keras weight `weight_name`, assembled from a checkpoint's `tensors`."""
        array = np.concatenate([tensors[name] for name in self.get_tensor_names(weight_name)])
        return array.T if weight_name.endswith("/kernel") else array

    def split_weight(self, weight_name: str, array: np.ndarray) -> dict[str, np.ndarray]:
        """Splits the Keras weight `array` into checkpoint tensors, keyed by name. The inverse of `join_tensors`."""
        names = self.get_tensor_names(weight_name)
        chunks = np.split(array.T if weight_name.endswith("/kernel") else array, len(names))
        return dict(zip(names, map(np.ascontiguousarray, chunks), strict=True))


_EMBEDDING_TENSORS = {
    "position_embeddings": "embeddings.position_embeddings.weight",
    "segment_embeddings": "embeddings.token_type_embeddings.weight",
}
_OTHER_MODULES = {"norm": "embeddings.LayerNorm", "projection": "embeddings_project", "span_head": SPAN_HEAD}

_BERT = Architecture(
    class_prefix="Bert",
    weight_prefix="bert.",
    config_keys={
        "hidden_size": "hidden_size",
        "depth": "num_hidden_layers",
        "head_count": "num_attention_heads",
        "intermediate_size": "intermediate_size",
        "position_count": "max_position_embeddings",
        "segment_count": "type_vocab_size",
        "epsilon": "layer_norm_eps",
    },
    activation_key="hidden_act",
    block_prefix="encoder.layer",
    block_modules={
        "query_key_value": ("attention.self.query", "attention.self.key", "attention.self.value"),
        "attention_output": ("attention.output.dense",),
        "attention_norm": ("attention.output.LayerNorm",),
        "intermediate_dense": ("intermediate.dense",),
        "output_dense": ("output.dense",),
        "output_norm": ("output.LayerNorm",),
    },
    ranking_modules=("pooler.dense", "classifier"),
)
_DISTILBERT = Architecture(
    class_prefix="DistilBert",
    weight_prefix="distilbert.",
    config_keys={
        "hidden_size": "dim",
        "depth": "n_layers",
        "head_count": "n_heads",
        "intermediate_size": "hidden_dim",
        "position_count": "max_position_embeddings",
    },
    activation_key="activation",
    block_prefix="transformer.layer",
    block_modules={
        "query_key_value": ("attention.q_lin", "attention.k_lin", "attention.v_lin"),
        "attention_output": ("attention.out_lin",),
        "attention_norm": ("sa_layer_norm",),
        "intermediate_dense": ("ffn.lin1",),
        "output_dense": ("ffn.lin2",),
        "output_norm": ("output_layer_norm",),
    },
    ranking_modules=("pre_classifier", "classifier"),
    ranking_activation="relu",
)
_ROBERTA = dataclasses.replace(
    _BERT,
    class_prefix="Roberta",
    weight_prefix="roberta.",
    ranking_modules=("classifier.dense", "classifier.out_proj"),
    offsets_positions=True,
)

ARCHITECTURES = {  # Keyed by the `model_type` in config.json.
    "bert": _BERT,
    "distilbert": _DISTILBERT,
    "electra": dataclasses.replace(
        _BERT,
        class_prefix="Electra",
        weight_prefix="electra.",
        ranking_modules=_ROBERTA.ranking_modules,
        ranking_activation="gelu",
    ),
    "roberta": _ROBERTA,
    "xlm-roberta": dataclasses.replace(_ROBERTA, class_prefix="XLMRoberta"),
}
