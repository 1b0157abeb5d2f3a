"""The reranker: a cross-encoder that reads a question and a passage together, and scores the passage's relevance.

The weights are downloaded from the Hugging Face hub. The package contains only the ONNX graph, which
`python -m benchmarks.reranker_graph` writes, so reranking needs no TensorFlow.
"""

import bisect
import functools
import itertools
import logging
import re
import threading
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import safetensors.numpy
from tokenizers import Tokenizer

from spanzoo.data.errors import InputError
from spanzoo.data.files.hub import fetch_hub_file
from spanzoo.data.text.heading_prefix import format_heading_prefix
from spanzoo.data.text.subwords import Role
from spanzoo.data.text.surrogates import replace_surrogates
from spanzoo.documents.passage import Passage
from spanzoo.huggingface.architectures import ARCHITECTURES, TOKEN_EMBEDDINGS
from spanzoo.inference.backends.onnx_backend import MAX_DEFAULT_THREADS, make_initializers
from spanzoo.inference.cancellation import map_in_threads, raise_if_cancelled
from spanzoo.onnx_runtime import create_session
from spanzoo.retrieval.analysis import analyze_query, analyze_text
from spanzoo.runtime import get_thread_count
from spanzoo.storage.onnx_graphs import WHOLE_MODEL, read_graphs

logger = logging.getLogger(__name__)

REPOSITORY = "cross-encoder/ms-marco-MiniLM-L6-v2"
REVISION = "233902d25c440f23af6f7d6e94d2946bac0bee0a"
GRAPH_DIRECTORY = Path(__file__).with_name("reranker_graph")

_CHECKSUMS = {
    "model.safetensors": "821d1aa69520101d6e0737f78a042ae25b19e5cb9160701909d10434f4aeb0ae",
    "tokenizer.json": "d241a60d5e8f04cc1b2b3e9ef7a4921b27bf526d9f6050ab90f9267a1f9e5c66",
}
_ARCHITECTURE = ARCHITECTURES["bert"]
_MAX_SEQUENCE_LENGTH = 160  # in subword tokens, including the question and the heading prefix
_EXCERPT_CHARACTERS = 550  # the approximate length of text that fits in a sequence
_SENTENCE_START = re.compile(r"(?<=[.!?]\s)|(?<=\n)")
_load_lock = threading.Lock()


class Reranker:
    """Runs the cross-encoder in ONNX Runtime, with int8 weights. The constructor downloads any missing file."""

    def __init__(self) -> None:
        paths = {name: fetch_hub_file(REPOSITORY, REVISION, name, sha256) for name, sha256 in _CHECKSUMS.items()}
        self._tokenizer = Tokenizer.from_file(paths["tokenizer.json"])
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_MAX_SEQUENCE_LENGTH)
        tensors = {
            name.removeprefix(_ARCHITECTURE.weight_prefix): array
            for name, array in safetensors.numpy.load_file(paths["model.safetensors"]).items()
        }
        self._table = tensors[TOKEN_EMBEDDINGS]
        graph = read_graphs(GRAPH_DIRECTORY)[WHOLE_MODEL]
        initializers = make_initializers(graph, lambda name: _ARCHITECTURE.join_tensors(name, tensors))
        self._session = create_session(graph.content, initializers)

    def predict_logits(self, question: str, passages: Sequence[Passage]) -> list[float]:
        """Returns the relevance logit of each passage. A logit doesn't depend on the other passages."""
        thread_count = get_thread_count(default_limit=MAX_DEFAULT_THREADS)
        return map_in_threads(functools.partial(self._predict_logit, question), passages, thread_count)

    def _predict_logit(self, question: str, passage: Passage) -> float:
        raise_if_cancelled()
        text = format_heading_prefix(passage.heading_path) + select_excerpt(question, passage.text)
        encoding = self._tokenizer.encode(replace_surrogates(question), replace_surrogates(text))
        # The encoder uses a token's role only to select the segment embedding.
        roles = np.where(encoding.type_ids, Role.PARAGRAPH, Role.QUESTION).astype(np.int32)
        [logits] = self._session.run(None, {"pieces": self._table[encoding.ids][None], "piece_roles": roles[None]})
        return logits.item()


def select_excerpt(question: str, text: str) -> str:
    """Returns the suffix of `text` whose first `_EXCERPT_CHARACTERS` characters have the most terms of `question`.

    The suffix starts at a sentence or a line, and the earliest start wins a tie. Without this selection, truncation
    would hide an answer at the end of a long passage.
    """
    if len(text) <= _EXCERPT_CHARACTERS:
        return text
    query_terms = set(analyze_query(question))
    sentences = _SENTENCE_START.split(text)
    sentence_terms = [query_terms.intersection(analyze_text(sentence).split()) for sentence in sentences]
    offsets = [0, *itertools.accumulate(map(len, sentences))]

    def count_terms(first: int) -> int:
        stop = bisect.bisect_right(offsets, offsets[first] + _EXCERPT_CHARACTERS) - 1
        return len(set().union(*sentence_terms[first : max(stop, first + 1)]))

    return text[offsets[max(range(len(sentences)), key=count_terms)] :]


def get_reranker() -> Reranker | None:
    """Returns the process's reranker, and loads it on first use. If it can't be downloaded, warns and returns None."""
    with _load_lock:
        return _load_reranker()


@functools.cache
def _load_reranker() -> Reranker | None:
    try:
        return Reranker()
    except (InputError, OSError) as error:
        logger.warning(
            "Passages are ranked by BM25 alone, which is less accurate, because the reranker is unavailable. %s To "
            "skip the reranker, pass --norerank, or rerank=False to Collection.",
            error,
        )
        return None
