"""End-to-end tests of a collection, through a `Reader` and through the command line."""

import json
import os
import pickle
from pathlib import Path
from unittest import mock

import pytest

from spanzoo import Collection, InputError, evaluate
from spanzoo.retrieval.update import Changes
from tests.documents import MILL, write_pdf, write_village
from tests.spanzoo.retrieval.helpers import build_collection, retrieve_texts, write_files

QUESTION = "Who built the mill?"


@pytest.fixture
def collection(tmp_path):
    collection = Collection(tmp_path / "my.index")
    collection.add(write_village(tmp_path / "docs"))
    return collection


def test_answer_has_its_file_page_heading_and_sentence(collection, reader, tmp_path):
    [answer] = reader.answer(QUESTION, collection)
    assert (answer.text, answer.page, answer.heading, answer.quote) == ("Ada Renn", 2, "The mill", MILL)
    assert answer.source == str(tmp_path / "docs/guide.pdf")
    assert answer.passage[answer.start : answer.end] == "Ada Renn"
    pairs = [
        ("What does the ferry carry?", collection),
        (QUESTION, MILL),
        ("Why zebras?", pickle.loads(pickle.dumps(collection))),
    ]
    texts = [[answer.text for answer in answers] for answers in reader.answer_many(pairs)]
    assert texts == [["bicycles"], ["Ada Renn"], []]
    assert reader.answer(QUESTION, collection, min_score=1) == []


def test_duplicate_answers_are_merged(collection, reader, tmp_path):
    collection.add(write_files(tmp_path / "docs", {"copy.txt": "The mill was built by ADA RENN, long ago."}))
    texts = [answer.text.lower() for answer in reader.answer(QUESTION, collection, top_k=3)]
    assert texts.count("ada renn") == 1
    assert len(texts) == 3


def test_text_priors_affect_answer_ranking(reader):
    pairs = [(QUESTION, [MILL, "The mill was built by Jon Aske."])] * 2
    assert reader.predict_spans(pairs, priors=[[0, -9], [-9, 0]]).text_indices[:, 0].tolist() == [0, 1]


def test_changed_and_deleted_files_are_updated_in_open_collections(collection, tmp_path, caplog):
    documents, other_collection = tmp_path / "docs", Collection(tmp_path / "my.index")
    assert retrieve_texts(other_collection, "ferry")
    assert collection.add(documents) == Changes(unchanged=3)
    ferry_path = documents / "ferry.md"
    status = ferry_path.stat()
    ferry_path.write_text(ferry_path.read_text().replace("ferry", "barge"))
    os.utime(ferry_path, ns=(status.st_atime_ns, status.st_mtime_ns))
    (documents / "well.docx").unlink()
    write_pdf(documents / "scan.pdf", [[]])
    (documents / os.fsdecode(b"caf\xe9.txt")).write_text("Coffee is served.")
    changes = collection.add(documents)
    assert (changes.read, changes.unchanged, changes.forgotten) == (2, 1, 1)
    assert "scan.pdf is a PDF with" in caplog.text
    assert "barge" in retrieve_texts(other_collection, "barges")[0]
    assert retrieve_texts(other_collection, "chapel") == []
    assert len(other_collection.list_files()) == 3


def test_unparsable_file_argument_leaves_index_unchanged(collection, tmp_path):
    (tmp_path / "docs/ferry.md").unlink()
    with pytest.raises(InputError, match="scan"):
        collection.add(tmp_path / "docs", write_pdf(tmp_path / "scan.pdf", [[]]))
    assert retrieve_texts(collection, "bicycles")


def test_question_is_never_parsed_as_syntax(tmp_path):
    collection = build_collection(tmp_path, {"a.txt": MILL})
    for question in ('"mill', "mill AND NOT -mill", "source:a mill*", "(mill^ [\0\ud800", "MIL\u00adLS"):
        assert retrieve_texts(collection, question) == [MILL]


@pytest.mark.parametrize("question, count", [(None, 1), ("mill", 0), ("mill", 10**9), ("mill", 1.5)])
def test_search_rejects_invalid_arguments(question, count, tmp_path):
    with pytest.raises(InputError, match="must be"):
        Collection(tmp_path).search(question, count)


def test_predict_and_evaluate_commands_use_the_index(run_command):
    model = "--model=final-squad"
    write_village(Path("docs"))
    assert "3 read" in run_command("index", "docs", "--index=my.index")
    for context_flag in ("--index=my.index", "--context_file=docs", "--context_file=docs/guide.pdf"):
        output = run_command("predict", model, context_flag, f"--question={QUESTION}")
        assert "in docs/guide.pdf, page 2, under “The mill”)\n" in output
        assert output.endswith("by [Ada Renn].\n")
    Path("questions.csv").write_text(f"question,answer\n{QUESTION},Ada Renn\nWho owns the ferry?,Jon Aske\n")
    answer = json.loads(
        run_command("predict", model, "--index=my.index", "--data=questions.csv", "--json").splitlines()[0]
    )
    assert (answer["id"], answer["text"], answer["quote"]) == ("question-1", "Ada Renn", MILL)
    scores = json.loads(run_command("evaluate", model, "--index=my.index", "--data=questions.csv"))
    assert (scores["exact_match"], scores["retrieved"]) == (50, 50)


def test_evaluate_searches_once_per_question(tmp_path):
    collection = Collection(tmp_path / "my.index", rerank=False)
    collection.add(write_village(tmp_path / "docs"))
    rows = [{"question": QUESTION, "answer": answer} for answer in ("Ada Renn", "Jon Aske", "")]
    with mock.patch.object(collection, "search", wraps=collection.search) as search:
        scores = evaluate("final-squad", rows, collection=collection)
    assert search.call_count == len(rows)
    assert (scores["retrieved_first"], scores["retrieved"]) == (50, 50)


def test_index_command_excludes_lists_and_removes_files(run_command, tmp_path):
    write_files(tmp_path / "docs", {"a.txt": "A.", "b.txt": "B.", "c.txt": "C.", "old.doc": ""})
    output = run_command("index", "docs", "--index=my.index", "--exclude=a.*", "--exclude=b.*")
    assert "Files: 1 read, 1 skipped." in output
    assert "0 read, 1 unchanged" in run_command("index", "docs", "--index=my.index")
    assert "2 read, 1 unchanged" in run_command("index", "docs", "--index=my.index", "--exclude=")
    assert "2 removed" in run_command("index", "--index=my.index", "--remove=docs/a.txt", "--remove=docs/c.txt")
    assert run_command("index", "--index=my.index", "--list") == f"{tmp_path / 'docs/b.txt'}\n"
    with pytest.raises(SystemExit):
        run_command("index", "--index=my.index", "--remove=docs/b.txt", "docs")
