"""The systems that are compared: spanzoo, and a typical Haystack-style retriever, ranker and reader pipeline."""

import math
import statistics
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

import spanzoo
from benchmarks.baselines import BaselineRanker, BaselineReader
from benchmarks.common import get_peak_memory_megabytes
from benchmarks.manuals.metrics import RECALL_HIT_COUNT, Response
from benchmarks.manuals.questions import Question
from spanzoo.retrieval.collection import SearchResults

PEER_READER = "roberta-base-squad2"
PEER_RANKER = "ms-marco-MiniLM-L6-v2"
_PEER_CANDIDATE_COUNT = 20

System = Callable[[str, spanzoo.Collection], Response]
Collections = dict[str, spanzoo.Collection]


class Measurement(NamedTuple):
    responses: list[Response]
    median_milliseconds: float
    peak_megabytes: int


def measure_system(
    load_system: Callable[[], System], questions: Sequence[Question], collections: Collections
) -> Measurement:
    """Answers `questions` sequentially, and returns the responses, the median latency and the peak memory.

    Call this function in a new process, so that the peak memory covers only one system.
    """
    answer_question = load_system()
    responses, durations = [], []
    for question in questions:
        collection = collections[question.corpus]
        start_time = time.perf_counter()
        response = answer_question(question.question, collection)
        durations.append(time.perf_counter() - start_time)
        responses.append(response)
    return Measurement(responses, 1000 * statistics.median(durations), get_peak_memory_megabytes())


def load_spanzoo(model: str) -> System:
    """Returns a system that answers with the spanzoo model `model`."""
    spanzoo.runtime.tune_threads_for_answering()
    reader = spanzoo.Reader.load(model)

    def answer_question(question: str, collection: spanzoo.Collection) -> Response:
        hits = collection.search(question)
        answers = reader.answer(question, SearchResults(hits))
        return Response(answers[0].text, answers[0].score, hits) if answers else Response("", 0.0, hits)

    return answer_question


def load_peer() -> System:
    """Returns a system that reranks BM25's top 20 passages with a cross-encoder, and runs a reader on the top five.

    The answer is the span with the highest sum of start and end logits. The answer's score is
    `sigmoid(span.score - span.no_answer_score)`.
    """
    ranker, reader = BaselineRanker(PEER_RANKER), BaselineReader(PEER_READER, parallel_batches=True)

    def answer_question(question: str, collection: spanzoo.Collection) -> Response:
        candidates = collection.search(question, _PEER_CANDIDATE_COUNT)
        if not candidates:
            return Response("", 0.0, [])
        texts = ["\n".join([*hit.passage.heading_path, hit.passage.text]) for hit in candidates]
        ranking = (-ranker.predict_scores(question, texts)).argsort(kind="stable")
        hits = [candidates[index] for index in ranking[:RECALL_HIT_COUNT]]
        span = max(reader.predict_spans([(question, hit.passage.text) for hit in hits]))
        return Response(span.text, 1 / (1 + math.exp(span.no_answer_score - span.score)), hits)

    return answer_question
