import pytest
from hypothesis import given
from hypothesis import strategies as st

from spanzoo.documents.passage import Passage
from spanzoo.retrieval.hit import Hit
from spanzoo.retrieval.near_duplicates import remove_near_duplicates
from tests.spanzoo.retrieval.helpers import build_collection, retrieve_texts

DISTRACTOR = "The ferry timetable says when the ferry leaves, and is printed each spring by the harbour office"
LIMIT = "The standard plan allows uploads of up to 20 GB for each user, and files are kept for a year."
UNRELATED = "Uploads are scanned."


def select_texts(query, texts, count):
    hits = [Hit(-rank, "/a.txt", "a.txt", Passage(text)) for rank, text in enumerate(texts)]
    return [hit.passage.text for hit in remove_near_duplicates(query, hits, count)]


@pytest.mark.parametrize("suffix", [" (edition {number}).", " in {word}.", "{dots}"])
def test_near_duplicates_do_not_displace_the_relevant_passage(suffix, tmp_path):
    answer = "In summer and in winter alike, whatever the weather may be, the ferry departs from the pier at six."
    copies = {
        f"copy{number}.txt": DISTRACTOR + suffix.format(number=number, word=f"x{chr(97 + number)}", dots="." * number)
        for number in range(12)
    }
    collection = build_collection(tmp_path, {"answer.txt": answer, **copies})
    assert answer in retrieve_texts(collection, "When does the ferry leave?")[:4]


@pytest.mark.parametrize(
    "old, new", [("20", "50"), ("20", "-20"), ("GB", "MB"), ("standard", "premium"), ("are kept", "are not kept")]
)
def test_near_duplicate_with_different_value_is_not_demoted(old, new):
    texts = [LIMIT, LIMIT.replace(old, new), UNRELATED]
    assert select_texts("What is the upload limit?", texts, 2) == texts[:2]


def test_passage_with_additional_query_term_is_never_a_duplicate():
    texts = [LIMIT.replace("standard", plan) for plan in ("basic", "team", "school", "charity", "premium")]
    assert texts[-1] in select_texts("premium upload limit", [*texts, UNRELATED], 4)


def test_table_rows_are_distinct():
    rows = [f"Plan: P{number}; Limit: {number}0 GB" for number in range(1, 9)]
    assert select_texts("plan limit", [*rows, UNRELATED], 8) == rows


def test_reformatted_passage_is_demoted_and_exact_duplicate_is_dropped():
    source = LIMIT.replace("standard plan", ":ref:`standard plan`")
    texts = [LIMIT, LIMIT.replace(" ", "\n"), source, UNRELATED]
    assert select_texts("upload limit", texts, 10) == [LIMIT, UNRELATED, source]


@given(st.lists(st.lists(st.sampled_from("ab cd ef gh 1 2 not".split()), min_size=1).map(" ".join), min_size=1))  # noqa: SIM905
def test_all_distinct_texts_are_selected_if_limit_equals_text_count(texts):
    selected = select_texts("ab", texts, len(texts))
    assert selected[0] == texts[0]
    assert sorted(selected) == sorted(set(texts))
