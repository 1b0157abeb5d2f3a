"""Answers questions from an index: retrieves passages, reads them, and ranks the answers."""

import dataclasses
import functools
import re
from collections.abc import Callable, Sequence

import numpy as np

from spanzoo.data.text.heading_prefix import format_heading_prefix
from spanzoo.inference.answer_source import AnswerOptions
from spanzoo.inference.answers import Answer, SourcedAnswer, make_answers
from spanzoo.inference.calibration import score_predictions
from spanzoo.inference.input_validation import MAX_TOP_K
from spanzoo.inference.predictions import SpanPredictions
from spanzoo.inference.progress import open_progress_bar
from spanzoo.inference.reader import Reader
from spanzoo.retrieval.hit import Hit
from spanzoo.retrieval.ranking import compute_priors, load_ranking_config

_QUESTIONS_PER_BATCH = 64
# The number of spans to predict for each answer after the first. Extra spans are needed because different passages may
# yield the same answer.
_SPANS_PER_EXTRA_ANSWER = 4
_LEADING_ARTICLE = re.compile("^(an?|the) ", re.IGNORECASE)


def answer_with_retrieval(
    reader: Reader, retrieve: Callable[[str], list[Hit]], questions: Sequence[str], options: AnswerOptions
) -> list[list[Answer]]:
    """Returns the answers to each of `questions`, from the passages returned by `retrieve(question)`."""
    ranking = load_ranking_config()
    results: list[list[Answer]] = []
    with open_progress_bar(len(questions), options.progress) as advance:
        for start in range(0, len(questions), _QUESTIONS_PER_BATCH):
            batch = questions[start : start + _QUESTIONS_PER_BATCH]
            hits = [ranking.filter_hits(retrieve(question)) for question in batch]
            results += answer_from_hits(reader, batch, hits, options)
            advance(len(batch))
    return results


def answer_from_hits(
    reader: Reader, questions: Sequence[str], hits: list[list[Hit]], options: AnswerOptions
) -> list[list[Answer]]:
    """Returns the answers to each of `questions`. `hits` has one list per question, and every hit is read."""
    span_count = min(1 + _SPANS_PER_EXTRA_ANSWER * (options.top_k - 1), MAX_TOP_K)
    predictions = read_hits(reader, questions, hits, span_count, options.allow_no_answer)
    calibration = reader.decoding_config.calibration
    recalibrate = functools.partial(load_ranking_config().recalibrate_probabilities, hits=hits)
    scores, mask = score_predictions(predictions, calibration, options.allow_no_answer, options.min_score, recalibrate)
    answers = make_answers(_get_texts(hits), predictions, scores, mask)
    results: list[list[Answer]] = []
    for question_answers, question_hits in zip(answers, hits, strict=True):
        distinct_answers = _remove_duplicates(question_answers)[: options.top_k]
        results.append([_add_source(answer, question_hits[answer.document]) for answer in distinct_answers])
    return results


def read_hits(
    reader: Reader,
    questions: Sequence[str],
    hits: list[list[Hit]],
    span_count: int,
    verify_exits: bool = False,
) -> SpanPredictions:
    """Predicts `span_count` spans for each question from the question's list in `hits`.

    `verify_exits` is passed to `Reader.predict_spans`. The predicted offsets are relative to the passage's text,
    excluding any heading prefix.
    """
    priors = [compute_priors(question_hits) for question_hits in hits]
    if not reader.decoding_config.reads_heading_path:
        pairs = list(zip(questions, _get_texts(hits), strict=True))
        return reader.predict_spans(pairs, span_count, priors=priors, verify_exits=verify_exits)

    pairs, prefix_lengths = [], []
    for question, question_hits in zip(questions, hits, strict=True):
        prefixes = [format_heading_prefix(hit.passage.heading_path) for hit in question_hits]
        texts = [prefix + hit.passage.text for prefix, hit in zip(prefixes, question_hits, strict=True)]
        pairs.append((question, texts))
        prefix_lengths.append([len(prefix) for prefix in prefixes])
    predictions = reader.predict_spans(
        pairs, span_count, priors=priors, verify_exits=verify_exits, prefix_lengths=prefix_lengths
    )
    return _subtract_prefix_lengths(predictions, prefix_lengths)


def _subtract_prefix_lengths(predictions: SpanPredictions, prefix_lengths: list[list[int]]) -> SpanPredictions:
    """Subtracts the length of each heading prefix, so that the offsets are relative to the passage's text."""
    shifts = np.zeros_like(predictions.starts)
    for question_index, rank in np.argwhere(predictions.ends > predictions.starts).tolist():
        shifts[question_index, rank] = prefix_lengths[question_index][predictions.text_indices[question_index, rank]]
    return predictions._replace(
        starts=predictions.starts - shifts,
        ends=predictions.ends - shifts,
        sentence_starts=predictions.sentence_starts - shifts,
        sentence_ends=predictions.sentence_ends - shifts,
    )


def _get_texts(hits: list[list[Hit]]) -> list[list[str]]:
    return [[hit.passage.text for hit in question_hits] for question_hits in hits]


def _remove_duplicates(answers: list[Answer]) -> list[Answer]:
    answers_by_text: dict[str, Answer] = {}
    for answer in answers:
        answers_by_text.setdefault(_make_comparison_key(answer.text), answer)
    return list(answers_by_text.values())


def _make_comparison_key(text: str) -> str:
    """Returns the key for detecting duplicate answers: `text` with normalized whitespace and no leading article.

    The key is case-folded, unless `text` is an option such as "-V". Punctuation is kept, except for a final period.
    """
    text = _LEADING_ARTICLE.sub("", " ".join(text.split())).rstrip(".")
    return text if text.startswith("-") else text.casefold()


def _add_source(answer: Answer, hit: Hit) -> SourcedAnswer:
    passage = hit.passage
    return SourcedAnswer(
        **dataclasses.asdict(answer),
        source=hit.source,
        name=hit.name,
        page=passage.get_page(answer.start),
        heading=passage.heading_path[-1] if passage.heading_path else None,
        quote=passage.text[slice(*answer.sentence)],
        passage=passage.text,
        heading_path=passage.heading_path,
        url=hit.get_url(answer.start),
    )
