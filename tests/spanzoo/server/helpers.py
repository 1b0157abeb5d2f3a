"""Provides helpers that start `spanzoo serve` on loopback and send requests to the server."""

import requests

QUESTION = "Who built the mill?"
MARKUP = "<img src=x onerror=alert(1)>"
SERVE_ARGUMENTS = "serve", "--model=final-squad", "--index=my.index", "--port=0"
API_KEY = "correct-horse-7"


def wait_until_ready(server):
    """Returns the URL that the `server` process prints."""
    line = server.stdout.readline()
    assert line.startswith("Ready at http://127.0.0.1:"), server.communicate()
    assert API_KEY not in line
    return line.split()[2]


def send_request(method, url, **options):
    with requests.Session() as session:
        session.trust_env = False  # Ignores proxy settings.
        return session.request(method, url, timeout=120, **options)


def post_question(url, **body):
    return send_request("POST", f"{url}answer", json=body)
