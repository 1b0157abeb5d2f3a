"""Tests the cross-encoder, and how a search combines its logits with BM25 scores."""

import threading

import keras
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer

from benchmarks.reranker_graph import fetch_checkpoint
from spanzoo import Collection, InputError
from spanzoo.cli import main
from spanzoo.data.text.subwords import Role
from spanzoo.documents.passage import Passage
from spanzoo.huggingface.loading import load_ranker
from spanzoo.inference.cancellation import CancelledError, cancel_when
from spanzoo.retrieval import reranker
from spanzoo.retrieval.hit import Hit
from spanzoo.retrieval.ranking import compute_priors, load_ranking_config
from tests.spanzoo.retrieval.helpers import build_collection, retrieve_texts

QUESTION = "How much does a ferry ticket cost?"
ANSWER_TEXT = "A single ticket for the ferry is 4 euros, and children under six travel for free on every crossing."
KEYWORD_TEXT = "The ferry ticket office was painted blue. The painter never said how much the paint did cost."


@pytest.fixture
def collection(tmp_path):
    return build_collection(tmp_path, {"a.txt": KEYWORD_TEXT, "b.txt": ANSWER_TEXT})


@pytest.fixture
def unreachable_hub(monkeypatch):
    def raise_download_error(*_):
        raise InputError("Could not download.")

    monkeypatch.setattr(reranker, "fetch_hub_file", raise_download_error)
    reranker._load_reranker.cache_clear()
    yield
    reranker._load_reranker.cache_clear()


def make_hits(scores):
    return [Hit(score, "/a.txt", "a.txt", Passage("Text."), position) for position, score in enumerate(scores)]


def test_shipped_graph_matches_keras_network():
    directory = fetch_checkpoint()
    ranker, vectors = load_ranker(directory)
    tokenizer = Tokenizer.from_file(str(directory / "tokenizer.json"))
    texts = [ANSWER_TEXT, KEYWORD_TEXT, "Bees make honey."]
    expected_logits = []
    for text in texts:
        encoding = tokenizer.encode(QUESTION, text)
        roles = [Role.PARAGRAPH if segment else Role.QUESTION for segment in encoding.type_ids]
        inputs = {"pieces": vectors.table[encoding.ids][None], "piece_roles": np.array([roles], np.int32)}
        expected_logits.append(keras.ops.convert_to_numpy(ranker(inputs)).item())
    logits = reranker.get_reranker().predict_logits(QUESTION, list(map(Passage, texts)))
    assert logits == pytest.approx(expected_logits, abs=0.5)  # the graph has int8 weights


def test_reranking_prefers_answer_to_keyword_matches(collection):
    assert retrieve_texts(Collection(collection.directory, rerank=False), QUESTION) == [KEYWORD_TEXT, ANSWER_TEXT]
    assert retrieve_texts(collection, QUESTION) == [ANSWER_TEXT, KEYWORD_TEXT]
    assert retrieve_texts(collection, QUESTION, count=1) == [ANSWER_TEXT]


def test_norerank_flag_keeps_bm25_order(collection, capsys):
    arguments = ["search", f"--index={collection.directory}", f"--question={QUESTION}", "--top_k=1"]
    main(arguments)
    assert "b.txt" in capsys.readouterr().out
    main([*arguments, "--norerank"])
    assert "a.txt" in capsys.readouterr().out


@pytest.mark.usefixtures("unreachable_hub")
def test_failed_download_warns_once_and_keeps_bm25_order(collection, reader, caplog):
    assert retrieve_texts(collection, QUESTION) == [KEYWORD_TEXT, ANSWER_TEXT]
    assert reader.answer(QUESTION, collection) == reader.answer(QUESTION, Collection(collection.directory, False))
    assert caplog.text.count("the reranker is unavailable") == 1


def test_logit_depends_on_heading_path_but_not_on_other_passages():
    model = reranker.get_reranker()
    fare, other_fare = Passage("It is 4 euros.", ("Ferry tickets",)), Passage("It is 4 euros.", ("Parking",))
    logit, other_logit = model.predict_logits(QUESTION, [fare, other_fare])
    assert logit > other_logit
    assert model.predict_logits(QUESTION, [fare]) == [logit]


def test_answer_at_end_of_long_passage_is_read():
    filler = "The village hall hosts a market on the first weekend of each month. " * 20
    passages = [Passage(filler + ANSWER_TEXT), Passage(filler)]
    logit, filler_logit = reranker.get_reranker().predict_logits(QUESTION, passages)
    assert logit > filler_logit + 5
    assert reranker.select_excerpt(QUESTION, f"{ANSWER_TEXT} {filler}").startswith(ANSWER_TEXT)


def test_long_text_and_lone_surrogates_are_accepted():
    [logit] = reranker.get_reranker().predict_logits("ferry \udc80 " * 400, [Passage("ticket \ud800 " * 2000)])
    assert np.isfinite(logit)


def test_search_is_cancelled_during_reranking(collection):
    event = threading.Event()
    event.set()
    with cancel_when(event), pytest.raises(CancelledError):
        collection.search(QUESTION)


@given(st.lists(st.floats(0.1, 50), min_size=1, max_size=8), st.lists(st.floats(-12, 12), min_size=1, max_size=8))
def test_hits_without_logits_stay_below_reranked_hits(scores, logits):
    logits = logits[: len(scores)]
    hits = load_ranking_config().rerank_hits(make_hits(sorted(scores, reverse=True)), logits)
    assert [hit.position for hit in hits[len(logits) :]] == list(range(len(logits), len(scores)))
    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)


def test_top_hit_has_zero_prior_even_with_zero_score():
    assert compute_priors(make_hits([0.0, -2.0])) == [0.0, -2.0]
