import hashlib
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spanzoo.retrieval.analysis import analyze_query, analyze_text
from tests.spanzoo.retrieval.helpers import build_collection, retrieve_texts

DIGEST = hashlib.sha256(b"mill").hexdigest()


@pytest.mark.parametrize(
    "identifier, components",
    [("work_mem", "mem work"), ("os.getcwd", "getcwd os"), ("sessionTimeout", "timeout session"), ("3.1.0", "0 1 3")],
)
def test_identifier_matches_exactly_and_by_components(identifier, components, tmp_path):
    identifier_text, components_text = f"This longer sentence mentions {identifier} once.", f"Only {components}."
    collection = build_collection(tmp_path, {"a.txt": identifier_text, "b.txt": components_text, "c.txt": "Unrelated."})
    assert retrieve_texts(collection, identifier) == [identifier_text, components_text]
    assert retrieve_texts(collection, identifier.lower())[0] == identifier_text
    for component in components.split():
        assert identifier_text in retrieve_texts(collection, component)


@pytest.mark.parametrize(
    "text, query",
    [
        (unicodedata.normalize("NFD", "Her résumé is short."), "résumé"),
        ("Her résumé is short.", unicodedata.normalize("NFD", "résumé")),
        (unicodedata.normalize("NFD", "Her résumé is short."), "resume"),
        ("Die Straße ist kurz.", "strasse"),
        ("A ﬁlter is a ligature.", "filter"),
        ("यह किताब है", "किताब"),
        ("Call IT on extension 12.", "What is IT?"),
        ("The WHO met in Geneva.", "Who is the WHO?"),
        (f"The checksum is {DIGEST}.", DIGEST.upper()),
        ("Use django.db.models.CharField here.", "charfield"),
        ("Run it with --dry-run first.", "dry run"),
    ],
)
def test_query_matches_only_its_passage(text, query, tmp_path):
    collection = build_collection(tmp_path, {"a.txt": text, "b.txt": "It is the one who was there."})
    assert retrieve_texts(collection, query) == [text]


def test_upper_case_question_has_no_acronyms():
    assert analyze_query("WHO BUILT THE MILL?") == analyze_query("Who built the mill?")


def test_contractions_add_no_terms():
    assert analyze_query("Why doesn't O’Brien’s boat float? I'd say it's sunk.") == analyze_query(
        "O’Brien boat float say sunk"
    )


def test_heading_path_and_file_name_are_searchable(tmp_path):
    markdown = "# Boats\n\n## Ferries\n\n### Prices\n\nAdults pay five pounds.\n"
    collection = build_collection(tmp_path, {"harbour_guide.md": markdown, "b.txt": "Unrelated."})
    for query in ("boat", "ferry", "price", "harbour"):
        assert retrieve_texts(collection, query) == ["Adults pay five pounds."]


@given(st.lists(st.from_regex(r"[a-z]{1,5}[0-9]", fullmatch=True), min_size=2, max_size=4), st.sampled_from("_.-"))
def test_identifier_terms_are_full_identifier_plus_components(components, separator):
    identifier_terms = analyze_text(separator.join(components)).split()
    assert identifier_terms[1:] == analyze_text(" ".join(components)).split()
