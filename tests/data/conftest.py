import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import platformdirs
import pytest


@pytest.fixture
def directories(tmp_path, monkeypatch):
    """A data directory and a user cache directory, neither of which exists yet."""
    directories = SimpleNamespace(data=tmp_path / "data", cache=tmp_path / "cache")
    monkeypatch.setenv("SPANZOO_DATA", str(directories.data))
    monkeypatch.setattr(platformdirs, "user_cache_path", lambda name: directories.cache)
    return directories


@pytest.fixture
def server(directories, monkeypatch):
    """A loopback server that mocks the SQuAD and GloVe sites. `files` maps each file name to its content."""
    state = SimpleNamespace(files={}, requests=[], is_truncated=False)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            name = self.path.lstrip("/")
            state.requests.append(name)
            if name not in state.files:
                self.send_error(404)
                return
            self.send_response(200)
            self.send_header("Content-Length", str(len(state.files[name])))
            self.end_headers()
            self.wfile.write(state.files[name][: 10 if state.is_truncated else None])

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as http:
        url = f"http://127.0.0.1:{http.server_port}/"
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr("spanzoo.data.formats.named_datasets.SQUAD_URL", url)
        monkeypatch.setattr("spanzoo.data.vectors.glove.GLOVE_URL", url)
        threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
        state.stop = lambda: (http.shutdown(), http.server_close())
        yield state
        http.shutdown()
