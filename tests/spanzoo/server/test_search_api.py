"""Tests the routes for searching and browsing an index, and their OpenAPI description."""

import json

import pytest

from spanzoo import Collection
from spanzoo.server import schemas
from tests.documents import FERRY, MILL
from tests.spanzoo.server.helpers import MARKUP, QUESTION, post_question, send_request


def post_json(url, **body):
    return send_request("POST", url, json=body)


@pytest.mark.parametrize("directory", [None, "docs/council"])
def test_all_interfaces_return_the_same_passages(url, served_directory, run_command, directory):
    question, index = "Who repainted the ferry, the mill or the belfry?", served_directory / "my.index"
    hits = Collection(index).search(question, directory=directory)
    assert len(hits) == (1 if directory else 4)
    flags = [f"--directory={directory}"] if directory else []
    output = run_command("search", f"--index={index}", f"--question={question}", "--json", *flags)
    printed_hits = [json.loads(line) for line in output.splitlines()]
    assert [(hit["text"], hit["score"]) for hit in printed_hits] == [(hit.text, hit.score) for hit in hits]
    for route in ("search", "answer"):
        passages = post_json(f"{url}{route}", question=question, directory=directory).json()["passages"]
        assert passages == [hit | {"source": hit["name"]} for hit in printed_hits]


def test_answers_from_index_match_reader(url, served_directory, reader):
    question = "What does the ferry carry?"
    expected = reader.answer(question, Collection(served_directory / "my.index"), top_k=3)
    answers = post_question(url, question=question, top_k=3).json()["answers"]
    assert [(answer["text"], answer["name"]) for answer in answers] == [(item.text, item.name) for item in expected]


def test_passages_are_returned_without_an_answer(url):
    body = post_question(url, question=QUESTION, min_score=1).json()
    assert body["answers"] == []
    assert [MILL in passage["text"] for passage in body["passages"]] == [True]


def test_context_request_returns_distinct_answer_sentences_as_passages(url):
    body = post_question(url, question=QUESTION, context=["Rain.", f"{FERRY} {MILL}"], top_k=5).json()
    first = body["passages"][0]
    assert (first["text"], first["document"], first["start"]) == (MILL, 1, len(FERRY) + 1)
    assert [MILL[start:end] for start, end in first["matches"]] == ["mill", "built"]
    assert len(body["passages"]) == len({passage["text"] for passage in body["passages"]}) < len(body["answers"])


def test_documents_are_counted_filtered_and_paginated(url, site_url):
    body = send_request("GET", f"{url}documents").json()
    assert body["document_count"] == len(body["documents"]) == 8
    assert [tuple(directory.values()) for directory in body["directories"]] == [
        ("docs", 7),
        ("docs/council", 2),
        ("site", 1),
    ]
    assert body["documents"][-1]["url"].startswith(f"{site_url}/manual/%3Cimg%20src")
    body = send_request("GET", f"{url}documents?directory=docs/council&start=1&count=1").json()
    assert (body["document_count"], body["passage_count"]) == (2, 451)
    assert body["documents"] == [{"name": "docs/council/minutes.md", "url": None, "passage_count": 450}]


def test_passages_route_reads_only_the_index(url, served_directory):
    body = post_json(f"{url}passages", name="docs/council/minutes.md", start=448, count=5).json()
    assert [(passage["position"], passage["text"]) for passage in body["passages"]] == [
        (448, "Motion m448 passed."),
        (449, "Motion m449 passed."),
    ]
    (served_directory / "docs/not_indexed.txt").write_text("Private.")
    for name in ("docs/not_indexed.txt", "docs/../docs/ferry.md", str(served_directory / "docs/ferry.md"), "docs"):
        assert post_json(f"{url}passages", name=name).status_code == 404


@pytest.mark.parametrize(
    "route, body, model",
    [
        ("answer", {"question": "Who built the mill and the belfry?"}, schemas.AnswerResponse),
        ("answer", {"question": QUESTION, "context": MILL}, schemas.AnswerResponse),
        ("search", {"question": "mill belfry"}, schemas.SearchResponse),
        ("passages", {"name": f"docs/{MARKUP}.txt"}, schemas.PassagesResponse),
        ("documents", None, schemas.DocumentsResponse),
        ("health", None, schemas.HealthResponse),
        ("search", {"question": "mill", "directory": "missing"}, schemas.ErrorResponse),
        ("search", {"question": 1}, schemas.ErrorResponse),
    ],
)
def test_response_matches_openapi_fields_and_hides_parent_directories(url, served_directory, route, body, model):
    response = send_request("POST" if body else "GET", f"{url}{route}", json=body)
    assert json.loads(json.dumps(model.model_validate(response.json()).model_dump())) == response.json()
    assert served_directory.name not in response.text


def test_openapi_describes_every_error_with_a_string_detail(url):
    description = send_request("GET", f"{url}openapi.json").json()
    assert description["components"]["schemas"]["ErrorResponse"]["properties"]["detail"]["type"] == "string"
    assert {"413", "422", "429", "503"} <= description["paths"]["/answer"]["post"]["responses"].keys()
    for operations in description["paths"].values():
        for operation in operations.values():
            for status, response in operation["responses"].items():
                is_error = response["content"]["application/json"]["schema"]["$ref"].endswith("/ErrorResponse")
                assert is_error == (status != "200")


def test_directory_with_context_is_rejected(url):
    response = post_question(url, question=QUESTION, context=MILL, directory="docs")
    assert response.status_code == 422
    assert "`directory`" in response.json()["detail"]


def test_index_routes_return_404_without_an_index(url_without_index):
    responses = [
        send_request("GET", f"{url_without_index}documents"),
        post_json(f"{url_without_index}search", question=QUESTION),
        post_json(f"{url_without_index}passages", name="a.txt"),
    ]
    for response in responses:
        assert response.status_code == 404
        assert "--index" in response.json()["detail"]
