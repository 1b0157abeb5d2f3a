"""Tests the fields, links and matching words of search results, the directory filter, and `spanzoo search`."""

import json
import os
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spanzoo import Collection, InputError
from spanzoo.commands.search import format_hit
from spanzoo.documents.passage import Passage
from spanzoo.retrieval.analysis import analyze_query
from spanzoo.retrieval.highlighting import find_matches
from spanzoo.retrieval.hit import Hit
from spanzoo.retrieval.paths import Root
from spanzoo.retrieval.urls import FileUrls, add_fragment
from tests.documents import MILL, write_village
from tests.spanzoo.retrieval.helpers import build_collection, write_files

BASE_URL = "https://example.org/manual"


def list_urls(collection):
    return [file.url for file in collection.list_files()]


def test_hits_and_answers_link_to_anchor_or_page(reader, tmp_path):
    collection = Collection(tmp_path / "my.index")
    collection.add(write_village(tmp_path / "docs"), base_url=BASE_URL)
    [hit] = collection.search("mill")
    assert hit.text.startswith(MILL)
    assert (hit.source, hit.page) == (str(tmp_path / "docs/guide.pdf"), 2)
    assert hit.heading_path[-1] == "The mill"
    assert hit.url == f"{BASE_URL}/guide.pdf#page=2"
    assert collection.load_passages(hit.name)[hit.position] == hit.passage
    assert collection.search("ferry")[0].url == f"{BASE_URL}/ferry.md#getting-there"
    assert collection.search("chapel")[0].url == f"{BASE_URL}/well.docx"
    assert reader.answer("Who built the mill?", collection)[0].url == hit.url


def test_get_url_links_to_page_containing_offset():
    hit = Hit(1, "/a.pdf", "a.pdf", Passage("One. Two.", page=4, page_breaks=((5, 5),)), file_url=BASE_URL)
    assert (hit.url, hit.get_url(5)) == (f"{BASE_URL}#page=4", f"{BASE_URL}#page=5")


def test_base_url_is_stored_replaced_and_cleared_without_parsing(tmp_path):
    collection = build_collection(tmp_path, {"a.txt": "A.", "api/b.txt": "B."})
    assert list_urls(collection) == [None, None]
    assert collection.add(tmp_path / "docs", base_url=BASE_URL).read == 0
    collection.add(tmp_path / "docs")
    collection.add(tmp_path / "docs/api")
    assert list_urls(collection) == [f"{BASE_URL}/a.txt", f"{BASE_URL}/api/b.txt"]
    collection.add(tmp_path / "docs/api/b.txt", base_url="http://files/my docs/")
    collection.add(tmp_path / "docs", base_url="")
    assert list_urls(collection) == [None, "http://files/my%20docs/b.txt"]


@pytest.mark.parametrize(
    "base_url",
    [
        "example.org",
        "javascript:alert(1)//",
        "https://",
        "https://a/?b",
        "https://a/#b",
        "https://a/\n",
        "https://a:hunter2@b/",
        7,
    ],
)
def test_invalid_base_url_is_rejected_before_the_index_is_created(base_url, tmp_path):
    with pytest.raises(InputError, match="http or https") as error:
        Collection(tmp_path / "my.index").add(write_files(tmp_path / "docs", {"a.txt": "A."}), base_url=base_url)
    assert "hunter2" not in str(error.value)
    assert not (tmp_path / "my.index").exists()


@given(st.binary(min_size=1).filter(lambda name: b"/" not in name and b"\0" not in name), st.text(min_size=1))
def test_file_name_and_anchor_are_escaped_in_url(name_bytes, anchor):
    name = os.fsdecode(b"a" + name_bytes)
    file_url = FileUrls([Root("/docs", "/docs", [], f"{BASE_URL}/")]).get_url(f"/docs/{name}")
    url = urlsplit(add_fragment(file_url, anchor, None))
    assert (url.netloc, url.query) == ("example.org", "")
    assert unquote(url.path, errors="surrogateescape") == f"/manual/{name}"
    assert unquote(url.fragment) == anchor


@pytest.mark.parametrize(
    "question, text, expected",
    [
        ("Who runs the mills?", "The mill's owner is running it.", ["mill", "running"]),
        ("cafe", "🔦 Cafe\u0301 or CAFÉ", ["Cafe\u0301", "CAFÉ"]),
        ("work_mem", "Set work_mem, not shared_buffers.", ["work_mem"]),
        ("session", "django.sessions.sessionTimeout", ["sessions", "sessionTimeout"]),
    ],
)
def test_match_offsets_cover_words_containing_query_terms(question, text, expected):
    assert [text[start:end] for start, end in find_matches(text, set(analyze_query(question)))] == expected


def test_directory_filter_applies_before_top_k(tmp_path):
    texts = {f"api2/{number}.txt": f"Gate gate number{number}." for number in range(120)}
    texts["api/deep/a.txt"] = "The gate is made of painted oak."
    collection = build_collection(tmp_path, texts, rerank=False)
    [hit] = collection.search("gate", directory="docs/api")
    assert hit == collection.search("gate", top_k=200)[-1]
    assert collection.search("gate", directory="docs/api/deep/") == [hit]
    assert collection.search("zebra", directory="docs/api") == []
    for directory in ("api", "docs/ap", "", str(tmp_path / "docs")):
        with pytest.raises(InputError, match=r"no directory named .* such as 'docs/api/deep'"):
            collection.search("gate", directory=directory)


def test_search_command_prints_the_hits(run_command):
    write_village(Path("docs"))
    run_command("index", "docs", "--index=my.index", f"--base_url={BASE_URL}")
    arguments = "search", "--index=my.index", "--question=mill or ferry"
    hits = Collection("my.index").search("mill or ferry")
    printed_hits = [json.loads(line) for line in run_command(*arguments, "--json").splitlines()]
    assert [(hit["text"], hit["score"], hit["url"]) for hit in printed_hits] == [
        (hit.text, hit.score, hit.url) for hit in hits
    ]
    assert f"The mill\n   {BASE_URL}/guide.pdf#page=2\n   {MILL}\n" in run_command(*arguments)
    assert len(run_command(*arguments, "--json", "--top_k=1", "--directory=docs").splitlines()) == 1
    assert run_command("search", "--index=my.index", "--question=zebra") == "No passage matches.\n"
    answer = run_command("predict", "--model=final-squad", "--index=my.index", "--question=Who built the mill?")
    assert answer.endswith(f"\n  {BASE_URL}/guide.pdf#page=2\n")
    with pytest.raises(SystemExit, match="--question"):
        run_command("search", "--index=my.index")
    with pytest.raises(SystemExit, match="--base_url applies"):
        run_command("index", "--index=my.index", "--list", f"--base_url={BASE_URL}")


def test_printed_hit_has_bold_matches_and_no_control_characters_from_the_document():
    passage = Passage("A \x1b[2J gate:\n  shut()", ("Top\x07", "Gates"))
    hit = Hit(2, "/a", "a\x1b.txt", passage, query_terms=frozenset({"gate"}))
    expected = "1. a .txt  (score 2.0)\n   Top > Gates\n   A  [2J \x1b[1mgate\x1b[0m:\n     shut()"
    assert format_hit(hit, 1, use_color=True) == expected
