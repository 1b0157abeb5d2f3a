"""Tests the spelling correction of search queries."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spanzoo.retrieval.analysis import analyze_query
from tests.spanzoo.retrieval.helpers import build_collection

DOCUMENTS = {
    "a.txt": "The default server timeout is 30 seconds, and sqlite stores its settings in a flash drive.",
    "b.txt": "A server can strip the max_connections setting. The timeout of a wire is a minute.",
    "c.txt": "Each station has a server, and a timeout too.",
    "d.txt": "The station's server has no timeout at night.",
    "e.txt": "A stallion, a statin and a server timeout were seen.",
    "f.txt": "Penguins waddle.",
}


@pytest.fixture(scope="module")
def collection(tmp_path_factory):
    return build_collection(tmp_path_factory.mktemp("spelling"), DOCUMENTS)


def get_search_terms(collection, question):
    return collection.search(question)[0].query_terms


@pytest.mark.parametrize("typo", ["defualt", "defalt", "deffault", "defaukt", "defoult", "defaul"])
def test_typo_gives_the_results_of_the_correct_word(collection, typo):
    assert collection.search(f"What is the server's {typo}?") == collection.search("What is the server's default?")
    assert collection.search(typo) == collection.search("default")


def test_most_frequent_correction_is_selected(collection):
    assert "station" in get_search_terms(collection, "server timeout statoin")


@pytest.mark.parametrize(
    "word",
    [
        "Defualt",  # a capitalized word is treated as a name
        "rqlite",  # the first letter differs from "sqlite"
        "flask",  # "flash" is indexed, but the "k" and "h" keys are not adjacent
        "stripe",
        "max_conections",  # identifiers, options and paths are never corrected
        "server.defualt",
        "--defualt",
        "/defualt",
        "defualt2",
        "wirr",  # the word has fewer than five letters
        "pengiuns",  # "penguins" is in no passage that contains "server" and "timeout"
        "statin",  # the word occurs in the index
    ],
)
def test_word_is_not_corrected(collection, word):
    question = f"server timeout {word}"
    assert get_search_terms(collection, question) == set(analyze_query(question))


@given(st.lists(st.sampled_from(["default", "timeout", "stat", "ion", "oin", "s", "t", " ", "_", "-"]), max_size=8))
def test_correction_never_drops_an_indexed_term(collection, fragments):
    question = "".join(["server ", *fragments])
    indexed_terms = set(analyze_query(" ".join(DOCUMENTS.values())))
    original_terms, search_terms = set(analyze_query(question)), get_search_terms(collection, question)
    assert original_terms & indexed_terms <= search_terms <= original_terms | indexed_terms


def test_reader_receives_uncorrected_question(collection, reader):
    [answer] = reader.answer("defualt", collection)
    assert answer.text == reader.answer("defualt", DOCUMENTS["a.txt"])[0].text
    assert answer.score != reader.answer("default", collection)[0].score
