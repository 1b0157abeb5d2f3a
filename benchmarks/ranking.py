"""Fits the calibration of answers from an index, and rewrites spanzoo/retrieval/ranking.json.

python -m benchmarks.ranking --manuals=DIRECTORY

The data is the questions of benchmarks/manuals, and validation questions on an index of SQuAD's articles.
"""

import dataclasses
import random
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

import spanzoo
from benchmarks.collection import write_articles
from benchmarks.common import make_parser, print_row
from benchmarks.manuals.indexes import add_manual_arguments, index_manuals
from benchmarks.manuals.metrics import is_correct_answer
from benchmarks.manuals.questions import load_questions
from spanzoo.data.split import split_examples
from spanzoo.inference.calibration import compute_probabilities
from spanzoo.retrieval.pipeline import read_hits
from spanzoo.retrieval.ranking import RANKING_CONFIG_PATH, compute_ranking_features, load_ranking_config
from spanzoo.storage.json_files import save_json
from spanzoo.storage.locations import DEFAULT_MODEL
from spanzoo.training.validation.calibration import fit_logistic_regression

_EXCLUDED_ARTICLE_STRIDE = 10  # every tenth validation article is not indexed, so that some questions have no answer


class Query(NamedTuple):
    question: str
    references: Sequence[str]
    is_answerable: bool  # whether the index has the document with the answer
    source: str
    index_directory: Path


def make_manual_queries(index_directories: dict[str, Path]) -> list[Query]:
    return [
        Query(
            question.question, question.answers, bool(question.answers), "manuals", index_directories[question.corpus]
        )
        for question in load_questions()
    ]


def make_squad_queries(directory: Path, question_count: int) -> list[Query]:
    """Indexes SQuAD's articles in `directory`, and returns a sample of the validation questions."""
    _, validation = split_examples(spanzoo.load_examples("squad"))
    examples = random.Random(0).sample(validation, question_count)
    excluded_titles = sorted({example.title for example in examples})[::_EXCLUDED_ARTICLE_STRIDE]
    index_directory = directory / "squad.index"
    spanzoo.Collection(index_directory).add(write_articles(directory / "articles", excluded_titles=excluded_titles))
    return [
        Query(
            example.question, [example.answers[0].text], example.title not in excluded_titles, "SQuAD", index_directory
        )
        for example in examples
    ]


def fit_calibration(reader: spanzoo.Reader, queries: Sequence[Query], rerank: bool) -> list[list[float]]:
    """Answers `queries`, prints the accuracy on each source, and returns the weights of the two regressions."""
    config = load_ranking_config()
    collections = {query.index_directory: spanzoo.Collection(query.index_directory, rerank) for query in queries}
    matched_queries, hits = [], []
    for query in tqdm(queries, desc="Searching", disable=None):
        if query_hits := collections[query.index_directory].search(query.question):
            matched_queries.append(query)
            hits.append(config.filter_hits(query_hits))

    predictions = read_hits(reader, [query.question for query in matched_queries], hits, span_count=1)
    is_correct = np.zeros(len(matched_queries), bool)
    for index, query in enumerate(matched_queries):
        text = hits[index][predictions.text_indices[index, 0]].text
        answer = text[predictions.starts[index, 0] : predictions.ends[index, 0]]
        is_correct[index] = is_correct_answer(answer, query.references)
    is_answerable = np.array([query.is_answerable for query in matched_queries])
    sources = np.array([query.source for query in matched_queries])
    for source in np.unique(sources):
        print_row(f"Correct on {source}, {rerank=}", f"{is_correct[is_answerable & (sources == source)].mean():.1%}")

    probabilities = compute_probabilities(predictions, reader.decoding_config.calibration)
    features = compute_ranking_features(probabilities, hits)[:, 0]
    # Each `prior` is the identity calibration: its coefficients leave the reader's probability unchanged.
    coefficients = [
        fit_logistic_regression(features, is_correct, prior=np.array([0.0, 1.0, 0.0, 0.0])),
        fit_logistic_regression(features, ~is_answerable & ~is_correct, prior=np.array([0.0, 0.0, 1.0, 0.0])),
    ]
    return np.round(coefficients, 4).tolist()


def main() -> None:
    parser = make_parser(__doc__)
    add_manual_arguments(parser)
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--questions", type=int, default=300, help="the number of SQuAD questions")
    options = parser.parse_args()
    reader = spanzoo.Reader.load(options.model)
    with tempfile.TemporaryDirectory() as directory:
        queries = make_manual_queries(index_manuals(options.manuals, options.indexes))
        queries += make_squad_queries(Path(directory), options.questions)
        config = dataclasses.replace(
            load_ranking_config(),
            calibration=fit_calibration(reader, queries, rerank=False),
            reranked_calibration=fit_calibration(reader, queries, rerank=True),
        )
    save_json(RANKING_CONFIG_PATH, dataclasses.asdict(config))


if __name__ == "__main__":
    main()
