"""Combines BM25, reranker and reader scores. `python -m benchmarks.ranking` fits the settings."""

import dataclasses
import functools
import itertools
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from spanzoo.inference.calibration import Probabilities
from spanzoo.retrieval.hit import Hit
from spanzoo.storage.json_files import load_json

RANKING_CONFIG_PATH = Path(__file__).with_name("ranking.json")


@dataclasses.dataclass(frozen=True)
class RankingConfig:
    """The settings for scoring hits, and for calibrating the scores of their answers.

    Attributes:
        bm25_weight, reranker_weight: The weights of a passage's BM25 score and reranker logit in `Hit.score`.
        min_top_score: If the top BM25 score is below this value, all BM25 scores are scaled up so that the top score
            equals `min_top_score`.
        reranked_count: The number of BM25's best passages that the reranker reads.
        max_score_gap: The reader skips a hit whose score is more than this value below the top score.
        calibration, reranked_calibration: The weights of two logistic regressions on `compute_ranking_features`, for
            searches without and with reranking. They correct the reader's probabilities, because retrieved passages are
            more misleading than the reader's calibration texts.
    """

    bm25_weight: float
    reranker_weight: float
    min_top_score: float
    reranked_count: int
    max_score_gap: float
    calibration: list[list[float]]
    reranked_calibration: list[list[float]]

    def score_hits(self, hits: Sequence[Hit], top_score: float) -> list[Hit]:
        """Returns `hits` with weighted BM25 scores. `top_score` is the query's highest BM25 score in the index."""
        # BM25 scores are low in a small index. Without scaling, they would barely distinguish adjacent table rows.
        weight = self.bm25_weight * max(1.0, self.min_top_score / top_score)
        return [dataclasses.replace(hit, score=weight * hit.score) for hit in hits]

    def rerank_hits(self, hits: Sequence[Hit], logits: Sequence[float]) -> list[Hit]:
        """Adds the weighted reranker `logits` to the result of `score_hits`, and sorts the hits by descending score.

        `logits` belong to the first hits. Each remaining hit gets the lowest of `logits`, so that it stays below them.
        """
        padded_logits = [*logits, *[min(logits)] * (len(hits) - len(logits))]
        reranked_hits = [
            dataclasses.replace(hit, score=hit.score + self.reranker_weight * logit, reranker_logit=logit)
            for hit, logit in zip(hits, padded_logits, strict=True)
        ]
        return sorted(reranked_hits, key=lambda hit: -hit.score)

    def filter_hits(self, hits: Sequence[Hit]) -> list[Hit]:
        """Returns the hits whose scores are within `max_score_gap` of the top score.

        The result is a prefix of `hits`, so each hit keeps its index.
        """
        return list(itertools.takewhile(lambda hit: hit.score >= hits[0].score - self.max_score_gap, hits))

    def recalibrate_probabilities(self, probabilities: Probabilities, hits: Sequence[Sequence[Hit]]) -> Probabilities:
        """Recalibrates the reader's `probabilities`. `hits` has one list per question."""
        is_reranked = any(hit.reranker_logit is not None for hit in itertools.chain.from_iterable(hits))
        calibration = self.reranked_calibration if is_reranked else self.calibration
        features = compute_ranking_features(probabilities, hits)
        return Probabilities(*(1 / (1 + np.exp(-features @ np.array(weights))) for weights in calibration))


def compute_priors(hits: Sequence[Hit]) -> list[float]:
    """Returns the prior of each hit: a value that is added to the log-scores of the hit's spans."""
    return [hit.score - hits[0].score for hit in hits]


def compute_ranking_features(probabilities: Probabilities, hits: Sequence[Sequence[Hit]]) -> np.ndarray:
    """Returns the input features of the calibration regressions, with the shape (questions, top_k, 4).

    The features are a constant 1, the log-odds of `probabilities.correct`, the log-odds of `probabilities.no_answer`,
    and the highest reranker logit of the question's `hits`. The last feature is zero without reranking.
    """
    correct, no_answer = (np.clip(values, 1e-9, 1 - 1e-6) for values in probabilities)
    top_logits = [max((hit.reranker_logit or 0.0 for hit in question_hits), default=0.0) for question_hits in hits]
    features = [
        np.ones_like(correct),
        np.log(correct / (1 - correct)),
        np.log(no_answer / (1 - no_answer)),
        np.array(top_logits)[:, None],
    ]
    return np.stack(np.broadcast_arrays(*features), axis=-1)


@functools.cache
def load_ranking_config() -> RankingConfig:
    return RankingConfig(**load_json(RANKING_CONFIG_PATH))
