"""Converts the reranker's network to ONNX, and writes the graph into the package.

python -m benchmarks.reranker_graph
"""

from pathlib import Path

import spanzoo
from spanzoo.data.files.hub import fetch_hub_file
from spanzoo.retrieval.reranker import GRAPH_DIRECTORY, REPOSITORY, REVISION
from spanzoo.storage.onnx_graphs import WHOLE_MODEL, save_graphs

_FILE_NAMES = "config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"


def fetch_checkpoint() -> Path:
    """Downloads the reranker's checkpoint, and returns its directory."""
    paths = [Path(fetch_hub_file(REPOSITORY, REVISION, name, sha256=None)) for name in _FILE_NAMES]
    return paths[0].parent


def main() -> None:
    spanzoo.runtime.start_tensorflow()
    from spanzoo.huggingface.loading import load_ranker
    from spanzoo.inference.conversion.converter import convert_ranker

    ranker, vectors = load_ranker(fetch_checkpoint())
    save_graphs(GRAPH_DIRECTORY, {WHOLE_MODEL: convert_ranker(ranker, vectors.size)})


if __name__ == "__main__":
    main()
