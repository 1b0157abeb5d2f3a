import http.server
import os
import threading

import pytest

from spanzoo import Collection
from tests.documents import write_village
from tests.spanzoo.retrieval.helpers import write_files
from tests.spanzoo.server.helpers import API_KEY, MARKUP, SERVE_ARGUMENTS, wait_until_ready

ESCAPED_MARKUP = MARKUP.replace("<", "&lt;")
DOCUMENTS = {
    f"{MARKUP}.txt": f"🔦 {MARKUP} The toll was paid by Jon Aske.",
    os.fsdecode(b'caf\xe9 "&#?.txt'): "Coffee is served.",
    "council/minutes.md": "".join(f"# Meeting {number}\n\nMotion m{number} passed.\n\n" for number in range(450)),
    "council/ferry.txt": "The council repainted the ferry.",
}
PUBLISHED_DOCUMENTS = {
    f"{MARKUP}#.html": f"<h1>{ESCAPED_MARKUP}</h1><h2 id='\"><b>'>Bells {ESCAPED_MARKUP}</h2><p>The belfry is shut.</p>"
}


class EmptyPageHandler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(b"<!doctype html><title>Another site</title>")

    def log_message(self, *_):
        pass


@pytest.fixture(scope="session")
def site_url():
    """Yields the origin of a second loopback site, which serves an empty page at every path."""
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), EmptyPageHandler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture(scope="session")
def served_directory(tmp_path_factory, site_url):
    """Returns a directory that contains the index `my.index`.

    The index covers two directories: `docs`, which has no base URL, and `site`, which has a base URL.
    """
    directory = tmp_path_factory.mktemp("served")
    collection = Collection(directory / "my.index")
    collection.add(write_files(write_village(directory / "docs"), DOCUMENTS))
    collection.add(write_files(directory / "site", PUBLISHED_DOCUMENTS), base_url=f"{site_url}/manual/")
    return directory


@pytest.fixture(scope="session")
def run_server(start_python, served_directory):
    """Returns a generator function that starts a server and yields its URL.

    At teardown, the generator stops the server and asserts that the server logged nothing.
    """

    def serve_until_teardown(*arguments, **environment):
        server = start_python("-m", "spanzoo", *arguments, cwd=served_directory, **environment)
        yield wait_until_ready(server)
        server.terminate()
        assert server.communicate() == ("", "")

    return serve_until_teardown


@pytest.fixture(scope="session")
def url(run_server):
    yield from run_server(*SERVE_ARGUMENTS)


@pytest.fixture(scope="session")
def protected_url(run_server, site_url):
    """Yields the URL of a server that requires `API_KEY` and allows the origin `site_url`."""
    yield from run_server(*SERVE_ARGUMENTS, f"--allow_origin={site_url}/", SPANZOO_API_KEY=API_KEY)


@pytest.fixture(scope="session")
def url_without_index(run_server):
    yield from run_server("serve", "--model=final-squad", "--port=0")
