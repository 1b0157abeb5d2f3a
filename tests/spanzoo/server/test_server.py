"""Tests a real `spanzoo serve` process on loopback, over HTTP."""

import http.client
import json
import shutil
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest

from spanzoo import Collection
from spanzoo.server.middleware import MAX_BODY_BYTES, MAX_PENDING_REQUESTS, MAX_SMALL_REQUEST_BYTES
from tests.documents import MILL, write_village
from tests.spanzoo.server.helpers import QUESTION, SERVE_ARGUMENTS, post_question, send_request, wait_until_ready

JSON_HEADERS = {"Content-Type": "application/json"}
# A script that runs the server with short timeouts. For the question "Block?", the server repeats inference until the
# request is cancelled.
BLOCKING_SERVER_SCRIPT = """
import spanzoo.cli
from spanzoo import Reader
from spanzoo.server import middleware, shutdown

middleware.BODY_TIMEOUT_SECONDS = 2
shutdown.GRACE_PERIOD_SECONDS = 0.2
answer = Reader.answer

def answer_until_cancelled(reader, question, *args, **kwargs):
    if question != "Block?":
        return answer(reader, question, *args, **kwargs)
    print("started", flush=True)
    try:
        while True:
            answer(reader, question, *args, **kwargs)
    except Exception as error:
        print(type(error).__name__, flush=True)
        raise

Reader.answer = answer_until_cancelled
spanzoo.cli.main()
"""


@pytest.fixture
def blocking_server(start_python, tmp_path):
    Collection(tmp_path / "my.index").add(write_village(tmp_path / "docs"))
    server = start_python("-c", BLOCKING_SERVER_SCRIPT, *SERVE_ARGUMENTS, cwd=tmp_path)
    yield server
    server.kill()


def open_connection(url):
    return http.client.HTTPConnection(urlsplit(url).netloc, timeout=120)


def send_headers_only(url, content_length):
    connection = open_connection(url)
    connection.request("POST", "/answer", headers={**JSON_HEADERS, "Content-Length": str(content_length)})
    return connection


def send_blocking_request(url):
    """Sends a large request, and returns its connection without waiting for the response."""
    connection = open_connection(url)
    body = json.dumps({"question": "Block?", "context": MILL + " " * MAX_SMALL_REQUEST_BYTES})
    connection.request("POST", "/answer", body, JSON_HEADERS)
    return connection


def test_answers_from_texts_match_reader(url, reader):
    texts = ["Rain \ud800.", MILL]
    answers = post_question(url, question=QUESTION, context=texts, top_k=2).json()["answers"]
    expected = [(answer.text, answer.document) for answer in reader.answer(QUESTION, texts, 2)]
    assert [(answer["text"], answer["document"]) for answer in answers] == expected
    assert post_question(url, question=QUESTION, context=[]).json() == {"answers": [], "passages": []}


def test_answer_from_index_hides_parent_directories(url):
    response = post_question(url, question=QUESTION)
    [answer] = response.json()["answers"]
    assert (answer["text"], answer["source"], answer["page"]) == ("Ada Renn", "docs/guide.pdf", 2)
    assert "served" not in response.text


def test_health_reports_ready(url):
    assert send_request("GET", f"{url}health").json() == {"status": "ready", "index": True, "can_abstain": True}


@pytest.mark.parametrize(
    "options, status, expected_detail",
    [
        ({"json": {}}, 422, "question: Field required"),
        ({"json": {"question": " "}}, 422, "question"),
        ({"json": {"question": "Who?", "top_k": 0}}, 422, "top_k"),
        ({"json": {"question": "Who?", "context": 7}}, 422, "context"),
        ({"json": {"question": "Who?", "context_file": "guide.pdf"}}, 422, "context_file"),
        ({"json": {"question": "Who?"}, "headers": {"Host": "other.example"}}, 400, "Host"),
        ({"data": "{", "headers": JSON_HEADERS}, 422, "JSON"),
        ({"data": "[" * 10**5, "headers": JSON_HEADERS}, 400, "parsing"),
        ({"data": '{"question": "Who?"}'}, 415, "Content-Type"),
        ({"data": iter([b"{}"])}, 411, "Content-Length"),
    ],
)
def test_invalid_request_returns_status_and_detail(url, options, status, expected_detail):
    response = send_request("POST", f"{url}answer", **options)
    assert response.status_code == status
    assert expected_detail in response.json()["detail"]


def test_oversized_request_is_rejected_before_its_body_is_sent(url):
    assert send_headers_only(url, MAX_BODY_BYTES + 1).getresponse().status == 413


def test_full_large_request_queue_does_not_block_small_requests(url):
    large_size = MAX_SMALL_REQUEST_BYTES + 1
    pending_connections = [send_headers_only(url, large_size) for _ in range(MAX_PENDING_REQUESTS["large"])]
    assert post_question(url, question=QUESTION, context=MILL).ok
    assert send_headers_only(url, large_size).getresponse().status == 429
    for connection in pending_connections:
        connection.close()
    assert post_question(url, question=QUESTION, context=MILL).ok
    assert post_question(url, question=QUESTION, context=MILL * 1000).ok


def test_concurrent_clients_get_their_own_answers(url):
    def request_year(year):
        response = post_question(url, question="When was it built?", context=f"It was built in {year}.")
        return response.json()["answers"][0]["text"]

    years = [str(year) for year in range(1800, 1900)]
    with ThreadPoolExecutor(32) as pool:
        assert list(pool.map(request_year, years)) == years


def test_port_in_use_is_an_input_error(run_command):
    with socket.create_server(("127.0.0.1", 0)) as listener, pytest.raises(SystemExit, match="--host or --port"):
        run_command("serve", f"--port={listener.getsockname()[1]}")


def test_deleted_index_returns_503_until_recreated_and_hides_index_path(blocking_server, tmp_path):
    url = wait_until_ready(blocking_server)
    shutil.rmtree(tmp_path / "my.index")
    health_response = send_request("GET", f"{url}health")
    assert health_response.json()["status"] == "unavailable"
    for response in (health_response, post_question(url, question=QUESTION)):
        assert response.status_code == 503
        assert "my.index" not in response.text

    Collection(tmp_path / "my.index").add(tmp_path / "docs")
    assert send_request("GET", f"{url}health").json()["status"] == "ready"
    blocking_server.terminate()
    assert "my.index" in blocking_server.communicate()[1]


def test_disconnect_cancels_running_and_queued_requests(blocking_server):
    url = wait_until_ready(blocking_server)
    running_connection = send_blocking_request(url)
    assert blocking_server.stdout.readline() == "started\n"
    # Sends a second request without a body, and waits for its 408 response. The request on `running_connection` is then
    # older than the body timeout, but must not be cancelled.
    assert send_headers_only(url, 10).getresponse().status == 408
    queued_connections = [send_blocking_request(url) for _ in range(MAX_PENDING_REQUESTS["large"] - 1)]
    assert post_question(url, question=QUESTION, context=MILL).ok
    assert send_headers_only(url, MAX_SMALL_REQUEST_BYTES + 1).getresponse().status == 429

    for connection in queued_connections:
        connection.close()
    assert post_question(url, question=QUESTION, context=MILL).ok
    running_connection.close()
    assert blocking_server.stdout.readline() == "CancelledError\n"
    assert post_question(url, question=QUESTION, context=MILL + " " * MAX_SMALL_REQUEST_BYTES).ok
    blocking_server.terminate()
    assert blocking_server.stdout.read() == ""  # The queued requests never started.
    assert blocking_server.stderr.read() == ""


@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGINT])
def test_shutdown_returns_503_to_unfinished_requests_without_traceback(blocking_server, signal_number):
    url = wait_until_ready(blocking_server)
    running_connection = send_blocking_request(url)
    assert blocking_server.stdout.readline() == "started\n"
    queued_connection = send_blocking_request(url)
    assert post_question(url, question=QUESTION, context=MILL).ok

    blocking_server.send_signal(signal_number)
    for connection in (running_connection, queued_connection):
        response = connection.getresponse()
        assert response.status == 503
        assert "shutting down" in json.load(response)["detail"]
    assert blocking_server.communicate()[1].strip() in ("", "Interrupted.")
