"""Saves and loads the ONNX graphs of a model directory.

A graph file contains no weights. The weights are read from the directory's weights file when the graph is loaded.
"""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from spanzoo.data.files.writing import write_atomically
from spanzoo.storage.json_files import load_json, save_json
from spanzoo.storage.locations import GRAPH_MANIFEST
from spanzoo.storage.model_config import ModelConfig
from spanzoo.storage.versions import wrap_storage_errors

WHOLE_MODEL = "model"  # The graph's name if the model is not a cascade, and so has a single graph.
CASCADE_STAGES = ("first_stage", "second_stage")


@dataclass(frozen=True)
class OnnxGraph:
    """A serialized ONNX graph, with its metadata from the manifest.

    Attributes:
        content: The serialized graph.
        network: The `Blueprint` that the graph was converted from, as JSON.
        float_weights: The names of the weights that the graph reads in float32.
        quantized_weights: The names of the weights that the graph reads in int8.
    """

    content: bytes
    network: dict[str, Any]
    float_weights: list[str]
    quantized_weights: list[str]


def save_graphs(directory: Path, graphs: Mapping[str, OnnxGraph], is_export: bool = False) -> None:
    """Writes each graph as `<name>.onnx`, and then writes the manifest.

    `is_export` marks `directory` as an ONNX export, which a later export may overwrite.
    """
    entries = {}
    for name, graph in graphs.items():
        with write_atomically(directory / f"{name}.onnx") as file:
            file.write(graph.content)
        entries[name] = {
            "crc32": zlib.crc32(graph.content),
            "network": graph.network,
            "float_weights": graph.float_weights,
            "quantized_weights": graph.quantized_weights,
        }
    save_json(directory / GRAPH_MANIFEST, {"is_export": is_export, "graphs": entries})


def has_graphs(directory: Path, config: ModelConfig) -> bool:
    directories = [directory.parent / name for name in config.parts.values()] or [directory]
    return all((path / GRAPH_MANIFEST).is_file() for path in directories)


def is_export(directory: Path) -> bool:
    try:
        return load_json(directory / GRAPH_MANIFEST)["is_export"] is True
    except (OSError, ValueError, KeyError, TypeError):
        return False


def load_graphs(directory: Path, config: ModelConfig) -> dict[str, OnnxGraph]:
    """Returns the graphs by name: either `WHOLE_MODEL`, or the two `CASCADE_STAGES`."""
    with wrap_storage_errors(directory):
        if config.parts:
            graphs = {stage: read_graphs(directory.parent / name)[WHOLE_MODEL] for stage, name in config.parts.items()}
        else:
            graphs = read_graphs(directory)
        for name, graph in graphs.items():
            network = config.network if name == WHOLE_MODEL else config.network["arguments"][name]
            if graph.network != network:
                raise ValueError(f"the network in its config is not the one that {GRAPH_MANIFEST} describes")
        return graphs


def read_graphs(directory: Path) -> dict[str, OnnxGraph]:
    """Returns the graphs in `directory` by name, without comparing them with a model's config."""
    entries = load_json(directory / GRAPH_MANIFEST)["graphs"]
    graphs = {}
    for name in [WHOLE_MODEL] if WHOLE_MODEL in entries else CASCADE_STAGES:
        entry, content = entries[name], (directory / f"{name}.onnx").read_bytes()
        if zlib.crc32(content) != entry["crc32"]:
            raise ValueError(f"{name}.onnx has the wrong checksum")
        graphs[name] = OnnxGraph(content, entry["network"], entry["float_weights"], entry["quantized_weights"])
    return graphs
