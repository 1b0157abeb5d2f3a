"""Tests hub downloads against a loopback HTTPS server."""

import hashlib
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import huggingface_hub
import pytest
import trustme
from huggingface_hub import constants

from spanzoo import InputError, load_vectors
from spanzoo.data.files.hub import fetch_hub_file
from spanzoo.data.vectors.sources import MINILM

REPOSITORY = MINILM["repository"]
REVISION = MINILM["revision"]
CONTENT = b"the\nmill\n"
TOKEN = "hf_test_token"


class HubHandler(BaseHTTPRequestHandler):
    """Serves the files in `state.files`.

    While `state.error_statuses` is not empty, each request gets the next status from that list instead of a file.
    """

    def do_HEAD(self):
        self.send_file_headers()

    def do_GET(self):
        if content := self.send_file_headers():
            self.server.state.downloads.append(Path(self.path).name)
            self.wfile.write(content)

    def send_file_headers(self):
        state = self.server.state
        state.requests.append(SimpleNamespace(path=self.path, headers=self.headers))
        content = state.files.get(Path(self.path).name, b"")
        status = 200 if content else 404
        if state.error_statuses:
            status, content = state.error_statuses.pop(0), b""
        elif state.unauthenticated_status and self.headers["Authorization"] != f"Bearer {TOKEN}":
            status, content = state.unauthenticated_status, b""
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        self.send_header("ETag", hashlib.sha256(self.path.encode()).hexdigest())
        self.send_header("X-Repo-Commit", REVISION)
        self.end_headers()
        return content

    def log_message(self, *args):
        pass


@pytest.fixture(scope="module")
def minilm_files():
    load_vectors()  # Downloads the MiniLM files to the real Hugging Face cache, if they are missing.
    return {
        name: Path(huggingface_hub.try_to_load_from_cache(REPOSITORY, name, revision=REVISION)).read_bytes()
        for name in ("vocab.txt", "model.safetensors")
    }


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A mock hub whose certificate is trusted only through $SSL_CERT_FILE, like a corporate proxy's certificate."""
    authority = trustme.CA()
    ssl_context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(ssl_context)
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("HF_TOKEN", TOKEN)

    with ThreadingHTTPServer(("127.0.0.1", 0), HubHandler) as server:
        server.socket = ssl_context.wrap_socket(server.socket, server_side=True)
        endpoint = f"https://127.0.0.1:{server.server_port}"
        settings = {
            "ENDPOINT": endpoint,
            "HUGGINGFACE_CO_URL_TEMPLATE": constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, endpoint),
            "HF_HOME": str(tmp_path),
            "HF_HUB_CACHE": str(tmp_path / "cache"),
            "HF_HUB_OFFLINE": False,
            "HF_HUB_DISABLE_TELEMETRY": False,
            "HF_HUB_DISABLE_IMPLICIT_TOKEN": False,
            "HF_HUB_ETAG_TIMEOUT": constants.DEFAULT_ETAG_TIMEOUT,
        }
        for name, value in settings.items():
            monkeypatch.setattr(constants, name, value)
        # Closes the cached HTTP session, so that the next session reads the patched environment variables.
        huggingface_hub.close_session()

        def stop_server():
            server.shutdown()
            server.server_close()

        server.state = SimpleNamespace(
            files={"vocab.txt": CONTENT},
            error_statuses=[],
            unauthenticated_status=None,
            requests=[],
            downloads=[],
            stop_server=stop_server,
        )
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server.state
        server.shutdown()
    huggingface_hub.close_session()


@pytest.fixture
def retry_delays(monkeypatch):
    """Records the delays between retries instead of sleeping."""
    delays = []
    monkeypatch.setattr("time.sleep", delays.append)
    return delays


def fetch_vocabulary():
    return Path(fetch_hub_file(REPOSITORY, REVISION, "vocab.txt", hashlib.sha256(CONTENT).hexdigest()))


def test_vector_files_are_downloaded_once_and_again_if_truncated(minilm_files, hub, tmp_path):
    hub.files = minilm_files
    vocabulary_size = len(load_vectors().vocabulary)
    load_vectors()
    assert hub.downloads == list(minilm_files)
    for name, content in minilm_files.items():
        [cached_path] = tmp_path.glob(f"cache/*/snapshots/*/{name}")
        cached_path.write_bytes(content[:100_000])
        assert len(load_vectors().vocabulary) == vocabulary_size
        assert hub.downloads[-1] == name
        assert cached_path.read_bytes() == content


def test_checksum_mismatch_is_rejected_and_reported_offline(hub):
    hub.files["vocab.txt"] = CONTENT[:3]
    with pytest.raises(InputError, match="wrong checksum"):
        fetch_vocabulary()
    hub.stop_server()
    with pytest.raises(InputError, match=r"vocab\.txt is corrupt or truncated.*connect to the network"):
        fetch_vocabulary()


@pytest.mark.parametrize("status", [429, 500, 503])
@pytest.mark.parametrize("failure_count", [1, 4])
@pytest.mark.parametrize("is_cache_corrupt", [False, True])
def test_transient_errors_are_retried(hub, retry_delays, status, failure_count, is_cache_corrupt):
    if is_cache_corrupt:
        fetch_vocabulary().write_bytes(b"x")
    hub.error_statuses = [status] * failure_count
    assert fetch_vocabulary().read_bytes() == CONTENT


def test_persistent_rate_limit_raises_input_error(hub, retry_delays):
    hub.error_statuses = [429] * 100
    with pytest.raises(InputError, match=r"Could not download vocab\.txt"):
        fetch_vocabulary()


def test_connection_error_is_not_retried(hub, retry_delays):
    hub.stop_server()
    with pytest.raises(InputError, match="connect to the network"):
        fetch_vocabulary()
    assert retry_delays == []


def test_download_sends_no_telemetry_and_no_token(hub):
    fetch_vocabulary()
    assert {request.path for request in hub.requests} == {f"/{REPOSITORY}/resolve/{REVISION}/vocab.txt"}
    for request in hub.requests:
        assert "Authorization" not in request.headers
        products = {product.partition("/")[0] for product in request.headers["User-Agent"].split("; ")}
        assert products <= {"unknown", "hf_hub", "python"}


@pytest.mark.parametrize("status", [401, 403])
def test_token_is_sent_if_server_requires_authentication(hub, status):
    hub.unauthenticated_status = status
    assert fetch_vocabulary().read_bytes() == CONTENT


def test_import_does_not_load_hub_client(start_python):
    script = "import sys, spanzoo.data.files.hub; print('huggingface_hub' in sys.modules)"
    assert start_python("-c", script).communicate() == ("False\n", "")
